import pytest

from routing.models import Case, Question
from tests.cascade import TEAMS, declare
from tests.gateway.support import HARM, TEAM, URGENT, Jev, case_ids, make_default, message


def question_of(response):
    return Case.objects.get(public_id=case_ids(response)[0]).question


def test_a_question_is_known_by_its_content_whatever_its_name_and_order(jev, teacher):
    queue = declare(teacher=teacher)
    declare("other", teacher=teacher, instructions="Which team pays?")
    backwards = dict(reversed(TEAMS.items()))

    response = jev.ask({"other": TEAM | {"criteria": backwards, "extra": 1}})

    assert question_of(response) == queue
    assert response.json()["answers"]["other"]["choice"] == "billing"


@pytest.mark.parametrize("criteria", [None, {}, {"true": None}, {"false": "", "true": None}])
def test_every_way_of_describing_nothing_is_the_same_question(jev, teacher, criteria):
    urgent = declare(teacher=teacher, **URGENT)

    assert question_of(jev.ask({"q": URGENT | {"criteria": criteria}})) == urgent


def test_levels_in_another_order_are_another_question(jev, teacher):
    declare(teacher=teacher, **HARM)

    response = jev.ask({"q": HARM | {"criteria": HARM["criteria"][::-1]}})

    assert response.status_code == 400
    assert "no teacher is the default" in message(response)


def test_after_a_rewording_both_wordings_reach_the_question(jev, teacher):
    queue = declare(teacher=teacher)
    new = TEAM | {"instructions": "Who takes it?", "criteria": {"sales": None, "billing": None}}
    declare(teacher=teacher, **new)

    response = jev.ask({"old": TEAM, "new": new})

    assert Case.objects.get().question == queue
    assert teacher.calls[0]["questions"]["q0"] == new
    probabilities = response.json()["answers"]["old"]["probabilities"]
    assert probabilities == {"billing": 0, "technical": 0, "sales": 1}


@pytest.mark.parametrize(
    ("old", "criteria"), [(TEAM, TEAMS | {"legal": None}), (HARM, HARM["criteria"][:2])]
)
def test_an_earlier_wording_lapses_once_its_callers_would_misread_answers(
    jev, teacher, old, criteria
):
    declared = declare(teacher=teacher, **old)
    declare(teacher=teacher, **old | {"criteria": criteria})
    make_default(teacher)

    assert question_of(jev.ask({"q": old})) != declared


def test_a_declared_question_takes_over_from_one_that_was_never_declared(jev, teacher):
    make_default(teacher)
    for number in range(3):
        jev.ask({"q": TEAM}, f"Ticket {number}")
    assert Question.objects.listed().exists()

    queue = declare(teacher=teacher)

    assert question_of(jev.ask({"q": TEAM})) == queue


def test_a_limited_key_reaches_only_its_own_questions(db, teacher):
    declare("theirs", teacher=teacher)
    ours = declare("ours", teacher=teacher)
    declare("private", teacher=teacher, **URGENT)
    make_default(teacher)
    jev = Jev(questions=["ours"])

    declared, undeclared = jev.ask({"a": TEAM, "b": URGENT}), jev.ask({"a": TEAM, "b": HARM})

    assert (declared.status_code, undeclared.status_code) == (403, 403)
    assert declared.json() == undeclared.json()
    assert (Case.objects.count(), Question.objects.count()) == (0, 3)
    assert question_of(jev.ask({"a": TEAM})) == ours


def test_a_question_that_needs_the_callers_own_model_is_sent_to_the_rest_api(jev):
    declare(teacher="caller")

    response = jev.ask({"q": TEAM})

    assert response.status_code == 400
    assert "REST API" in message(response)
