from datetime import timedelta

import pytest

from jevsite.errors import Refused
from review import upkeep
from review.admission import admit_cases
from review.selectors import backlog
from routing.models import Referral
from tests.cascade import drain
from tests.review.desk import Desk, fresh, let_pass, queue, recall_all, send, told

HOUR = {"deadline_minutes": 60}
ACTION = {"fallback": "action", "fallback_action": "technical"}


def sweep(**duration):
    admit_cases()
    let_pass(**duration)
    upkeep.apply_fallbacks()
    upkeep.expire_items()


def test_an_overdue_case_shows_and_by_default_keeps_waiting():
    question = queue(review=HOUR)
    case = send("late")
    sweep(minutes=59)
    assert backlog(question.pk).overdue == 0

    sweep(minutes=2)

    counts = backlog(question.pk)
    assert (counts.waiting, counts.overdue, fresh(case).status) == (1, 1, "with_reviewer")
    assert counts.oldest_wait > timedelta(hours=1)
    home = Desk("a").client.get("/review/").text
    assert "1 overdue" in home
    assert "Oldest wait: 1\xa0hour" in home
    send("timely")
    listed = Desk("lead", "lead").client.get("/cases/?mark=overdue").context["rows"]
    assert listed == [(case, "late")]


def test_a_recalled_case_is_not_overdue_for_its_age():
    queue(review=HOUR)
    send("recalled", billing=0.8)
    let_pass(hours=2)
    question = queue(review=HOUR, costs={"review": 0.1})

    recall_all(question)

    counts = backlog(question.pk)
    assert (counts.waiting, counts.overdue) == (1, 0)
    assert Desk("lead", "lead").client.get("/cases/?mark=overdue").context["rows"] == []


def test_an_overdue_case_gets_the_best_answer_if_chosen_and_a_person_can_still_correct_it():
    queue(review=HOUR | {"fallback": "best-answer"})
    late = send("late")
    sweep(minutes=61)
    timely = send("timely")
    sweep(minutes=1)

    decision = fresh(late).decision
    assert (decision.label, decision.source, fresh(timely).decision) == (
        "billing",
        "fallback",
        None,
    )
    assert decision.reason.startswith("The deadline passed.")
    assert Desk("a").work("sales") == ["timely", "late"]
    assert told(late) == [("case.decided", "billing"), ("case.corrected", "sales")]


def test_a_case_that_a_rule_sends_to_a_person_never_gets_a_models_answer():
    rules = {"segments": ["legal"], "labels": {"sales": 0.28}}
    queue(review=HOUR | {"fallback": "best-answer"}, always_review=rules)
    cases = [send("a", needs_person=True), send("b", segment="legal"), send("c", billing=0.4)]

    sweep(hours=2)

    assert {fresh(case).status for case in cases} == {"with_reviewer"}


def test_the_deadline_covers_waiting_on_a_teacher(teacher):
    question = queue(teacher=teacher, review=HOUR | ACTION)
    case = send("late")
    let_pass(hours=2)
    assert backlog(question.pk).overdue == 1

    upkeep.apply_fallbacks()

    decision = fresh(case).decision
    assert (decision.label, decision.action, decision.source) == ("", "technical", "fallback")
    assert backlog(question.pk).overdue == 0


def test_a_late_teacher_replaces_the_fallback_or_brings_a_follow_up(teacher):
    queue(teacher=teacher, review=HOUR | ACTION)
    teacher.answer = lambda state, question: "billing"
    sure, doubted = send("sure"), send("doubted", needs_person=True)
    sweep(hours=2)

    drain()

    assert told(sure) == [("case.decided", ""), ("case.corrected", "billing")]
    assert (fresh(doubted).status, fresh(doubted).source) == ("decided", "fallback")
    assert Referral.objects.get().kind == "follow_up"
    assert Desk("a").work("sales") == ["doubted"]
    assert told(doubted) == [("case.decided", ""), ("case.corrected", "sales")]


def test_the_riskiest_cases_get_the_days_capacity():
    review = {"daily_capacity": 3}
    question = queue(review=review)
    send("done")
    Desk("a").work("sales")
    cases = [send(str(billing), billing=billing) for billing in (0.6, 0.4, 0.65, 0.5)]
    sweep(seconds=0)
    assert backlog(question.pk).overflow == 2
    listed = Desk("lead", "lead").client.get("/cases/?mark=overflow").context["rows"]
    assert [text for _, text in listed] == ["0.65", "0.6"]

    queue(review=review | ACTION)
    sweep(seconds=0)

    assert [fresh(case).source for case in cases] == ["fallback", "", "fallback", ""]
    assert "capacity" in fresh(cases[0]).decision.reason
    assert backlog(question.pk).overflow == 0


def test_a_follow_up_expires_but_a_waiting_caller_never_does():
    queue()
    follow_up, waiting = send("answered", origin="gateway"), send("waiting")

    sweep(days=8)

    assert Referral.objects.get().case == waiting
    assert Desk("a").work("sales") == ["waiting"]
    assert fresh(follow_up).label == "billing"


@pytest.mark.parametrize("review", [{"fallback": "action"}, ACTION | {"fallback_action": "shrug"}])
def test_a_fallback_must_name_an_action_of_the_policy(review):
    with pytest.raises(Refused, match="fallback_action"):
        queue(review=review)
