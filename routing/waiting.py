"""Callers waiting for a teacher. Each holds a thread, but no database connection."""

import logging
import threading
import time
from collections.abc import Iterable, Sequence
from datetime import timedelta

from django.db import DatabaseError

from jevsite.background import stopping
from jevsite.db import release_connection
from jevsite.rows import execute, select
from routing.models import Case, Decision

logger = logging.getLogger(__name__)

# Past this many, callers get their reply at once, which leaves threads for local answers.
MOST_WAITERS = 400
POLL = timedelta(milliseconds=30)

_BRIEF = "SELECT status, label, source FROM routing_case WHERE id = %s"
_LATEST = "case_id = %s ORDER BY number DESC LIMIT 1"
_places = threading.BoundedSemaphore(MOST_WAITERS)
_lock = threading.Lock()
_waiters: dict[threading.Event, int] = {}
_poller: threading.Thread | None = None


def wait_for_teachers(cases: Sequence[Case], *, timeout: timedelta) -> None:
    """Return once no case is with a teacher, or the time is up, with the cases refreshed."""
    pending = [case for case in cases if case.status == Case.Status.WITH_TEACHER]
    if not (pending and timeout and _places.acquire(blocking=False)):
        return
    release_connection()
    deadline = time.monotonic() + timeout.total_seconds()
    try:
        for case in pending:
            _wait(case.pk, seconds=deadline - time.monotonic())
    finally:
        _places.release()
    for case in pending:
        for brief in execute(_BRIEF, case.pk):
            case.status, case.label, case.source = brief
        latest = select(Decision, _LATEST, case.pk) if case.status == Case.Status.DECIDED else []
        case.decision = next(iter(latest), None)


def wake(case_ids: Iterable[int]) -> None:
    moved = set(case_ids)
    with _lock:
        for event, case_id in _waiters.items():
            if case_id in moved:
                event.set()


def _wait(case_id: int, *, seconds: float) -> None:
    global _poller
    event = threading.Event()
    with _lock:
        _waiters[event] = case_id
        if _poller is None:
            _poller = threading.Thread(target=_poll, daemon=True)
            _poller.start()
    event.wait(seconds)
    with _lock:
        del _waiters[event]


def _poll() -> None:
    """Watch for cases that another process moves on: one query for all waiters, and no Redis."""
    while True:
        time.sleep(POLL.total_seconds())
        with _lock:
            awaited = list(_waiters.values())
        if stopping.is_set():
            wake(awaited)
            continue
        if not awaited:
            continue
        try:
            marks = ", ".join(["%s"] * len(awaited))
            moved = f"SELECT id FROM routing_case WHERE id IN ({marks}) AND status != %s"
            wake(pk for (pk,) in execute(moved, *awaited, Case.Status.WITH_TEACHER.value))
        except DatabaseError as error:
            logger.warning("Waiting callers cannot be checked on: %s", error)
        finally:
            release_connection()
