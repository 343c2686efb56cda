"""Callers waiting for a teacher. Each holds a thread, but no database connection."""

import logging
import threading
import time
from collections.abc import Iterable, Sequence, Sized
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

_BRIEF = "SELECT id, status, label, source FROM routing_case"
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
    _refresh(pending)


def wake(case_ids: Iterable[int]) -> None:
    moved = set(case_ids)
    with _lock:
        for event, case_id in _waiters.items():
            if case_id in moved:
                event.set()


def _refresh(cases: Sequence[Case]) -> None:
    ids = [case.pk for case in cases]
    briefs = {pk: brief for pk, *brief in execute(f"{_BRIEF} WHERE id IN ({_marks(ids)})", *ids)}
    decisions = select(Decision, f"case_id IN ({_marks(ids)}) ORDER BY number", *ids)
    latest = {decision.case_id: decision for decision in decisions}
    for case in cases:
        if case.pk in briefs:
            case.status, case.label, case.source = briefs[case.pk]
        case.decision = latest.get(case.pk) if case.status == Case.Status.DECIDED else None


def _marks(ids: Sized) -> str:
    return ", ".join(["%s"] * len(ids))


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
            moved = f"SELECT id FROM routing_case WHERE id IN ({_marks(awaited)}) AND status != %s"
            wake(pk for (pk,) in execute(moved, *awaited, Case.Status.WITH_TEACHER.value))
        except DatabaseError as error:
            logger.warning("Waiting callers cannot be checked on: %s", error)
        finally:
            release_connection()
