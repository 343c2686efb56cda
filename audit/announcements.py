"""Telling webhooks of moves between OK and inconclusive. The loop announces breaks itself."""

from datetime import timedelta

from django.utils import timezone

from audit.agreement import current_agreement
from audit.models import Announcement
from jevsite.db import writing
from routing.loop import announce_status
from routing.models import Change, Loop
from routing.selectors import locked_loop
from routing.stats.agreement import Status

# A bound that hovers about its target crosses it again and again. So once an audit period has
# reached OK, a new status is announced only after it has held this long.
STEADY = timedelta(hours=1)
REASONS = {
    Status.OK: "The sample shows that agreement meets its target.",
    Status.INCONCLUSIVE: "The sample no longer shows that agreement meets its target.",
}


def announce_changes() -> None:
    heard = Announcement.objects.in_bulk()
    for loop in Loop.objects.filter(question__provisional=False, broken_at=None):
        status, last = current_agreement(loop).status, heard.get(loop.pk)
        if last is None and status != Status.OK:
            continue
        if (
            last is None
            or last.differs_since
            or (last.status, last.audit_from) != (status, loop.audit_from)
        ):
            _weigh(loop, status)


@writing()
def _weigh(measured: Loop, status: Status) -> None:
    loop, now = locked_loop(measured.pk), timezone.now()
    if loop.audit_from != measured.audit_from:
        return
    last = Announcement.objects.filter(pk=loop.pk).first()
    if last and last.audit_from != loop.audit_from:
        _forget(loop, last)
        last = None
    if last is None:
        if status == Status.OK:
            _announce(loop, status)
    elif status != last.status and now - (last.differs_since or now) >= STEADY:
        _announce(loop, status)
    else:
        last.differs_since = None if status == last.status else last.differs_since or now
        last.save()


def _forget(loop: Loop, last: Announcement) -> None:
    """End an audit period. The loop announces a break and its end, but not a suspension."""
    breaks = Change.objects.filter(question_id=loop.pk, kind=Change.Kind.BREAK)
    if last.status == Status.OK and not breaks.filter(created_at__gt=last.made_at).exists():
        announce_status(loop, Status.INCONCLUSIVE, "The audit has started afresh.")
    last.delete()


def _announce(loop: Loop, status: Status) -> None:
    announce_status(loop, status, REASONS[status])
    Announcement(pk=loop.pk, status=status, audit_from=loop.audit_from).save()
