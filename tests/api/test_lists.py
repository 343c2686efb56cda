import gzip
import uuid

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from jevsite.accounts.keys import create_key
from tests.cascade import TEAMS, Api, declare

SURE = {"probabilities": {"billing": 1}}


@pytest.fixture(autouse=True)
def questions(db):
    for slug in ("queue", "another", "third"):
        declare(slug, teacher="caller")


def ids(page):
    return [case["id"] for case in page["results"]]


def test_questions_are_listed_in_pages_and_read_one_by_one(api):
    first = api.get("questions", limit=2).json()
    second = api.client.get(first["next"]).json()

    assert [each["slug"] for each in first["results"]] == ["another", "queue"]
    assert second == {"results": [api.get("questions/third").json()], "next": None}
    assert second["results"][0]["options"] == TEAMS


def test_cases_that_arrive_between_pages_shift_nothing(api):
    cases = [api.submit(f"Ticket {number}", **SURE)["id"] for number in range(4)]

    first = api.get("cases", limit=2).json()
    api.submit("A newcomer", **SURE)
    second = api.client.get(first["next"]).json()

    assert ids(first) + ids(second) == cases[::-1]
    assert second["next"] is None


def test_cases_are_found_by_their_exact_external_id(api):
    ours = api.submit("Ours", external_id="a&b 7", **SURE)
    twin = api.submit("Ours", slug="another", external_id="a&b 7", **SURE)
    api.submit("Not ours", external_id="a&b 7 ", **SURE)

    first = api.get("cases", external_id="a&b 7", limit=1).json()

    assert first["results"] == [twin]
    assert api.client.get(first["next"]).json() == {"results": [ours], "next": None}
    assert api.get("cases", external_id="a&b 7", question="queue").json()["results"] == [ours]


def test_a_limited_key_lists_only_its_own(api):
    ours, theirs = api.submit("Ours", **SURE), api.submit("Theirs", slug="another", **SURE)
    limited = Api(create_key(name="limited", questions=["queue"]))

    assert [each["slug"] for each in limited.get("questions").json()["results"]] == ["queue"]
    assert ids(limited.get("cases").json()) == [ours["id"]]
    assert limited.get("cases", question="another").status_code == 403
    assert limited.get("questions/another").status_code == 403
    assert limited.get("cases", after=theirs["id"]).status_code == 404


@pytest.mark.parametrize(
    ("query", "status"),
    [
        ({"external_id": ""}, 400),
        ({"external_id": "a\0"}, 400),
        ({"limit": 1001}, 400),
        ({"after": "7"}, 400),
        ({"after": uuid.UUID(int=0)}, 404),
        ({"question": "unknown"}, 404),
    ],
)
def test_a_bad_query_is_refused_by_name(api, query, status):
    response = api.get("cases", **query)

    assert response.status_code == status
    assert next(iter(query)) in response.json()["error"]["message"]


def test_a_longer_page_takes_no_more_queries(api):
    for number in range(6):
        api.submit(f"Ticket {number}", **SURE)

    def queries(limit):
        with CaptureQueriesContext(connection) as captured:
            assert len(api.get("cases", limit=limit).json()["results"]) == limit
        return len(captured)

    assert queries(6) == queries(1)


def test_a_body_may_be_compressed(api):
    body = gzip.compress(b'{"state": "Packed", "probabilities": {"sales": 1}}')

    response = api.post("questions/queue/cases", body, headers={"Content-Encoding": "gzip"})

    assert response.json()["decision"]["label"] == "sales"
