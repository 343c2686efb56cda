"""Putting events in order, handing them to endpoints and readers, and pruning the old."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta
from itertools import takewhile

from django.conf import settings
from django.db.models import Exists, F, OuterRef
from django.utils import timezone

from jevsite.background import stopping
from jevsite.db import writing
from jevsite.errors import Refused
from routing.models import Event
from routing.webhooks.models import Delivery, Endpoint, Feed
from routing.webhooks.payloads import RELATED

BATCH = 500
# A reader of one quiet question is given an empty page rather than a scan of all the others.
MOST_SCANNED = 100_000


class CursorExpired(Refused):
    code = "cursor_expired"
    status = 410


@dataclass(frozen=True)
class Page:
    events: list[Event]
    cursor: int
    has_more: bool


def publish_events() -> None:
    """Give new events their positions, and a delivery for each endpoint that wants them."""
    while Event.objects.filter(position=None).exists() and not stopping.is_set():
        if _publish_batch() < BATCH:
            return


# Flushed: a position that a reader has seen must never be given again.
@writing()
def _publish_batch() -> int:
    feed = locked_feed()
    # Naming the position in the order keeps the planner on its index.
    new = Event.objects.filter(position=None).order_by("position", "pk")
    if not (events := list(new.values_list("pk", "kind", "question__slug")[:BATCH])):
        return 0
    ids = [pk for pk, _, _ in events]
    # One shift for the whole batch makes it one statement. Positions may therefore have gaps.
    shift = feed.last + 1 - ids[0]
    Event.objects.filter(pk__in=ids).update(position=F("pk") + shift)
    feed.last = ids[-1] + shift
    feed.save()
    Delivery.objects.bulk_create(
        Delivery(endpoint_id=endpoint.pk, event_id=pk)
        for endpoint in Endpoint.objects.filter(enabled=True)
        for pk, kind, slug in events
        if endpoint.wants(kind, slug)
    )
    return len(events)


def locked_feed() -> Feed:
    return Feed.objects.select_for_update().get_or_create(pk=1)[0]


def read_feed(*, after: int, limit: int, questions: Collection[str] = ()) -> Page:
    """Return the events after a cursor, or from the oldest if 0; with `questions`, only theirs."""
    feed = Feed.objects.first() or Feed()
    start = after or feed.pruned
    if start > feed.last:
        raise Refused("after is past the newest event, so it is not a cursor of this site.")
    end = min(feed.last, start + MOST_SCANNED)
    span = Event.objects.filter(position__gt=start, position__lte=end).order_by("position")
    if questions:
        span = span.filter(question__slug__in=questions)
    events = list(span.select_related(*RELATED)[:limit])
    # Checked last, since pruning may have overtaken the reading.
    if after and Feed.objects.filter(pruned__gt=after).exists():
        raise CursorExpired(
            f"Events after this cursor are gone: they are kept {settings.EVENT_DAYS} days. "
            "Export what you missed, then leave after out to start from the oldest."
        )
    if len(events) == limit:
        end = events[-1].position or end
    return Page(events, cursor=end, has_more=end < feed.last)


def prune_events() -> None:
    """Delete old events with their deliveries, oldest first, up to one that is still owed."""
    cutoff = timezone.now() - timedelta(days=settings.EVENT_DAYS)
    owed = Delivery.objects.filter(
        event=OuterRef("pk"), status=Delivery.Status.PENDING, endpoint__enabled=True
    )
    oldest = Event.objects.filter(position__gt=0).order_by("position").annotate(owed=Exists(owed))
    while not stopping.is_set():
        batch = oldest.only("position", "created_at")[:BATCH]
        old = list(takewhile(lambda event: event.created_at < cutoff and not event.owed, batch))
        if not old:
            return
        with writing(flush=False):
            feed = locked_feed()
            feed.pruned = max(feed.pruned, old[-1].position or 0)
            feed.save()
            Event.objects.filter(position__lte=feed.pruned).delete()
        stopping.wait(0.05)
