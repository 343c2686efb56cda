import json

import pytest
from django.core.management import call_command

from jevsite.accounts.keys import create_key
from jevsite.accounts.models import ApiKey
from routing.models import Ask, Case, CaseText, Tally
from tests.cascade import Api, declare, drain, stored

CASES = "questions/queue/cases?wait=0"


@pytest.fixture(autouse=True)
def question(db, teacher):
    return declare(teacher=teacher)


def test_a_case_waits_for_its_teacher_and_is_then_decided(api, teacher):
    teacher.answer = lambda *_: {"technical": 0.9, "billing": 0.1}

    reply = api.post(CASES, {"state": {"note": "It crashes"}, "external_id": "T-1"})
    assert (reply.status_code, reply.json()["status"]) == (202, "with_teacher")
    assert reply.json()["decision"] is None
    drain()

    case = api.read(reply.json())
    assert (case["status"], case["external_id"]) == ("decided", "T-1")
    assert teacher.calls[0]["state"] == {"note": "It crashes"}
    assert case["decision"] | {"reason": "", "decided_at": ""} == {
        "label": "technical",
        "action": "technical",
        "probabilities": {"billing": 0.1, "technical": 0.9, "sales": 0},
        "source": "teacher",
        "reason": "",
        "shortlist": ["technical", "billing"],
        "policy_version": 1,
        "student_version": None,
        "teacher_model": "jev-1.14.0",
        "reviewer": None,
        "number": 1,
        "decided_at": "",
    }


def test_a_caller_who_waits_gets_the_decision_in_the_reply(background, api, teacher):
    teacher.delay = 0.1
    reply = api.post("questions/queue/cases", {"state": "Refund me"})
    assert (reply.status_code, reply.json()["decision"]["label"]) == (201, "billing")


def test_a_score_is_the_mean_level_and_its_label_the_likeliest(api, teacher):
    declare("harm", teacher=teacher, type="score", criteria=["none", "some", "much"])
    teacher.answer = lambda *_: {"1": 0.7, "2": 0.3}
    decision = api.submit("Smoke", slug="harm")["decision"]
    assert (decision["label"], decision["score"]) == ("1", 1.3)


def test_a_retry_with_the_same_key_is_the_same_case(api, teacher):
    once = {"Idempotency-Key": "a"}
    first = api.post(CASES, {"state": {"a": 1, "b": 2}}, headers=once).json()
    drain()
    again = api.post(CASES, {"state": {"b": 2, "a": 1}}, headers=once)
    assert (again.status_code, again.json()["id"]) == (201, first["id"])
    assert Case.objects.count() == len(teacher.calls) == 1


def test_a_key_reused_with_another_body_is_refused(api):
    api.post(CASES, {"state": "one"}, headers={"Idempotency-Key": "a"})
    reply = api.post(CASES, {"state": "two"}, headers={"Idempotency-Key": "a"})
    assert reply.status_code == 422
    assert "another body" in reply.json()["error"]["message"]
    assert Case.objects.count() == 1


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b'{"state": ', 400, "not valid JSON"),
        (b"\xff\xfe", 400, "not valid JSON"),
        (b"", 400, "state"),
        (b"[]", 400, "dictionary"),
        (b"null", 400, "No data"),
        (b"[" * 100_000, 400, "recursion"),
        (b'{"state": [NaN]}', 400, "not valid JSON"),
        (b'{"state": [1e999]}', 400, "not finite"),
        (b'{"state": [' + b"9" * 5000 + b"]}", 400, "number"),
        (b'{"state": "\\ud800"}', 400, "surrogate"),
        (b'{"state": "\\udc00 x"}', 400, "surrogate"),
        ({"state": json.loads("[" * 70 + "]" * 70)}, 400, "nested"),
        ({}, 400, "state"),
        ({"state": None}, 400, "state"),
        ({"state": " \n"}, 400, "empty"),
        ({"state": {}}, 400, "empty"),
        ({"state": 7}, 400, "must be text"),
        ({"state": "x" * 300_000}, 413, "too large"),
        ({"state": "a\0b"}, 400, "NUL"),
        ({"state": {"a\0": 1}}, 400, "NUL"),
        ({"state": "x", "context": ["\0"]}, 400, "NUL"),
        ({"state": "x", "segment": "\0"}, 400, "segment"),
        ({"state": "x", "external_id": "y" * 256}, 400, "external_id"),
        ({"state": "x", "source_url": "javascript:alert(1)"}, 400, "source_url"),
        ({"state": "x", "segmnet": "a"}, 400, "segmnet"),
        ({"state": "x", "probabilities": {"billing": 1}}, 400, "caller teacher"),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_bad_input_names_its_cause_and_writes_nothing(api, body, status, cause):
    reply = api.post(CASES, body)
    assert reply.status_code == status
    assert cause in reply.json()["error"]["message"]
    assert not any(table.objects.exists() for table in (Case, CaseText, Ask, Tally))


