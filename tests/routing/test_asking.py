from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from routing.asking import MOST_STRIKES, record_reply, routes_of
from routing.configuring.files import apply_site
from routing.configuring.policies import publish_policy, set_mode
from routing.limits import claim_asks
from routing.models import Answer, Ask, Decision, Question, Referral, Teacher
from routing.specs.policy import PolicySpec
from routing.specs.question import SiteSpec
from routing.tallies import merge_tallies, totals
from routing.teachers.base import Opinion, Reply
from tests.cascade import TEAMS, declare, drain, skip_waits, stored
from tests.loopback import JevTeacher


def post(api, state):
    return api.post("questions/queue/cases?wait=0", {"state": state}).json()


def claim():
    return claim_asks(teacher_id=Teacher.objects.get().pk)


def reply_with(claimed, label):
    record_reply(claim=claimed, routes=routes_of(claimed), reply=Reply([Opinion(label, None)]))


@pytest.fixture
def strong(db, teacher):
    """Make `teacher` the cheap first link of a chain, and return the strong second one."""
    with JevTeacher(lambda *_: "sales", model="strong-1") as strong:
        remote = {"kind": "jev", "training_permitted": True}
        teachers = {"cheap": {"base_url": teacher.url}, "strong": {"base_url": strong.url}}
        question = {"type": "choice", "criteria": TEAMS, "teachers": [*teachers]}
        site = {
            "teachers": {slug: remote | settings for slug, settings in teachers.items()},
            "questions": {"queue": question | {"costs": {"teachers": {"strong": 0.05}}}},
        }
        apply_site(site=SiteSpec.parse(site))
        yield strong


@pytest.mark.parametrize("status", [401, 429, 503])
def test_trouble_with_the_teacher_pauses_it_and_floods_no_reviewer(api, teacher, status):
    declare(teacher=teacher)
    teacher.status = status
    cases = [api.submit(f"case {number}") for number in range(10)]
    assert {case["status"] for case in cases} == {"with_teacher"}
    assert Teacher.objects.get().is_paused
    assert len(teacher.calls) < 10

    for _ in range(3 * MOST_STRIKES):
        skip_waits()
        drain()
    teacher.status = 200
    skip_waits()
    drain()

    assert {api.read(case)["status"] for case in cases} == {"decided"}
    assert not Teacher.objects.get().is_paused
    assert not Referral.objects.exists()


def test_a_case_that_the_teacher_refuses_goes_to_a_person(api, teacher):
    declare(teacher=teacher)
    teacher.status = 413
    assert api.submit("x")["status"] == "with_reviewer"
    assert not Teacher.objects.get().is_paused


def test_a_case_that_alone_keeps_failing_is_passed_on(api, teacher):
    declare(teacher=teacher)
    teacher.answer = lambda state, _: {"fine": "billing"}[state]
    poison = api.submit("poison")
    for _ in range(MOST_STRIKES + 1):
        assert api.submit("fine")["status"] == "decided"
        skip_waits()
        drain()
    assert api.read(poison)["status"] == "with_reviewer"


def test_a_dead_workers_lease_runs_out_and_its_late_answer_counts_for_nothing(api, teacher):
    declare(teacher=teacher)
    case, dead = post(api, "x"), claim()
    assert claim() is None
    Ask.objects.update(leased_until=timezone.now())
    alive = claim()

    reply_with(dead, "sales")
    reply_with(alive, "billing")
    reply_with(alive, "billing")

    assert api.read(case)["decision"]["label"] == "billing"
    assert Answer.objects.count() == Decision.objects.count() == 1


def test_simultaneous_workers_keep_within_the_teachers_concurrency(transactional_db, api, teacher):
    declare(teacher=teacher, teacher_settings={"concurrency": 3})
    for number in range(10):
        post(api, f"case {number}")

    def work(_):
        try:
            return claim()
        finally:
            connection.close()

    with ThreadPoolExecutor(8) as workers:
        claims = [*filter(None, workers.map(work, range(8)))]
    assert len({each.asks[0].pk for each in claims}) == len(claims) == 3


def test_calls_are_spaced_by_the_rate_limit(api, teacher):
    declare(teacher=teacher, teacher_settings={"requests_per_minute": 60})
    for number in range(5):
        post(api, f"case {number}")
    first, second = claim(), claim()
    assert second.start - first.start >= timedelta(seconds=1)
    Teacher.objects.update(next_call_at=timezone.now() + timedelta(minutes=1))
    assert claim() is None


