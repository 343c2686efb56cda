"""A student's life, with the real encoder. A loose target keeps the samples small."""

import itertools
import random

import pytest

from jevsite.errors import Refused
from routing.configuring.policies import set_mode
from routing.intake import Intake, submit_case
from routing.learning import shortcuts
from routing.learning.examples import training_examples, training_labels
from routing.learning.sample import reserved_cases, sample_cases
from routing.learning.students import KEPT, pin_student, unpin_student
from routing.models import Ask, Case, Change, Event, Loop, Question, Student
from routing.selectors import loops
from routing.student.encoder import Encoder, load_encoder
from routing.submissions import Submission
from routing.tallies import totals
from routing.verdicts import settle_case
from tests.cascade import TEAMS, declare, drain, skip_waits, stored, train

PROBLEMS = {
    "billing": ["I was charged twice", "My invoice is wrong", "Refund my payment"],
    "technical": ["The app crashes", "The page will not load", "I get an error message"],
    "sales": ["We want a quote", "Can we book a demo", "We plan to buy more seats"],
}
TEAM_OF = {problem: team for team, problems in PROBLEMS.items() for problem in problems}
SWAPPED = {"billing": "sales", "technical": "billing", "sales": "technical"}


def truth(state, question=None):
    return TEAM_OF.get(state.split(",")[0], "sales")


def loop():
    return loops().get()


