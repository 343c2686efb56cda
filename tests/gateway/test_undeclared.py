from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection
from django.db.models import F

from routing.gateway import undeclared
from routing.models import Case, Change, Question, Referral
from tests.gateway.support import RETRY, TEAM, URGENT, Jev, make_default
from tests.loopback import JevTeacher


@pytest.fixture(autouse=True)
def default(db, teacher):
    make_default(teacher)


def one_off(number):
    return {"q": URGENT | {"instructions": f"Is it about order {number}?"}}


def repeat(jev, questions, times=undeclared.CASES_TO_KEEP):
    for number in range(times):
        assert jev.ask(questions, f"Ticket {number}").status_code == 200


def let_pass(time):
    Question.objects.update(asked_at=F("asked_at") - time)
    Case.objects.update(created_at=F("created_at") - time)


def test_a_one_off_question_is_answered_and_seen_by_nobody(jev, api, teacher):
    teacher.answer = lambda state, question: {"true": 0.55}
    changes = Change.objects.count()

    assert jev.ask(one_off(1)).json()["answers"]["q"]["noul"] == 0.55

    assert api.get("questions").json()["results"] == []
    assert api.get(f"questions/{Question.objects.get().slug}").status_code == 404
    assert (Change.objects.count(), Referral.objects.count()) == (changes, 0)


def test_a_question_that_repeats_is_kept_with_its_cases_and_gets_follow_ups(jev, teacher):
    teacher.answer = lambda state, question: {"billing": 0.55, "sales": 0.45}

    repeat(jev, {"Support_Team!": TEAM})

    question = Question.objects.listed().get()
    assert question.slug.startswith("support-team-")
    assert question.policy.spec.teachers == ["main"]
    assert (question.cases.count(), Referral.objects.count()) == (3, 1)
    assert question.changes.filter(summary__contains="keeps asking").count() == 1


def test_retries_are_not_repeats(jev):
    jev.attempt(one_off(1))
    for _ in range(5):
        jev.attempt(one_off(1), headers=RETRY)

    assert Question.objects.get().provisional


def test_past_the_cap_a_repeated_question_is_still_answered_but_not_kept(jev, monkeypatch):
    monkeypatch.setattr(undeclared, "MOST_KEPT", 1)

    repeat(jev, one_off(1))
    repeat(jev, one_off(2), times=5)

    assert (Question.objects.listed().count(), Question.objects.count()) == (1, 2)


def test_a_provisional_question_follows_the_default_teacher(jev, teacher):
    jev.ask(one_off(1))
    with JevTeacher() as successor:
        make_default(successor, "successor")
        jev.ask(one_off(1), "Another ticket")

    assert (len(teacher.calls), len(successor.calls)) == (1, 1)


def test_only_provisional_questions_and_cases_are_forgotten_and_only_after_a_day(jev):
    repeat(jev, {"kept": TEAM})
    jev.ask(one_off("asked once"))
    jev.attempt(one_off("never answered"))
    jev.attempt(one_off("asked again"))
    let_pass(timedelta(hours=23))
    jev.attempt(one_off("asked again"))
    undeclared.forget_provisional()
    assert (Question.objects.count(), Case.objects.count()) == (4, 7)

    let_pass(timedelta(hours=2))
    undeclared.forget_provisional()

    left = {question.instructions: question.cases.count() for question in Question.objects.all()}
    assert left == {"Which team?": 3, "Is it about order asked again?": 1}


def test_a_full_house_makes_room_but_not_at_a_waiting_callers_cost(jev, monkeypatch):
    monkeypatch.setattr(undeclared, "MOST_PROVISIONAL", 2)
    jev.ask(one_off(1))
    let_pass(timedelta(minutes=2))
    jev.attempt(one_off(2))

    admitted, refused = jev.ask(one_off(3)), jev.ask(one_off(4))

    assert (admitted.status_code, refused.status_code) == (200, 429)
    left = set(Question.objects.values_list("instructions", flat=True))
    assert left == {"Is it about order 2?", "Is it about order 3?"}


@pytest.mark.django_db(transaction=True)
def test_simultaneous_first_calls_share_one_question():
    def call(jev_and_name):
        jev, name = jev_and_name
        try:
            return jev.attempt({name: TEAM}).status_code
        finally:
            connection.close()

    with ThreadPoolExecutor(8) as pool:
        statuses = set(pool.map(call, [(Jev(name), name) for name in "abcdefgh"]))

    assert statuses == {503}
    assert Question.objects.get().cases.count() == 8
