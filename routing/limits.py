"""Who may call a teacher now. Its limits are columns, so they hold across all workers."""

import uuid
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import F
from django.utils import timezone

from jevsite.db import writing
from jevsite.rows import execute, select, update
from routing.models import Ask, Teacher
from routing.teachers.base import TeacherUnavailable

LEASE_MARGIN = timedelta(seconds=15)
# A worker sleeps this long at most for its turn under a rate limit; the sweep finds later ones.
LONGEST_TURN = timedelta(seconds=1.5)
FIRST_RETRY = timedelta(seconds=0.5)
LONGEST_RETRY = timedelta(seconds=30)
LONGEST_HINT = timedelta(hours=1)
FAILURES_TO_PAUSE = 3
# The sample and bulk work leave the rest of a teacher's concurrency to live cases.
BACKGROUND_SHARE = 0.75

_DUE = "teacher_id = %s AND due_at <= %s AND (leased_until IS NULL OR leased_until <= %s)"


@dataclass(frozen=True)
class Claim:
    """The right to make one call, no sooner than `start`, for asks that share a state."""

    teacher: Teacher
    asks: list[Ask]
    lease: uuid.UUID
    start: datetime


def claim_asks(*, teacher_id: int) -> Claim | None:
    """Lease the most urgent due ask and its bundle, if the teacher's limits allow a call."""
    if not due_asks(teacher_id, limit=1):
        return None
    # A lease lost in a power cut only lets the ask be claimed sooner.
    with writing(flush=False):
        teacher = locked_teacher(teacher_id)
        now = timezone.now()
        start = max(now, teacher.next_call_at or now)
        if teacher.is_over_cap or (teacher.paused_until or now) > now or start > now + LONGEST_TURN:
            return None
        if not (asks := _next_asks(teacher)):
            return None
        lease = uuid.uuid4()
        until = start + timedelta(seconds=teacher.spec.timeout_seconds) + LEASE_MARGIN
        for ask in asks:
            ask.lease, ask.leased_until = lease, until
            update(ask, "lease", "leased_until")
        if rate := teacher.spec.requests_per_minute:
            teacher.next_call_at = start + timedelta(minutes=1 / rate)
            update(teacher, "next_call_at")
    return Claim(teacher, asks, lease, start)


def due_asks(teacher_id: int, *, limit: int) -> list[Ask]:
    now = timezone.now()
    return select(Ask, f"{_DUE} ORDER BY priority, due_at LIMIT %s", teacher_id, now, now, limit)


def calls_in_flight(teacher_id: int) -> int:
    sql = (
        "SELECT COUNT(DISTINCT lease) FROM routing_ask WHERE teacher_id = %s AND leased_until > %s"
    )
    return execute(sql, teacher_id, timezone.now())[0][0]


def _next_asks(teacher: Teacher) -> list[Ask]:
    # After a pause, one call at a time finds out whether the teacher is back.
    allowed = 1 if teacher.paused_until else teacher.spec.concurrency
    for first in due_asks(teacher.pk, limit=1):
        if calls_in_flight(teacher.pk) >= allowed * (BACKGROUND_SHARE if first.priority else 1):
            break
        if first.bundle is None:
            return [first]
        now = timezone.now()
        return select(Ask, f"{_DUE} AND bundle = %s", teacher.pk, now, now, first.bundle)
    return []


def locked_teacher(teacher_id: int) -> Teacher:
    return select(Teacher, "id = %s", teacher_id, lock=True)[0]


def note_success(*, teacher_id: int, cost: float) -> None:
    teacher = locked_teacher(teacher_id)
    now = teacher.answered_at = timezone.now()
    teacher.spent, teacher.spent_on = teacher.spent_today + cost, timezone.localdate()
    # A call that began before a pause does not lift it.
    if (teacher.paused_until or now) <= now:
        teacher.failures, teacher.trouble, teacher.paused_until = 0, "", None
    update(teacher, "answered_at", "spent", "spent_on", "failures", "trouble", "paused_until")


def note_failure(*, claim: Claim, trouble: TeacherUnavailable) -> None:
    """Put the asks back to be tried later, and pause a teacher that is in trouble."""
    with writing(flush=False):
        teacher, now = locked_teacher(claim.teacher.pk), timezone.now()
        told_to_stop = trouble.needs_admin or trouble.retry_after is not None
        if (teacher.paused_until or now) <= now:
            teacher.failures += 1
            teacher.trouble = str(trouble)
            if told_to_stop or teacher.failures >= FAILURES_TO_PAUSE:
                pause = trouble.retry_after or _backoff(teacher.failures - FAILURES_TO_PAUSE)
                teacher.paused_until = now + min(pause, LONGEST_HINT)
            teacher.save()
        asks = Ask.objects.filter(pk__in=[ask.pk for ask in claim.asks], lease=claim.lease)
        if teacher.answered_at and not told_to_stop:
            asks.filter(failed_at__lt=teacher.answered_at).update(strikes=F("strikes") + 1)
        asks.update(
            lease=None,
            leased_until=None,
            attempts=F("attempts") + 1,
            failed_at=now,
            due_at=now + _backoff(claim.asks[0].attempts),
        )


def _backoff(earlier_failures: int) -> timedelta:
    return min(FIRST_RETRY * 2 ** min(max(earlier_failures, 0), 16), LONGEST_RETRY)
