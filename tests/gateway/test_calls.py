import gzip
import json
import re
from datetime import timedelta

import pytest
from django.db import connection
from django.db.models import F
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from typesafe_sdk import SystemOneResponse

from routing.api.parsers import zstd
from routing.models import Ask, Case, Question, Referral
from tests.cascade import declare, drain
from tests.gateway.support import HARM, RETRY, TEAM, URGENT, Jev, case_ids, make_default, message

ALL = {"team": TEAM, "urgent": URGENT, "harm": HARM}
BODY = {"model": "jev-latest", "state": "Hello", "questions": {"team": TEAM}}
SAID = {
    "choice": {"billing": 0.1, "technical": 0.8, "sales": 0.1},
    "noul": {"true": 0.9},
    "score": {"0": 0.1, "1": 0.7, "2": 0.2},
}


@pytest.fixture
def declared(db, teacher):
    for slug, question in ALL.items():
        declare(slug, teacher=teacher, **question)


def test_all_three_types_are_answered_from_one_call_to_the_teacher(jev, declared, teacher):
    teacher.answer = lambda state, question: SAID[question["type"]]

    response = jev.ask(ALL)

    assert response.json()["answers"] == {
        "team": {
            "type": "choice",
            "choice": "technical",
            "confidence": 0.7,
            "probabilities": SAID["choice"],
        },
        "urgent": {"type": "noul", "noul": 0.9},
        "harm": {
            "type": "score",
            "score": 1.1,
            "confidence": 0.55,
            "legend": {"0": "mild", "1": {"is": "costly"}, "2": "dire"},
            "probabilities": SAID["score"],
        },
    }
    assert [len(call["questions"]) for call in teacher.calls] == [3]
    assert response.json()["model"] == teacher.model
    assert response.json()["usage"]["output_tokens"] == 30


def test_headers_tie_each_answer_to_its_case_and_the_callers_record(jev, declared, api):
    sent = {"Jevsite-External-Id": "ticket 7", "Jevsite-Segment": "email"}

    response = jev.ask({"harm": HARM, "team": TEAM}, headers=sent)

    cases = [api.read({"id": each}) for each in case_ids(response)]
    assert [case["question"] for case in cases] == ["harm", "team"]
    assert {(case["external_id"], case["segment"]) for case in cases} == {("ticket 7", "email")}
    assert response["Jevsite-Source"] == "teacher,teacher"
    assert re.fullmatch("req_[0-9a-f]{32}", response["x-typesafe-request-id"])


def test_an_unsure_answer_is_returned_and_offered_to_people(jev, declared, teacher):
    teacher.answer = lambda state, question: {"billing": 0.55, "sales": 0.45}

    assert jev.ask({"team": TEAM}).json()["answers"]["team"]["choice"] == "billing"
    assert Referral.objects.get().kind == Referral.Kind.FOLLOW_UP


def test_retries_wait_for_the_first_attempts_case(jev, declared, teacher):
    late = [jev.attempt(ALL), jev.attempt(ALL, headers=RETRY)]
    drain()
    answered = jev.attempt(ALL, headers=RETRY)

    assert [each.status_code for each in (*late, answered)] == [503, 503, 200]
    assert "did not reply in time" in message(late[0])
    assert case_ids(late[0]) == case_ids(late[1]) == case_ids(answered)
    assert (Case.objects.count(), len(teacher.calls)) == (3, 1)


def test_only_a_retry_of_the_same_recent_call_shares_a_case(jev, declared):
    questions = {"team": TEAM}
    jev.attempt(questions)
    jev.attempt(questions)
    jev.attempt(questions, "Another state", RETRY)
    jev.attempt(questions, headers=RETRY | {"Jevsite-External-Id": "another record"})
    Case.objects.update(created_at=F("created_at") - timedelta(hours=1))
    jev.attempt(questions, headers=RETRY)

    assert Case.objects.count() == 5


def test_a_case_that_only_people_can_answer_is_an_error_and_is_queued_once(jev):
    declare()

    response = jev.ask({"team": TEAM}, headers={"Jevsite-Wait": "60"})

    assert (response.status_code, response["Jevsite-Source"]) == (503, "-")
    assert "gone to people" in message(response)
    assert [str(Referral.objects.get().case)] == case_ids(response)


