from datetime import timedelta

import pytest
from django.utils import timezone

from jevsite.accounts.keys import create_key
from routing.models import Event
from routing.webhooks import feed
from routing.webhooks.feed import prune_events, publish_events
from routing.webhooks.models import Delivery
from tests.cascade import Api, declare
from tests.webhooks.receiver import send_due


def alert(number, **fields):
    return Event.objects.create(kind=Event.Kind.ALERT, data={"number": number}, **fields)


def read_on(api, cursor=0, **query):
    publish_events()
    events, page = [], {"has_more": True, "cursor": cursor}
    while page["has_more"]:
        page = api.get("events", after=page["cursor"], **query).json()
        events += page["events"]
    return [event["data"].get("number") for event in events], page["cursor"]


def test_the_feed_shows_what_a_webhook_gets(endpoint, receiver, api):
    api.submit("One")
    send_due()
    assert api.get("events").json() == {"events": receiver.events, "cursor": 1, "has_more": False}


def test_paging_yields_every_event_once_in_order(api, monkeypatch):
    monkeypatch.setattr(feed, "BATCH", 4)
    assert read_on(api) == ([], 0)
    for number in range(11):
        alert(number)
    numbers, cursor = read_on(api, limit=3)
    assert numbers == list(range(11))
    assert read_on(api, cursor) == ([], cursor)


def test_an_event_that_commits_late_with_a_lower_id_is_not_skipped(api):
    alert(1, pk=9000)
    _, cursor = read_on(api)
    alert(2, pk=8000)
    alert(3, pk=9001)
    assert read_on(api, cursor)[0] == [2, 3]


def test_a_limited_key_sees_only_its_questions(db, monkeypatch):
    monkeypatch.setattr(feed, "MOST_SCANNED", 2)
    ours, other = declare(), declare("other", instructions="Which desk?")
    for number, question in enumerate([other, None, other, other, ours, other]):
        alert(number, question=question)
    assert read_on(Api(create_key(name="narrow", questions=["queue"])))[0] == [4]


@pytest.mark.parametrize("query", [{"after": "x"}, {"after": 10**30}, {"after": 1}, {"limit": 0}])
def test_a_bad_cursor_or_limit_is_refused(api, query):
    response = api.get("events", **query)
    assert response.status_code == 400
    assert next(iter(query)) in response.json()["error"]["message"]


def test_old_events_go_once_delivered_and_a_reader_who_missed_them_is_told(endpoint, api):
    long_ago = timezone.now() - timedelta(days=8)
    alert(0, created_at=long_ago)
    _, stale = read_on(api)
    alert(1, created_at=long_ago)
    _, current = read_on(api)
    alert(2)
    prune_events()
    assert Event.objects.count() == 3

    send_due()
    prune_events()
    assert Event.objects.count() == Delivery.objects.count() == 1
    assert read_on(api)[0] == read_on(api, current)[0] == [2]
    expired = api.get("events", after=stale)
    assert (expired.status_code, expired.json()["error"]["code"]) == (410, "cursor_expired")
