"""Sending what is due. An endpoint has one worker at a time, so a dead one ties up one thread."""

import time
from collections import defaultdict
from datetime import datetime, timedelta
from http import HTTPStatus

from django.db.models import F, QuerySet
from django.utils import timezone

from jevsite.background import nudge, stopping
from jevsite.db import release_connection, writing
from routing.changes import log_change
from routing.models import Change
from routing.webhooks.models import RETRY_FOR, Delivery, Endpoint
from routing.webhooks.payloads import RELATED_TO_DELIVERY, payloads_of
from routing.webhooks.sending import LAST_START, TIMEOUT, Attempt, Sender

Status = Delivery.Status

ROUND = 200
LEASE = LAST_START + TIMEOUT + timedelta(seconds=8)
# A worker then starts afresh, which also looks the receiver's name up again.
SHIFT = timedelta(seconds=30)
FIRST_RETRY = timedelta(seconds=1)
LONGEST_RETRY = timedelta(minutes=10)
LONGEST_PAUSE = timedelta(seconds=30)
EXPIRED_AT_ONCE = 2000


def sweep_deliveries() -> None:
    for endpoint in _ready_endpoints():
        if _due(endpoint).exists():
            nudge("routing.webhooks.tasks.deliver", endpoint.pk)


def deliver(*, endpoint_id: int) -> None:
    """Send rounds of an endpoint's due deliveries until none is left or it needs a pause."""
    if not (endpoint := _claim(endpoint_id)):
        return
    end, url = time.monotonic() + SHIFT.total_seconds(), endpoint.url
    sender = Sender(url)
    while _send_round(endpoint, sender) and time.monotonic() < end and not stopping.is_set():
        if not (endpoint := _claim(endpoint_id, url=url)):
            return


def _ready_endpoints() -> QuerySet[Endpoint]:
    now = timezone.now()
    return Endpoint.objects.filter(enabled=True, next_round_at__lte=now, leased_until__lte=now)


def _due(endpoint: Endpoint) -> QuerySet[Delivery]:
    return endpoint.deliveries.filter(status=Status.PENDING, due_at__lte=timezone.now())


@writing(flush=False)
def _claim(endpoint_id: int, **unchanged: str) -> Endpoint | None:
    """Lease the endpoint for one round."""
    ready = _ready_endpoints().filter(pk=endpoint_id, **unchanged)
    if ready.update(leased_until=timezone.now() + LEASE):
        return Endpoint.objects.get(pk=endpoint_id)
    return None


def _send_round(endpoint: Endpoint, sender: Sender) -> bool:
    """Return whether anything was delivered."""
    deliveries = _next_round(endpoint)
    payloads = payloads_of([delivery.event for delivery in deliveries])
    release_connection()
    by_id = sender.send(payloads, secrets=endpoint.secrets) if payloads else {}
    attempts = {
        delivery: by_id[payload["id"]]
        for delivery, payload in zip(deliveries, payloads, strict=True)
        if payload["id"] in by_id
    }
    # Losing this record in a power cut only sends the events again, under the same ids.
    with writing(flush=False):
        ours = Endpoint.objects.filter(pk=endpoint.pk, leased_until=endpoint.leased_until)
        if current := ours.select_for_update(no_key=True).first():
            _record(attempts)
            if attempts and current.url == endpoint.url:
                _note_health(current, list(attempts.values()))
            current.leased_until = timezone.now()
            current.save()
    delivered = any(attempt.delivered for attempt in attempts.values())
    if attempts and not delivered:
        _expire_backlog(endpoint)
    return delivered


def _next_round(endpoint: Endpoint) -> list[Delivery]:
    # A failing receiver gets one probe: the least tried, so that an event which it always
    # rejects cannot pass for an outage.
    order, size = (("attempts", "pk"), 1) if endpoint.failures else (("due_at", "pk"), ROUND)
    ids = list(_due(endpoint).order_by(*order).values_list("pk", flat=True)[:size])
    chosen = Delivery.objects.filter(pk__in=ids).order_by("pk")
    return list(chosen.select_related(*RELATED_TO_DELIVERY))


def _record(attempts: dict[Delivery, Attempt]) -> None:
    now = timezone.now()
    alike: defaultdict[tuple[str, str, datetime], list[int]] = defaultdict(list)
    for delivery, attempt in attempts.items():
        status, due_at = Status.DELIVERED if attempt.delivered else Status.FAILED, now
        if not attempt.delivered and now < delivery.expires_at:
            status, due_at = Status.PENDING, now + _backoff(delivery.attempts, LONGEST_RETRY)
        alike[status, attempt.result, due_at].append(delivery.pk)
    for (outcome, result, due_at), ids in alike.items():
        Delivery.objects.filter(pk__in=ids).update(
            status=outcome,
            result=result,
            due_at=due_at,
            attempts=F("attempts") + 1,
            attempted_at=now,
        )


def _note_health(endpoint: Endpoint, attempts: list[Attempt]) -> None:
    pauses = [attempt.retry_after for attempt in attempts if attempt.retry_after]
    if any(attempt.delivered for attempt in attempts):
        endpoint.failures, endpoint.trouble = 0, ""
    else:
        pauses.append(_backoff(endpoint.failures, LONGEST_PAUSE))
        endpoint.failures, endpoint.trouble = endpoint.failures + 1, attempts[0].result
    endpoint.next_round_at = timezone.now() + max(pauses, default=timedelta(0))
    if all(attempt.status == HTTPStatus.GONE for attempt in attempts):
        endpoint.enabled = False
        log_change(Change.Kind.WEBHOOK, f"Switched {endpoint} off: it answered 410 Gone.")


def _expire_backlog(endpoint: Endpoint) -> None:
    """Give up on what has waited a day behind the probes of a failing receiver."""
    overdue = _due(endpoint).filter(due_at__lte=timezone.now() - RETRY_FOR)
    while endpoint.failures and (ids := [*overdue.values_list("pk", flat=True)[:EXPIRED_AT_ONCE]]):
        with writing(flush=False):
            Delivery.objects.filter(pk__in=ids, status=Status.PENDING).update(
                status=Status.FAILED, result="Given up after a day while the receiver was failing."
            )


def _backoff(earlier_failures: int, longest: timedelta) -> timedelta:
    return min(FIRST_RETRY * 2 ** min(earlier_failures, 16), longest)
