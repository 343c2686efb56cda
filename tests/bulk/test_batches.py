from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from jevsite.accounts.keys import create_key
from routing.models import Ask, Case
from tests.cascade import Api, declare


@pytest.fixture(autouse=True)
def question(db, teacher):
    return declare(teacher=teacher)


def post(api, cases, *, wait=0, **options):
    return api.post(f"questions/queue/batch?wait={wait}", {"cases": cases}, **options)


def ids(response):
    return [result["case"]["id"] for result in response.json()["results"]]


def test_each_case_has_its_own_result_in_order(api):
    cases = [
        {"state": "Fine", "external_id": "1", "idempotency_key": "k"},
        {"state": ""},
        {"state": "Typo", "segmnet": "x"},
        None,
        {"state": "x" * 300_000},
        {"state": "Other", "idempotency_key": "k"},
        {"state": "Fine", "external_id": "1", "idempotency_key": "k"},
    ]
    results = post(api, cases).json()["results"]
    assert [result["status"] for result in results] == [202, 400, 400, 400, 413, 422, 202]
    assert results[2]["error"] == {"code": "invalid", "message": "segmnet: Unknown field."}
    assert results[0] == results[6]
    assert api.read(results[0]["case"]) == results[0]["case"]
    assert Ask.objects.get().priority == Ask.Priority.BULK


def test_a_thousand_cases_are_taken_and_one_more_is_refused_whole(api):
    cases = [{"state": f"Case {number}"} for number in range(1001)]
    assert post(api, cases).status_code == 413
    assert len(set(ids(post(api, cases[:1000])))) == Case.objects.count() == 1000


@pytest.mark.parametrize("body", [[], {}, {"cases": []}, {"cases": "x"}, {"cases": {"a": 1}}])
def test_a_body_without_cases_is_refused(api, body):
    assert api.post("questions/queue/batch", body).status_code == 400


def test_a_key_is_held_to_its_questions():
    assert post(Api(create_key(name="n", questions=["other"])), [{"state": "A"}]).status_code == 403


def test_simultaneous_retries_store_the_batch_once_and_wait_for_the_teacher(background, api):
    def retry(_):
        cases = [{"state": "Same"}] * 3
        try:
            return post(Api(api.key), cases, wait=30, headers={"Idempotency-Key": "once"})
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(retry, range(4)))
    assert all(ids(reply) == ids(replies[0]) for reply in replies)
    assert {result["status"] for reply in replies for result in reply.json()["results"]} == {201}
    assert Case.objects.count() == 3
