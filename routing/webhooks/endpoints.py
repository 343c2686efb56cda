"""What an admin does with endpoints and their deliveries."""

import base64
import secrets
import socket
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta

from django.db.models import Count, OuterRef, QuerySet, Subquery
from django.utils import timezone

from jevsite.db import release_connection, writing
from jevsite.errors import Conflict, Refused
from routing.changes import Author, log_change
from routing.deleting import delete_slowly
from routing.models import Change
from routing.selectors import question_named
from routing.webhooks.addresses import checked_hosts, parse_url
from routing.webhooks.feed import locked_feed
from routing.webhooks.models import Delivery, Endpoint, retry_deadline
from routing.webhooks.sending import Attempt, Sender

# Each can keep one job thread waiting, so this leaves most threads free whatever receivers do.
MOST_ENDPOINTS = 20
SECRET_OVERLAP = timedelta(days=1)
RESENT_AT_ONCE = 5000


def endpoints_with_backlog() -> QuerySet[Endpoint]:
    """Return the endpoints, with their counts of `pending` and `failed` deliveries or None."""

    def count(status: str) -> Subquery:
        rows = Delivery.objects.filter(endpoint=OuterRef("pk"), status=status)
        return Subquery(rows.values("endpoint").annotate(n=Count("pk")).values("n"))

    return Endpoint.objects.annotate(
        pending=count(Delivery.Status.PENDING), failed=count(Delivery.Status.FAILED)
    )


def add_endpoint(
    *, url: str, kinds: Sequence[str] = (), questions: Sequence[str] = (), by: Author
) -> Endpoint:
    _check(url, questions)
    with writing():
        locked_feed()
        if Endpoint.objects.count() >= MOST_ENDPOINTS:
            raise Conflict(f"A site has at most {MOST_ENDPOINTS} webhooks. Remove one first.")
        endpoint = Endpoint.objects.create(
            url=url, kinds=list(kinds), questions=list(questions), secret=_new_secret()
        )
        log_change(Change.Kind.WEBHOOK, f"Added {endpoint}.", by=by)
    return endpoint


def change_endpoint(
    *,
    endpoint: Endpoint,
    url: str,
    kinds: Sequence[str],
    questions: Sequence[str],
    enabled: bool,
    by: Author,
) -> None:
    """Pending deliveries are kept, and go to the new URL."""
    if enabled or url != endpoint.url:
        _check(url, questions)
    with writing():
        _resume(endpoint, url=url, kinds=list(kinds), questions=list(questions), enabled=enabled)
        endpoint.url = url
        state = "on" if enabled else "off"
        log_change(Change.Kind.WEBHOOK, f"Changed {endpoint}, which is {state}.", by=by)


@writing()
def rotate_secret(*, endpoint: Endpoint, by: Author) -> None:
    """Sign with a new secret, and for a while with the old one too."""
    endpoint.old_secret, endpoint.secret = endpoint.secret, _new_secret()
    endpoint.old_secret_until = timezone.now() + SECRET_OVERLAP
    endpoint.save(update_fields=["secret", "old_secret", "old_secret_until"])
    log_change(Change.Kind.WEBHOOK, f"Replaced the secret of {endpoint}.", by=by)


def remove_endpoint(*, endpoint: Endpoint, by: Author) -> None:
    with writing():
        Endpoint.objects.filter(pk=endpoint.pk).update(enabled=False)
    delete_slowly(endpoint.deliveries.all())
    with writing():
        locked_feed()
        log_change(Change.Kind.WEBHOOK, f"Removed {endpoint}.", by=by)
        endpoint.delete()


def resend(*, endpoint: Endpoint, delivery_id: int | None = None, by: Author) -> int:
    """Queue one delivery again, or else all that failed, with another day of retries."""
    if not endpoint.enabled:
        raise Conflict("The webhook is switched off. Switch it on first.")
    which = {"pk": delivery_id} if delivery_id is not None else {"status": Delivery.Status.FAILED}
    ids, count = endpoint.deliveries.filter(**which).values_list("pk", flat=True), 0
    while batch := list(ids[:RESENT_AT_ONCE]):
        with writing():
            _resume(endpoint)
            count += Delivery.objects.filter(pk__in=batch).update(
                status=Delivery.Status.PENDING, due_at=timezone.now(), expires_at=retry_deadline()
            )
        if delivery_id is not None:
            break
    if count:
        with writing():
            log_change(Change.Kind.WEBHOOK, f"Resent {count:,} to {endpoint}.", by=by)
    return count


def send_test(*, endpoint: Endpoint) -> Attempt:
    """Send a signed event of the type `test` now. Nothing is stored."""
    message_id, now = f"evt_{secrets.token_hex(16)}", timezone.now()
    payload = {"id": message_id, "type": "test", "timestamp": now.isoformat(), "data": {}}
    release_connection()
    return Sender(endpoint.url).send([payload], secrets=endpoint.secrets)[message_id]


def _check(url: str, questions: Sequence[str]) -> None:
    for slug in questions:
        question_named(slug)
    # A receiver may be set up later. Its name is checked again whenever something is sent.
    with suppress(socket.gaierror):
        checked_hosts(parse_url(url))


def _resume(endpoint: Endpoint, **fields: object) -> None:
    healthy = {"failures": 0, "trouble": "", "next_round_at": timezone.now()}
    if not Endpoint.objects.filter(pk=endpoint.pk).update(**healthy, **fields):
        raise Refused("The webhook has been removed.")


def _new_secret() -> str:
    return f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"
