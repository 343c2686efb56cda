"""One trainer for a question at a time, on whichever host."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from django.db import connection
from django.db.models import Q, QuerySet
from django.utils import timezone

from jevsite.db import writing
from routing.models import Loop

# Short, and renewed while the work lasts, so that a killed trainer is soon replaced.
LEASE = timedelta(seconds=30)


def due_loops() -> QuerySet[Loop]:
    """Return the loops with news, and those whose trainer died."""
    now = timezone.now()
    due = Q(due_at__lte=now, leased_until=None) | Q(leased_until__lte=now)
    return Loop.objects.filter(due, question__provisional=False)


@contextmanager
def trainer_lease(question_id: int) -> Iterator[Loop | None]:
    """Yield the loop, or None if another trainer has it.

    After an error the lease is left to run out, which brings a retry, though not at once.
    """
    loop, now = Loop.objects.filter(pk=question_id), timezone.now()
    with writing(flush=False):
        free = loop.filter(Q(leased_until=None) | Q(leased_until__lte=now))
        claimed = free.update(leased_until=now + LEASE, due_at=None)
    if not claimed:
        yield None
        return
    done = threading.Event()
    renewer = threading.Thread(target=_renew, args=(loop, done), daemon=True)
    renewer.start()
    try:
        yield loop.get()
    finally:
        done.set()
        renewer.join()
    with writing(flush=False):
        loop.update(leased_until=None)


def _renew(loop: QuerySet[Loop], done: threading.Event) -> None:
    while not done.wait(LEASE.total_seconds() / 3):
        loop.update(leased_until=timezone.now() + LEASE)
        connection.close()
