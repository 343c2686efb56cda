"""One step of a question's loop: whatever its new labels call for."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from django.conf import settings
from django.utils import timezone

from jevsite.db import writing
from routing.learning.calibrating import recalibrate_if_due
from routing.learning.certifying import clear_break, judge_shadow, nominate, student_of
from routing.learning.embeddings import read_cases
from routing.learning.lease import trainer_lease
from routing.learning.sample import judge_reuse, reserved_cases, sample_cases, score_sample
from routing.learning.shortcuts import too_risky
from routing.learning.students import fit_student, forget_old_students, usable_students
from routing.learning.worths import current_worths
from routing.models import Case, Loop, Student
from routing.routes import route_of
from routing.selectors import locked_loop
from routing.stats import schedule
from routing.stats.certificate import smallest_sample
from routing.student.encoder import Encoder, EncoderUnavailable, load_encoder

ENCODER_RETRY = timedelta(minutes=5)
AHEAD = 200
NOTHING_TRAINS = (
    "No label may train a student: every input is also in the sample, or the teachers' "
    "training_permitted is false."
)


class _Overtaken(Exception):
    """The loop restarted while the trainer was working, so what it has is out of date."""


def advance(*, question_id: int) -> None:
    """Safe to run at any time; a second trainer finds the lease taken and leaves."""
    with trainer_lease(question_id) as loop:
        if loop is None:
            return
        try:
            _Step(loop).take()
        except _Overtaken:
            return
        recalibrate_if_due(question_id=question_id)


class _Step:
    def __init__(self, loop: Loop) -> None:
        self.loop = loop

    @property
    def budget(self) -> float:
        return route_of(self.loop).policy.sampling_budget

    @contextmanager
    def _locked(self) -> Iterator[Loop]:
        """Change the loop briefly. Fitting and scoring happen between these."""
        with writing():
            loop = locked_loop(self.loop.pk)
            if loop.period_from != self.loop.period_from:
                raise _Overtaken
            yield loop
            loop.save()
            self.loop = loop

    def take(self) -> None:
        encoder = self._encoder()
        if encoder:
            self._score_incumbents(encoder)
        with self._locked() as loop:
            judge_shadow(loop)
            self._set_rate(loop)
        # Under `max_error` a new policy or student automates nothing until this, and a fit is slow.
        recalibrate_if_due(question_id=self.loop.pk)
        self.loop = Loop.objects.get(pk=self.loop.pk)
        if not self.loop.shadow_id:
            self._next_candidate(encoder)

    def _encoder(self) -> Encoder | None:
        if route_of(self.loop).caller:
            self._wait_for("The caller's own model answers this question, so it has no student.")
            return None
        try:
            return load_encoder(settings.ENCODER)
        except EncoderUnavailable as error:
            with self._locked() as loop:
                # Certificates cannot be kept honest without scoring new cases.
                loop.serving = loop.shadow = None
                loop.waiting_for, loop.sample_at_certification = str(error), 0
                loop.due_at = timezone.now() + ENCODER_RETRY
            return None

    def _score_incumbents(self, encoder: Encoder) -> None:
        incumbents = [student_of(self.loop.serving), student_of(self.loop.shadow)]
        if any(student and student.encoder != encoder.identity for student in incumbents):
            with self._locked() as loop:
                loop.serving = loop.shadow = loop.pinned = None
                loop.labels_at_fit = 0
                loop.waiting_for = "The encoder changed, so a new student is needed."
            return
        for student in filter(None, incumbents):
            score_sample(self.loop, student, encoder)

    def _set_rate(self, loop: Loop) -> None:
        # Pending cases count, or slow teachers or people would keep the rate high.
        sample, serving = reserved_cases(loop).count(), loop.serving_id is not None
        loop.base_rate = schedule.base_rate(sample=sample, serving=serving, budget=self.budget)
        loop.lowest_rate = min(loop.lowest_rate, loop.base_rate)

    def _next_candidate(self, encoder: Encoder | None) -> None:
        loop, sample = self.loop, sample_cases(self.loop).count()
        refit = encoder is not None and self._refit_due(encoder, sample)
        if not refit and not schedule.recertification_due(
            sample=sample, sample_at_last=loop.sample_at_certification, budget=self.budget
        ):
            if encoder and not loop.serving_id and not loop.labels_at_fit:
                self._wait_for(self._first_needs(sample))
                self._encode_ahead(encoder)
            return
        labels = self._release(sample)
        if encoder and refit:
            self._refit(encoder, labels)
        if encoder or route_of(self.loop).caller:
            self._nominate(encoder)

    def _refit_due(self, encoder: Encoder, sample: int) -> bool:
        loop = self.loop
        newest = None if loop.pinned_id else self._contender(encoder)
        outdated = newest and too_risky(loop, newest.shortcut_precision)
        return schedule.refit_due(
            labels=loop.labels - sample,
            labels_at_fit=0 if outdated else loop.labels_at_fit,
            sample=sample,
            budget=self.budget,
        )

    def _refit(self, encoder: Encoder, labels: int) -> None:
        if not self.loop.pinned_id and not fit_student(self.loop, encoder):
            self._wait_for(NOTHING_TRAINS)
        with self._locked() as loop:
            loop.labels_at_fit, loop.sample_at_certification = labels, 0

    def _release(self, sample: int) -> int:
        """Let the oldest sampled cases go to training, take stock, and count what may train."""
        released = schedule.cases_to_release(sample=sample, budget=self.budget)
        worths, stamp = current_worths(self.loop), self.loop.stamp
        with self._locked() as loop:
            if released:
                ids = sample_cases(loop).values_list("pk", flat=True)
                loop.sample_from = ids[released - 1] + 1
            if loop.stamp == stamp:
                loop.worths = worths
            judge_reuse(loop)
            if loop.reuse and loop.repeats_common:
                clear_break(loop)
        return loop.labels - sample + released

    def _nominate(self, encoder: Encoder | None) -> None:
        student = encoder and self._contender(encoder)
        if encoder and student:
            for each in filter(None, [student, student_of(self.loop.serving)]):
                score_sample(self.loop, each, encoder)
        with self._locked() as loop:
            loop.sample_at_certification = sample_cases(loop).count()
            if student and loop.pinned_id in (None, student.pk):
                nominate(loop, student)
            forget_old_students(loop)

    def _contender(self, encoder: Encoder) -> Student | None:
        """Return the pinned student, or else the newest, unless it predates the last break."""
        loop, usable = self.loop, usable_students(self.loop, encoder)
        if loop.pinned_id:
            return next((each for each in usable if each.pk == loop.pinned_id), None)
        current = (each for each in usable if each.labels_from == loop.labels_from)
        return next(current, None) if loop.labels_at_fit else None

    def _encode_ahead(self, encoder: Encoder) -> None:
        """Use the wait for labels, so that the first fit finds its cases already encoded."""
        newest = Case.objects.filter(question_id=self.loop.pk).order_by("-pk")[:AHEAD]
        for _ in read_cases(list(newest.values_list("pk", flat=True)), encoder):
            pass

    def _first_needs(self, sample: int) -> str:
        return (
            f"Collecting labels: {self.loop.labels} so far, {sample} of them sampled. "
            f"A certificate needs at least {smallest_sample(self.budget)} sampled cases, "
            "and the student needs others to learn from."
        )

    def _wait_for(self, reason: str) -> None:
        if reason != self.loop.waiting_for:
            with self._locked() as loop:
                loop.waiting_for = reason
