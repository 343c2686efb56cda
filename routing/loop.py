"""What labels do to a question's loop as they come in: bursts, breaks and fresh starts.

A function that takes a loop needs it locked, and saves it.
"""

import uuid

import numpy as np
from django.utils import timezone
from numpy.typing import NDArray

from jevsite.background import nudge
from jevsite.db import writing
from jevsite.rows import select, update
from routing.changes import AUTOMATIC, Author, log_change
from routing.models import Answer, Case, Change, Event, Loop
from routing.routes import route_of
from routing.selectors import audited_cases, locked_loop, next_case_id
from routing.stats import schedule
from routing.stats.agreement import Status, is_broken, look_due

# A teacher may alternate between models during a roll-out; only one unseen this long is news.
MODEL_MEMORY = 50
# A look holds the lock, so it reads only this many audited cases. A job reads them all.
LOOKED_AT = 2000
WHOLE_PERIOD_EVERY = 100


def note_labels(loop: Loop, *, count: int = 1) -> None:
    """Tell the trainer that there is more to learn from."""
    loop.labels += count
    loop.due_at = loop.due_at or timezone.now()
    update(loop, "labels", "due_at", "burst_left", "surprise", "audited")


def note_reference(loop: Loop, case: Case) -> None:
    """Take account of a case whose reference has just been saved."""
    current = bool(case.reference) and case.pk >= loop.audit_from
    audited = current and case.sampled and case.audited
    if current and case.sampled:
        loop.burst_left = schedule.next_burst(burst_left=loop.burst_left, lost=case.is_loss)
    if current and case.student_version:
        _note_surprise(loop, case)
    loop.audited += audited
    note_labels(loop, count=int(case.pk >= loop.labels_from))
    if audited and look_due(audited=loop.audited, burst_left=loop.burst_left):
        _look(loop)
    if audited and loop.audited % WHOLE_PERIOD_EVERY == 0:
        nudge("routing.tasks.audit_period", loop.pk)


def audit_whole_period(*, question_id: int) -> None:
    """Test all cases since the last break, which takes too long to do under the lock."""
    seen = Loop.objects.get(pk=question_id)
    if is_broken(*_audit_trail(seen), target=1 - route_of(seen).policy.budget):
        with writing():
            if (loop := locked_loop(question_id)).audit_from == seen.audit_from:
                _break(loop)


def restart_audit(loop: Loop) -> None:
    """Answers served under a looser promise must not break a stricter one."""
    loop.audit_from, loop.lowest_rate, loop.burst_left = next_case_id(loop), loop.base_rate, 0
    loop.save()


def note_model(loop: Loop, answer: Answer) -> None:
    """Suspend the student if this unsaved answer comes from a model new to the question."""
    teacher = str(answer.teacher)
    last = loop.teacher_models.get(teacher)
    if not answer.model or answer.model == last:
        return
    loop.teacher_models[teacher] = answer.model
    loop.save(update_fields=["teacher_models"])
    answers = Answer.objects.filter(teacher=answer.teacher, case__question_id=loop.pk)
    recent = answers.order_by("-pk").values_list("model", flat=True)[:MODEL_MEMORY]
    if last and answer.model not in recent:
        suspend(loop, f"The teacher {teacher} now reports {answer.model}, not {last}.")


def suspend(loop: Loop, reason: str, *, by: Author = AUTOMATIC) -> None:
    """Stop local answers until a fresh sample clears a student. The old sample goes to training."""
    if loop.serving_id:
        summary = f"{reason} The student is suspended until a fresh sample clears it."
        log_change(Change.Kind.SUSPENSION, summary, by=by, question_id=loop.pk)
    _start_period(loop, reason)


def restamp(loop: Loop) -> Loop:
    """Make every process load the question's configuration again."""
    loop.stamp = uuid.uuid4()
    loop.save()
    return loop


def announce_status(loop: Loop, status: Status, reason: str) -> None:
    data = {"status": status.value, "reason": reason}
    Event.objects.create(kind=Event.Kind.STATUS_CHANGED, question_id=loop.pk, data=data)


def _note_surprise(loop: Loop, case: Case) -> None:
    for student in select(Answer, "case_id = %s AND teacher_id IS NULL", case.pk):
        loop.surprise = schedule.next_surprise(
            surprise=loop.surprise,
            chance=(student.probabilities or {}).get(case.reference, 0),
            options=len(route_of(loop).labels),
        )
    if loop.surprise > schedule.ALARM:
        loop.surprise, loop.burst_left = 0, schedule.BURST_LENGTH


def _look(loop: Loop) -> None:
    lost, inputs = _audit_trail(loop, newest=LOOKED_AT)
    target = 1 - route_of(loop).policy.budget
    if is_broken(lost, inputs, target=target):
        _break(loop)
    elif is_broken(lost, np.arange(len(lost)), target=target):
        # One input, repeated, cannot break a student, but the certificate counts its repeats.
        loop.sample_at_certification = 0
        loop.save()


def _audit_trail(loop: Loop, *, newest: int | None = None) -> tuple[NDArray[np.bool_], NDArray]:
    """Return whether each audited case was a loss, and its input, oldest first."""
    rows = audited_cases(loop).order_by("-pk").values_list("digest", "local_label", "reference")
    inputs, local, reference = np.array(list(rows[:newest]), dtype=object).reshape(-1, 3)[::-1].T
    return (local != "") & (local != reference), inputs


def _break(loop: Loop) -> None:
    reason = "Agreement fell below its target, so the student is out of service."
    loop.broken_at = timezone.now()
    loop.labels_from = next_case_id(loop)
    loop.labels = loop.labels_at_fit = 0
    loop.pinned = None
    _start_period(loop, reason)
    log_change(Change.Kind.BREAK, reason, question_id=loop.pk)
    announce_status(loop, Status.BROKEN, reason)


def _start_period(loop: Loop, reason: str) -> None:
    loop.serving = loop.shadow = None
    loop.reuse = False
    loop.period_from = loop.audit_from = loop.sample_from = next_case_id(loop)
    loop.base_rate = loop.lowest_rate = schedule.COLD_RATE
    loop.surprise = loop.burst_left = loop.sample_at_certification = 0
    loop.waiting_for = reason
    loop.due_at = timezone.now()
    loop.save()
