from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from django.db import connection
from django.db.models import F

from jevsite.accounts.keys import create_key, find_key
from jevsite.accounts.models import ApiKey
from routing.api.throttle import spend_request
from tests.cascade import Api


def statuses(api, calls):
    return [api.get("questions").status_code for _ in range(calls)]


def let_pass(time):
    ApiKey.objects.update(refilled_at=F("refilled_at") - time)


def test_a_key_past_its_limit_waits_alone(api):
    limited = Api(create_key(name="limited", requests_per_minute=2))

    assert statuses(limited, 2) == [200, 200]
    refused = limited.get("questions")

    assert (refused.status_code, refused.json()["error"]["code"]) == (429, "throttled")
    assert 20 < int(refused["Retry-After"]) <= 30
    assert limited.client.get("/v1/models").status_code == 429
    assert statuses(api, 3) == [200] * 3


def test_the_allowance_returns_evenly_and_never_exceeds_a_minutes(db):
    api = Api(create_key(name="limited", requests_per_minute=3))
    assert statuses(api, 5) == [200, 200, 200, 429, 429]

    let_pass(timedelta(seconds=20))
    assert statuses(api, 2) == [200, 429]

    let_pass(timedelta(days=1))
    assert statuses(api, 4) == [200, 200, 200, 429]


def test_a_key_with_no_limit_costs_no_query(api, django_assert_num_queries):
    key = find_key(api.key)

    with django_assert_num_queries(0):
        assert spend_request(key=key) is None


def test_servers_that_all_read_the_key_at_once_share_one_allowance(transactional_db):
    secret = create_key(name="limited", requests_per_minute=3)

    def spend(key):
        try:
            return spend_request(key=key)
        finally:
            connection.close()

    with ThreadPoolExecutor(8) as pool:
        delays = list(pool.map(spend, [find_key(secret) for _ in range(16)]))

    assert delays.count(None) == 3