def test_the_same_question_under_two_names_is_one_case(jev, declared, teacher):
    response = jev.ask({"first": TEAM, "second": TEAM})

    answers = response.json()["answers"]
    assert answers["first"] == answers["second"]
    assert case_ids(response) == [str(Case.objects.get())] * 2


def test_a_question_with_one_option_needs_no_case_and_no_teacher(jev):
    questions = {"c": TEAM | {"criteria": {"only": None}}, "s": HARM | {"criteria": ["flat"]}}

    response = jev.ask(questions)

    parsed = SystemOneResponse.model_validate_json(response.content)
    assert (parsed.answers["c"].choice, parsed.answers["c"].confidence) == ("only", 1)
    assert (parsed.answers["s"].score, parsed.answers["s"].confidence) == (0, 1)
    assert case_ids(response) == ["-", "-"]
    assert not Question.objects.exists()


@pytest.mark.parametrize("name", ["", " ", "two\nlines", "a whole passage " * 40])
def test_any_text_can_name_an_option(jev, teacher, name):
    make_default(teacher)

    response = jev.ask({"q": {"type": "choice", "criteria": {name: None, name + "!": "Loud"}}})

    answer = response.json()["answers"]["q"]
    assert (answer["choice"], answer["probabilities"]) == (name, {name: 1, name + "!": 0})
    assert json.dumps(name) in json.dumps(teacher.calls[0]["questions"])


def test_a_level_with_no_description_still_has_a_legend(jev, teacher):
    make_default(teacher)

    response = jev.ask({"q": {"type": "score", "criteria": [None, "high"]}})

    assert response.json()["answers"]["q"]["legend"] == {"0": "0", "1": "high"}


@pytest.mark.parametrize(("yes", "label"), [(0.6, "false"), (0.8, "true")])
def test_a_cut_off_gives_the_label_and_leaves_the_teachers_number(jev, teacher, yes, label):
    declare(teacher=teacher, **URGENT, cutoff=0.7)
    teacher.answer = lambda state, question: {"true": yes}

    assert jev.ask({"q": URGENT}).json()["answers"]["q"]["noul"] == yes
    assert Case.objects.get().label == label


def test_noul_follows_the_decisions_label_across_the_cut_off(jev, teacher):
    declare(teacher=teacher, **URGENT, cutoff=0.7)
    jev.ask({"q": URGENT})
    Case.objects.get().decisions.update(label="true", probabilities={"true": 0.6, "false": 0.4})

    assert 0.7 < jev.attempt({"q": URGENT}, headers=RETRY).json()["answers"]["q"]["noul"] < 0.71


@pytest.mark.parametrize("codec", [gzip, zstd])
def test_a_compressed_body_is_read_within_the_limit_on_size(jev, declared, codec, settings):
    headers = {"Content-Encoding": codec.__name__.split(".")[-1]}
    body = codec.compress(json.dumps(BODY).encode())

    jev.post(body, headers)
    cut_short, garbled = jev.post(body[:-9], headers), jev.post(b"not compressed", headers)
    swollen = jev.post(codec.compress(b" " * (settings.DATA_UPLOAD_MAX_MEMORY_SIZE + 1)), headers)

    assert Case.objects.get().text.state == "Hello"
    assert [each.status_code for each in (cut_short, garbled, swollen)] == [400, 400, 413]


def with_question(question):
    return BODY | {"questions": {"new": URGENT, "q": question}}