@pytest.mark.parametrize("wait", ["-1", "soon", "nan", "inf", "61"])
def test_a_bad_wait_is_refused(api, wait):
    reply = api.post(f"questions/queue/cases?wait={wait}", {"state": "x"})
    assert reply.status_code == 400
    assert "wait" in reply.json()["error"]["message"]


@pytest.mark.parametrize(
    ("probabilities", "cause"),
    [
        (None, "required"),
        ({}, "sum to 1"),
        ({"billing": 0.5, "sales": 0.2}, "sum to 1"),
        ({"billing": 1.5, "sales": -0.5}, "between 0 and 1"),
        ({"billing": "1"}, "number"),
        ({"billing": 10**400}, "probabilities"),
        ({"refunds": 1}, "refunds"),
        ([1, 0, 0], "dictionary"),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_probabilities_must_be_a_distribution(api, probabilities, cause):
    declare("own", teacher="caller")
    reply = api.post("questions/own/cases", {"state": "x", "probabilities": probabilities})
    assert reply.status_code == 400
    assert cause in reply.json()["error"]["message"]
    assert not Case.objects.exists()


@pytest.mark.parametrize(
    "path", ["questions/nope/cases", "cases/7/outcome", "questions/queue/cases/"]
)
def test_what_does_not_exist_is_a_404_in_json(api, path):
    reply = api.post(path, {"state": "x"})
    assert (reply.status_code, reply.json()["error"]["code"]) == (404, "not_found")


def test_an_outcome_is_stored_and_changes_neither_decision_nor_reference(api):
    case = api.submit("Refund me")
    assert api.post(f"cases/{case['id']}/outcome", {"label": "nope"}).status_code == 400

    reply = api.post(f"cases/{case['id']}/outcome", {"label": "sales"}).json()

    assert (reply["outcome"], reply["decision"]) == ("sales", case["decision"])
    assert stored(case).reference == "billing"


def test_only_a_live_key_is_let_in_and_only_its_hash_is_stored(api):
    assert api.key not in str(list(ApiKey.objects.values()))
    assert Api("wrong").post(CASES, {"state": "x"}).status_code == 401
    call_command("revokekey", "service")
    assert api.post(CASES, {"state": "x"}).status_code == 401


def test_a_key_limited_to_other_questions_can_neither_send_nor_read(api):
    case, stranger = api.submit("Refund me"), Api(create_key(name="other", questions=["bump"]))
    assert stranger.post(CASES, {"state": "x"}).status_code == 403
    assert stranger.get(f"cases/{case['id']}").status_code == 404
    assert stranger.post(f"cases/{case['id']}/outcome", {"label": "sales"}).status_code == 404


def test_only_an_admins_key_sets_the_mode_and_is_logged(api, question):
    admin, body = Api(create_key(name="ops", is_admin=True)), {"mode": "observe"}
    assert api.post("questions/queue/mode", body, method="PUT").status_code == 403
    assert admin.post("questions/queue/mode", body, method="PUT").status_code == 200
    question.refresh_from_db()
    assert (question.mode, question.changes.last().author) == ("observe", "key ops")