class Traffic:
    def __init__(self, teacher, draws):
        self.teacher, self.draws = teacher, draws
        self.random, self.numbers = random.Random(0), itertools.count()
        self.settings = {"teacher": teacher, "target_agreement": 0.9}
        teacher.answer = truth

    def declare(self, **changes):
        self.settings |= changes
        return declare(**self.settings)

    def text(self):
        return f"{self.random.choice([*TEAM_OF])}, account {next(self.numbers)}"

    def send(self, count=20):
        self.draws.at_random()
        intake, current = Intake(), loop()
        for _ in range(count):
            intake.add(current, Submission(self.text()))
        intake.commit()
        drain()
        train()
        self.draws.value = 0.999

    def until(self, condition, *, most=1500):
        for _ in range(most // 20):
            self.send()
            if condition():
                return
        pytest.fail(f"Not within {most} cases. {loop().waiting_for}")

    def warm(self, **changes):
        self.declare(**changes)
        self.until(lambda: loop().serving)
        return self

    def answered_by_student(self, api):
        cases = (api.submit(self.text()) for _ in range(30))
        return next(case for case in cases if case["decision"]["source"] == "student")


@pytest.fixture
def traffic(db, teacher, draws):
    return Traffic(teacher, draws)


def test_a_student_is_certified_shadowed_and_then_spares_the_teacher(traffic, api, teacher, draws):
    traffic.warm(criteria=TEAMS | {"legal": "Never seen in this traffic"})
    certificates = loop().serving.student.certificates.order_by("pk")
    assert [each.kind for each in certificates][:2] == ["candidate", "promoted"]
    assert loop().serving.bound <= 0.1

    case = traffic.answered_by_student(api)
    assert stored(case).text.state not in [call["state"] for call in teacher.calls]
    assert case["decision"]["label"] == truth(stored(case).text.state)
    assert case["decision"]["student_version"] == loop().serving.student_version

    # A sampled case gets the same answer at once, whatever the teacher says later.
    draws.value, teacher.status = 0, 503
    sampled = api.submit(stored(case).text.state)
    assert sampled["decision"]["source"] == "student"
    assert Ask.objects.get().priority == Ask.Priority.SAMPLE
    teacher.status, teacher.answer = 200, lambda state, _: SWAPPED[truth(state)]
    skip_waits()
    drain()
    assert api.read(sampled) == sampled
    assert stored(sampled).is_loss
    assert stored(api.submit("Next")).sample_rate >= 0.5

    draws.value = 0.999
    assert api.submit("Wie spät ist es auf dem Mond?")["decision"]["source"] == "teacher"
    assert totals(loop().pk)["novel"] >= 1


def test_surprising_answers_to_declined_cases_raise_the_rate(traffic, api, teacher):
    traffic.warm()
    Loop.objects.update(shadow=None, burst_left=0, base_rate=0.02)
    teacher.answer = lambda state, _: SWAPPED[truth(state)]
    assert stored(api.submit(traffic.text())).sample_rate == 0.02

    set_mode(question_id=loop().pk, mode=Question.Mode.OBSERVE, by="test")
    rates = [stored(api.submit(traffic.text())).sample_rate for _ in range(12)]

    assert (rates[0], rates[-1]) == (0.02, 0.5)
    assert not loop().broken_at


def test_the_sample_and_inputs_identical_to_it_do_not_train(traffic, api, draws):
    traffic.declare()
    twin, other = api.submit("Twin"), api.submit("Other")
    draws.value = 0
    sampled = api.submit("Twin")
    assert list(training_labels(loop())) == [stored(other).pk]

    Loop.objects.update(sample_from=stored(sampled).pk + 1)
    assert list(training_labels(loop())) == [stored(other).pk, stored(sampled).pk]
    assert stored(twin).reference


def test_the_sample_stops_at_the_oldest_pending_reference(traffic, api, draws):
    traffic.declare()
    draws.value = 0
    first, slow, _ = (api.submit(text) for text in "abc")
    Case.objects.filter(public_id=slow["id"]).update(awaits_reference=True)
    assert list(sample_cases(loop())) == [stored(first)]


def test_an_outcome_outranks_a_verdict_which_outranks_the_teacher(traffic, api, teacher, person):
    traffic.declare()
    teacher.answer = lambda *_: {"billing": 0.5, "sales": 0.25, "technical": 0.25}
    case = api.submit("Vague")
    assert [*training_labels(loop()).values()] == ["billing"]
    settle_case(case=stored(case), label="sales", person=person("reviewer"))
    api.submit("Vague")
    assert [*training_labels(loop()).values()] == ["sales"]
    api.post(f"cases/{case['id']}/outcome", {"label": "technical"})
    assert [*training_labels(loop()).values()] == ["technical"]
    assert stored(case).reference == "billing"


def test_a_teacher_that_may_not_be_trained_on_teaches_nothing(traffic):
    traffic.warm()
    traffic.declare(teacher_settings={"training_permitted": False})
    traffic.until(lambda: "training_permitted" in loop().waiting_for)
    assert not training_labels(loop())
    assert not Student.objects.exists()


def test_drift_breaks_the_student_and_the_question_recovers(traffic, api, teacher):
    traffic.warm()
    teacher.answer = lambda state, _: SWAPPED[truth(state)]

    traffic.until(lambda: loop().broken_at, most=600)
    assert loop().serving is None
    assert api.get("questions/queue/status").json()["agreement"]["status"] == "BROKEN"
    assert Event.objects.filter(data__status="BROKEN").count() == 1

    traffic.until(lambda: loop().serving)
    assert loop().broken_at is None
    assert min(training_labels(loop())) >= loop().labels_from > 0
    case = traffic.answered_by_student(api)
    assert case["decision"]["label"] == SWAPPED[truth(stored(case).text.state)]


def test_another_teacher_model_suspends_the_student_until_a_fresh_sample(traffic, teacher):
    traffic.warm()
    teacher.model = "jev-1.15.0"
    traffic.until(lambda: not loop().serving)
    suspended_at = loop().sample_from
    assert "jev-1.15.0" in Change.objects.get(kind="suspension").summary

    traffic.until(lambda: loop().serving)
    assert reserved_cases(loop()).earliest("pk").pk >= suspended_at
    assert min(training_labels(loop())) < suspended_at


def test_rewording_keeps_the_student_and_other_options_keep_only_the_labels(traffic, api):
    traffic.warm(costs={"missing": {"sales": 1.1}})
    serving, labels = loop().serving, training_labels(loop())

    traffic.declare(criteria=dict(reversed((TEAMS | {"billing": "Money"}).items())))
    assert loop().serving == serving
    case = traffic.answered_by_student(api)
    assert case["decision"]["label"] == truth(stored(case).text.state)

    traffic.declare(criteria={"billing": "Money", "technical": "Faults", "legal": "Contracts"})
    assert loop().serving is None
    kept = {pk: label for pk, label in labels.items() if label != "sales"}
    assert kept.items() <= training_labels(loop()).items()
    assert "sales" not in training_labels(loop()).values()


def test_a_new_target_is_derived_from_the_stored_sample_before_it_applies(traffic):
    traffic.warm()
    students = Student.objects.count()

    traffic.declare(target_agreement=0.8)
    assert (loop().serving.kind, loop().serving.policy_version) == ("rederived", 2)
    traffic.declare(target_agreement=0.999)
    assert loop().serving is None
    assert Student.objects.count() == students


def test_the_costs_and_the_mode_can_refuse_what_the_contract_allows(traffic, api):
    state = stored(traffic.warm().answered_by_student(api)).text.state

    for mode in (Question.Mode.OBSERVE, Question.Mode.STUDENT_OFF):
        set_mode(question_id=loop().pk, mode=mode, by="test")
        assert api.submit(state)["decision"]["source"] == "teacher"
    assert totals(loop().pk)["would_save"] == 1

    set_mode(question_id=loop().pk, mode=Question.Mode.LIVE, by="test")
    traffic.declare(costs={"review": 0})
    assert loop().serving
    assert api.submit(traffic.text())["decision"]["source"] == "teacher"


def test_an_admin_rolls_back_and_nothing_replaces_a_pinned_student(traffic, teacher):
    traffic.warm()
    first = loop().serving.student_version
    traffic.draws.value = 0.999
    Loop.objects.update(serving=None, shadow=None, labels_at_fit=0)
    traffic.until(lambda: loop().serving)
    assert loop().serving.student_version > first

    pin_student(question_id=loop().pk, version=first, by="test")
    Loop.objects.update(shadow=None, labels_at_fit=0)
    traffic.send(200)
    assert loop().serving.student_version == first
    assert Student.objects.count() <= KEPT + 1

    unpin_student(question_id=loop().pk, by="test")
    assert loop().pinned is None
    with pytest.raises(Refused, match="not kept"):
        pin_student(question_id=loop().pk, version=99, by="test")


def test_a_few_inputs_repeated_reuse_the_teachers_answers_under_the_audit(traffic, api, teacher):
    traffic.declare()
    traffic.numbers = itertools.repeat(1)
    traffic.until(lambda: loop().reuse)
    calls = len(teacher.calls)

    decision = api.submit("The app crashes, account 1")["decision"]
    assert (decision["label"], len(teacher.calls)) == ("technical", calls)
    assert "identical input" in decision["reason"]

    teacher.answer = lambda state, _: SWAPPED[truth(state)]
    traffic.until(
        lambda: api.submit("The app crashes, account 1")["decision"]["label"] == "billing"
    )
    assert any(case.is_loss for case in Case.objects.filter(sampled=True, audited=True))


def test_a_teacher_that_changes_its_mind_is_not_reused(traffic, teacher):
    traffic.declare()
    traffic.numbers = itertools.repeat(1)
    teacher.answer = lambda *_: traffic.random.choice([*TEAMS])
    traffic.until(lambda: loop().sample_at_certification)
    assert not loop().reuse


def test_people_alone_can_teach_a_student(traffic, api, person, draws):
    reviewer = person("reviewer")
    traffic.declare(teacher=None)

    def reviewed_and_serving():
        for case in Case.objects.exclude(referral=None):
            settle_case(case=case, label=truth(case.text.state), person=reviewer)
        return loop().serving

    traffic.until(reviewed_and_serving)
    draws.value = 0
    case = next(c for _ in range(30) if (c := api.submit(traffic.text()))["decision"])
    assert case["decision"]["source"] == "student"
    assert stored(case).referral.kind == "reference"


def test_without_an_encoder_the_cascade_runs_on_and_says_why(traffic, api, settings, tmp_path):
    settings.ENCODER = str(tmp_path)
    traffic.declare()
    traffic.send()
    assert set(Case.objects.values_list("source", flat=True)) == {"teacher"}
    assert "cannot be loaded" in api.get("questions/queue/status").content.decode()


@pytest.fixture
def with_shortcut(traffic, monkeypatch):
    """A student that has a shortcut, pinned."""
    monkeypatch.setattr(shortcuts, "FEWEST_CASES", 400)
    traffic.warm()
    traffic.until(lambda: Case.objects.filter(sampled=False).count() > 400)
    Loop.objects.update(shadow=None, labels_at_fit=0)
    traffic.send()
    newest = Student.objects.latest("version")
    pin_student(question_id=loop().pk, version=newest.version, by="test")
    return newest


def test_the_shortcut_answers_without_the_encoder_and_is_in_the_certificate(
    with_shortcut, api, monkeypatch
):
    monkeypatch.setattr(Encoder, "encode", lambda *_: pytest.fail("the encoder ran"))
    plainest = with_shortcut.scores.latest("confidence")
    assert plainest.confidence > 1
    decision = api.submit(plainest.case.text.state.upper())["decision"]
    assert (decision["source"], decision["label"]) == ("student", plainest.label)


def test_a_shortcut_that_new_costs_refuse_is_replaced_at_once(with_shortcut, traffic):
    unpin_student(question_id=loop().pk, by="test")

    traffic.declare(costs={"review": (1 - with_shortcut.shortcut_precision) / 2})
    train()

    assert loop().shadow.student.version == with_shortcut.version + 1
    assert loop().shadow.student.shortcut_precision is None


def test_a_broken_student_is_not_tried_again_for_want_of_a_successor(traffic, teacher):
    traffic.warm()
    teacher.answer = lambda state, _: SWAPPED[truth(state)]
    traffic.until(lambda: loop().broken_at, most=600)

    # From here on every input is also in the sample, so nothing may train.
    Case.objects.update(reference_trains=False)
    Loop.objects.update(labels=1000)
    teacher.answer, traffic.draws.value = truth, 0
    for _ in range(60):
        submit_case(loop=loop(), submission=Submission(traffic.text()))
    drain()
    train()

    assert loop().labels_at_fit
    assert (loop().serving, loop().shadow) == (None, None)


def test_a_teachers_probabilities_train_as_soft_labels(traffic, api, teacher):
    traffic.declare()
    teacher.answer = lambda *_: {"billing": 0.75, "sales": 0.25}
    api.submit("One")
    api.post(f"cases/{api.submit('Two')['id']}/outcome", {"label": "billing"})
    soft = training_examples(loop(), load_encoder()).soft
    assert soft.tolist() == [[0.75, 0, 0.25], [1, 0, 0]]


def test_a_student_returns_once_the_encoder_does(traffic, settings, tmp_path):
    traffic.warm()
    usual, settings.ENCODER = settings.ENCODER, str(tmp_path)
    traffic.send()
    assert loop().serving is None

    settings.ENCODER = usual
    train()
    assert loop().shadow