@pytest.mark.parametrize(
    ("body", "headers", "status", "cause"),
    [
        (b"{", {}, 400, "not valid JSON"),
        ([], {}, 422, '"loc":["body"]'),
        (BODY | {"state": None}, {}, 422, '"body","state"'),
        (BODY | {"state": " "}, {}, 400, "state is empty"),
        (BODY | {"state": "a\0"}, {}, 400, "NUL"),
        (BODY | {"state": "a" * 300_000}, {}, 413, "256 kB"),
        (BODY | {"questions": {}}, {}, 422, "too_short"),
        (BODY | {"questions": dict.fromkeys(range(201), URGENT)}, {}, 422, "at most 200"),
        (BODY | {"model": "jev-lastest"}, {}, 400, "no model 'jev-lastest'"),
        (BODY | {"assets": {"photo": {"data_base64": "AA=="}}}, {}, 400, "Images"),
        (with_question({"type": "box"}), {}, 400, "choice, noul or score"),
        (with_question({"type": "choice"}), {}, 422, '"questions","q","choice","criteria"'),
        (with_question({"type": "noul"}), {}, 400, "needs instructions"),
        (with_question(HARM | {"criteria": ["level"] * 11}), {}, 400, "10 levels"),
        (with_question(TEAM | {"criteria": dict.fromkeys(range(256))}), {}, 400, "255 options"),
        (with_question(URGENT | {"instructions": "a" * 300_000}), {}, 413, "questions.q"),
        (BODY, {"Content-Encoding": "br"}, 415, "gzip or zstd"),
        (BODY, {"Jevsite-External-Id": "x" * 256}, 422, '"header","Jevsite-External-Id"'),
        (BODY, {"Jevsite-Wait": "nan"}, 422, "Jevsite-Wait"),
        (BODY, {"Authorization": "Bearer jvs_0"}, 401, "authentication_error"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_call_names_its_cause_and_stores_nothing(jev, teacher, body, headers, status, cause):
    make_default(teacher)

    response = jev.post(body, headers)

    assert (response.status_code, cause in response.text) == (status, True), response.text
    assert "x-typesafe-request-id" in response
    assert not Question.objects.exists()


def test_a_wrong_method_or_path_is_answered_in_jevs_shape(jev):
    wrong_method, doubled = jev.client.get("/v1/systemone"), jev.client.post("/v1/v1/systemone")

    assert (wrong_method.status_code, wrong_method["Allow"]) == (405, "POST")
    assert (doubled.status_code, "base URL" in message(doubled)) == (404, True)


def test_a_teachers_own_name_for_its_model_is_accepted(jev, teacher):
    declare(teacher=teacher, teacher_settings={"model": "vendor/jev"})

    jev.post(BODY | {"model": "vendor/jev"})
    jev.post(BODY | {"model": "jev-1.14.0"})

    assert Ask.objects.count() == 2


def test_a_limited_key_is_told_when_to_retry(db):
    jev = Jev(requests_per_minute=1)

    first, second = jev.client.get("/v1/models"), jev.attempt({"team": TEAM})

    assert (first.status_code, second.status_code) == (200, 429)
    assert 50_000 < int(second["retry-after-ms"]) <= 1000 * int(second["Retry-After"]) <= 60_000


def test_trouble_with_the_database_is_an_error_that_the_sdks_retry(jev):
    def lose_the_database(execute, *arguments):
        with connection.wrap_database_errors:
            raise connection.Database.OperationalError("the disk is full")

    with connection.execute_wrapper(lose_the_database):
        replies = jev.attempt({"team": TEAM}), jev.client.get("/api/v1/questions")

    assert [each.status_code for each in replies] == [503, 503]
    assert message(replies[0]) == replies[1].json()["error"]["message"]


TEXT = st.text(max_size=6)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=4,
)
CONTENT = st.none() | TEXT | st.lists(JSON, max_size=2) | st.dictionaries(TEXT, JSON, max_size=2)
CRITERIA = {
    "choice": st.dictionaries(TEXT, CONTENT, min_size=1, max_size=3),
    "score": st.lists(CONTENT, min_size=1, max_size=3),
    "noul": st.dictionaries(st.sampled_from(["true", "false"]), CONTENT),
}
QUESTIONS = st.one_of(
    st.fixed_dictionaries(
        {"type": st.just(kind), "criteria": criteria}, optional={"instructions": CONTENT}
    )
    for kind, criteria in CRITERIA.items()
)


@settings(max_examples=60, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(questions=st.dictionaries(TEXT, QUESTIONS | JSON, min_size=1, max_size=2))
def test_any_questions_get_a_refusal_or_answers_that_the_sdk_reads(jev, teacher, questions):
    make_default(teacher)

    response = jev.ask(questions)

    if response.status_code not in (400, 422):
        answers = SystemOneResponse.model_validate_json(response.content).answers
        assert {name: answer.type for name, answer in answers.items()} == {
            name: question["type"] for name, question in questions.items()
        }
