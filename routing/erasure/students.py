"""Replacing stale students: those that may have learned from text that has since been erased.

A student's landmarks and n-gram weights derive from its training text, and cannot unlearn it.
"""

from datetime import timedelta

from django.utils import timezone

from jevsite.db import writing
from routing.changes import log_change
from routing.models import Change, Loop, Student
from routing.selectors import locked_loop

# Under a retention rule text is erased every hour, which is too often to fit again.
REFIT_EVERY = timedelta(days=1)
# A successor needs fresh sampled cases, which a quiet question is slow to gather.
GRACE = timedelta(days=28)


def replace_stale_students() -> None:
    stale = Student.objects.exclude(stale_since=None).order_by()
    for question_id in set(stale.values_list("question_id", flat=True)):
        with writing():
            loop = locked_loop(question_id)
            # A trainer at work may be scoring any of them.
            if not loop.leased_until:
                _replace(loop)


def _replace(loop: Loop) -> None:
    now = timezone.now()
    students = Student.objects.filter(question_id=loop.pk).defer("artifact")
    if (newest := students.last()) is None:
        return
    stale = students.exclude(stale_since=None)
    overdue = set(stale.filter(stale_since__lt=now - GRACE).values_list("pk", flat=True))
    certified = {each.student_id for each in (loop.serving, loop.shadow) if each}
    # One that is withdrawn below goes on the next pass, when no request can still be loading it.
    kept = {*certified, loop.pinned_id, *({newest.pk} - overdue)}
    stale.exclude(pk__in=[pk for pk in kept if pk]).delete()
    _withdraw(loop, overdue)
    if newest.stale_since and newest.created_at < now - REFIT_EVERY and not loop.pinned_id:
        loop.labels_at_fit, loop.due_at = 0, now
    loop.save()


def _withdraw(loop: Loop, overdue: set[int]) -> None:
    if loop.pinned_id in overdue:
        loop.pinned, loop.sample_at_certification = None, 0
    if loop.shadow and loop.shadow.student_id in overdue:
        loop.shadow = None
    if loop.serving and loop.serving.student_id in overdue:
        loop.waiting_for = (
            f"Student {loop.serving.student_version} was withdrawn: it may have learned from text "
            f"that was erased {GRACE.days} days ago."
        )
        loop.serving, loop.due_at = None, timezone.now()
        log_change(Change.Kind.DATA, loop.waiting_for, question_id=loop.pk)