def test_the_daily_cap_stops_calls_until_tomorrow(api, teacher):
    declare(teacher=teacher, teacher_settings={"daily_cap": 15, "output_price": 1e6})
    statuses = [api.submit(f"case {number}")["status"] for number in range(3)]
    assert statuses == ["decided", "decided", "with_teacher"]
    assert Teacher.objects.get().spent_today == sum(a.cost for a in Answer.objects.all()) == 20

    Teacher.objects.update(spent_on=timezone.localdate() - timedelta(days=1))
    drain()
    assert not Ask.objects.exists()


def test_live_cases_go_before_older_background_work(api, teacher):
    declare(teacher=teacher)
    post(api, "background")
    Ask.objects.update(priority=Ask.Priority.SAMPLE)
    post(api, "live")
    drain()
    assert [call["state"] for call in teacher.calls] == ["live", "background"]


def test_the_key_comes_from_the_environment(api, teacher, monkeypatch):
    declare(teacher=teacher, teacher_settings={"api_key_env": "JEVSITE_TEACHER_MAIN"})
    assert api.submit("x")["status"] == "with_teacher"
    assert "JEVSITE_TEACHER_MAIN is not set" in Teacher.objects.get().trouble

    monkeypatch.setenv("JEVSITE_TEACHER_MAIN", "s3cret")
    skip_waits()
    drain()
    assert teacher.requests[0].headers["Authorization"] == "Bearer s3cret"


@pytest.mark.parametrize(("top", "label"), [(0.96, "billing"), (0.9, "sales")])
def test_a_strong_teacher_gets_what_is_riskier_than_its_price(api, teacher, strong, top, label):
    teacher.answer = lambda *_: {"billing": top, "technical": 1 - top}
    case = api.submit("x")
    assert case["decision"]["label"] == stored(case).reference == label
    assert len(strong.calls) == (label == "sales")


def test_a_sampled_case_reaches_every_teacher_without_changing_its_decision(api, strong, draws):
    draws.value = 0
    case = api.submit("x")
    assert len(strong.calls) == 1
    assert case["decision"]["label"] == stored(case).reference == "billing"


def test_if_the_strong_teacher_refuses_a_fair_cheap_answer_stands(api, teacher, strong):
    teacher.answer, strong.status = lambda *_: {"billing": 0.9, "technical": 0.1}, 413
    assert api.submit("x")["decision"]["label"] == "billing"


def test_observing_returns_even_an_unsure_answer_and_counts_what_would_be_queued(api, teacher):
    question = declare(teacher=teacher)
    set_mode(question_id=question.pk, mode=Question.Mode.OBSERVE, by="test")
    teacher.answer = lambda *_: {"billing": 0.6, "sales": 0.4}
    assert api.submit("x")["decision"]["probabilities"]["billing"] == 0.6
    assert totals(question.pk)["would_refer"] == 1
    assert not Referral.objects.exists()


def test_totals_are_the_same_before_and_after_merging(api, teacher):
    question = declare(teacher=teacher)
    for round_ in (1, 2):
        for number in range(3):
            api.submit(f"case {number}")
        before = totals(question.pk)
        merge_tallies()
        assert totals(question.pk) == before == {"teacher": 3 * round_, "asked": 3 * round_}
    assert question.tallies.count() == 2 * len({row.hour for row in question.tallies.all()})


def test_cases_waiting_for_a_teacher_that_is_removed_go_to_the_next(api, teacher, strong, draws):
    draws.value, teacher.status = 0, 503
    case = api.submit("x")

    spec = PolicySpec(teachers=["strong"])
    publish_policy(question_id=Question.objects.get().pk, spec=spec, by="test")
    drain()

    assert api.read(case)["decision"]["label"] == stored(case).reference == "sales"
    assert not Ask.objects.exists()


def test_a_case_in_flight_gets_past_a_caller_teacher_that_was_added_since(api, teacher):
    question = declare(teacher=teacher)
    case = post(api, "x")
    declare("other", teacher="caller")

    publish_policy(question_id=question.pk, spec=PolicySpec(teachers=["own", "main"]), by="test")
    drain()

    assert api.read(case)["decision"]["label"] == "billing"
