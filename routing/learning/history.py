"""Stored cases as arrays: what each tier said, what people said, and how each was chosen."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np
from django.db.models import Q, QuerySet, TextField
from django.db.models.functions import Cast
from numpy.typing import NDArray
from pydantic_core import from_json

from routing.learning.sample import sample_cases
from routing.models import Answer, Case, Loop, Question, Score, Student
from routing.routes import Route, route_of
from routing.stats.certificate import NEVER

UNKNOWN = -1
FOLDS = 5
# Under `max_error`, one spot check in this many is fitted to, and the others test the result.
FITTED_ONE_IN = 4

_FIELDS = (
    *("pk", "digest", "segment", "needs_person", "earlier_label"),
    *("sample_rate", "spot_rate", "referred", "verdict", "outcome"),
)


@dataclass(frozen=True)
class Opinions:
    """One tier's answers before calibration, a row for each case."""

    label: NDArray[np.intp]  # `UNKNOWN` where it gave none
    raw: NDArray[np.float64]  # NaN where it gave no probabilities
    confidence: NDArray[np.float64]  # known only for a student that was scored

    @classmethod
    def none(cls, cases: int, labels: int) -> "Opinions":
        return cls(np.full(cases, UNKNOWN), np.full((cases, labels), np.nan), np.full(cases, NEVER))

    @property
    def answered(self) -> NDArray[np.bool_]:
        return self.label != UNKNOWN

    @property
    def has_probabilities(self) -> NDArray[np.bool_]:
        return ~np.isnan(self.raw[:, 0])


@dataclass(frozen=True)
class History:
    """Cases, newest first. Every array has a row for each."""

    route: Route
    cases: Sequence[Case]
    student: Opinions
    teachers: dict[str, Opinions]
    # Each case's chance of being here, if a label was sure to follow.
    chances: NDArray[np.float64]

    def __len__(self) -> int:
        return len(self.cases)

    def column(self, field: str, dtype: type) -> NDArray:
        return np.array([getattr(case, field) for case in self.cases], dtype=dtype)

    @cached_property
    def truth(self) -> NDArray[np.intp]:
        """People's labels. Those that came by no known chance could bias anything, so are out."""
        field = "outcome" if self.route.policy.outcomes_complete else "verdict"
        places = {label: place for place, label in enumerate(self.route.labels)}
        truth = [places.get(getattr(case, field), UNKNOWN) for case in self.cases]
        return np.where(self.due_a_label | self._spot_checked, truth, UNKNOWN).astype(np.intp)

    @property
    def labelled(self) -> NDArray[np.bool_]:
        return self.truth != UNKNOWN

    @cached_property
    def due_a_label(self) -> NDArray[np.bool_]:
        return self.column("referred", bool) | self.route.policy.outcomes_complete

    @cached_property
    def label_chances(self) -> NDArray[np.float64]:
        """Each labelled case's chance of being here with its label."""
        return np.where(self.due_a_label, self.chances, self.column("spot_rate", float))

    @cached_property
    def uniform(self) -> NDArray[np.bool_]:
        """Mark the labels whose cases were chosen without regard to what any tier said."""
        all_labelled = self.route.policy.outcomes_complete or not self.route.teachers
        return self.labelled & (self._spot_checked | all_labelled)

    @cached_property
    def testing(self) -> NDArray[np.bool_]:
        """Mark the labels that test `max_error`."""
        return self.uniform & (self._lots % FITTED_ONE_IN != 0)

    @cached_property
    def fitting(self) -> NDArray[np.bool_]:
        """Mark the labels that calibration may learn from."""
        return self.labelled & ~self.testing if self.route.policy.max_error else self.labelled

    @cached_property
    def fitting_weights(self) -> NDArray[np.float64]:
        thinned = ~self.due_a_label & bool(self.route.policy.max_error)
        return np.where(thinned, FITTED_ONE_IN, 1) / self.label_chances

    @property
    def folds(self) -> NDArray[np.intp]:
        return self._lots % FOLDS

    @cached_property
    def _lots(self) -> NDArray[np.intp]:
        """A fixed random number for each input, so that repeats stay on one side of any split."""
        return np.array([int(case.digest[-7:], 16) for case in self.cases], dtype=np.intp)

    @cached_property
    def _spot_checked(self) -> NDArray[np.bool_]:
        return ~np.isnan(self.column("spot_rate", float))


def labelled_cases(route: Route) -> QuerySet[Case]:
    """Return the cases that people labelled by a known chance."""
    cases = Case.objects.filter(question_id=route.question.pk).exclude(origin=Case.Origin.HISTORY)
    if route.policy.outcomes_complete:
        return cases.filter(outcome__gt="")
    return cases.filter(Q(referred=True) | Q(spot_rate__isnull=False), verdict__gt="")


def labelled_history(loop: Loop, *, most: int) -> History:
    """Return the newest labelled cases, with what the student of the day said on their arrival.

    A teacher's answers from before a break, or from a model since replaced, are left out.
    """
    route = route_of(loop)
    cases = _newest(labelled_cases(route), most)
    answers = Answer.objects.filter(case__in=[case.pk for case in cases])
    teachers = {}
    for teacher in route.teachers:
        model = loop.teacher_models.get(teacher.slug)
        current = Q(case_id__gte=loop.labels_from) & (Q(model=model) if model else Q())
        teachers[teacher.slug] = _stored(route, cases, answers.filter(current, teacher=teacher))
    student = _stored(route, cases, answers.filter(teacher=None))
    return History(route, cases, student, teachers, np.ones(len(cases)))


def recent_history(loop: Loop, *, most: int) -> History:
    """Return recent traffic on which any policy can be run, with today's student's answers.

    That is the sample: all teachers have answered it, and no student has trained on it. Where
    every case brings both the caller's answer and an outcome, it is every case.
    """
    route, student = route_of(loop), serving_student(loop)
    if route.policy.outcomes_complete and route.teachers == (route.caller,):
        cases = _newest(labelled_cases(route), most)
        chances = np.ones(len(cases))
    else:
        sample = sample_cases(loop)
        if student:
            newest = student.scores.order_by("-case_id").values_list("case_id", flat=True).first()
            sample = sample.filter(pk__lte=newest or 0)
        cases = _newest(sample, most)
        chances = np.array([case.sample_rate for case in cases], dtype=float)
    answers = Answer.objects.filter(case__in=[case.pk for case in cases])
    teachers = {
        teacher.slug: _stored(route, cases, answers.filter(teacher=teacher))
        for teacher in route.teachers
    }
    return History(route, cases, _scored(route, cases, student), teachers, chances)


def serving_student(loop: Loop) -> Student | None:
    if not loop.serving or route_of(loop).question.mode == Question.Mode.STUDENT_OFF:
        return None
    return Student.objects.defer("artifact").filter(pk=loop.serving.student_id or 0).first()


def _newest(cases: QuerySet[Case], most: int) -> list[Case]:
    """Named rows stand in for instances, which take several times as long to build."""
    return cast(list[Case], list(cases.order_by("-pk").values_list(*_FIELDS, named=True)[:most]))


def _stored(route: Route, cases: Sequence[Case], answers: QuerySet[Answer]) -> Opinions:
    opinions, rows = Opinions.none(len(cases), len(route.labels)), _rows(cases)
    places = {label: place for place, label in enumerate(route.labels)}
    # Parsing is most of a what-if's time, and this parser is the quicker one.
    as_text = Cast("probabilities", TextField())
    for pk, label, stored in answers.values_list("case", "label", as_text):
        if label in places:
            opinions.label[rows[pk]] = places[label]
            if probabilities := stored and from_json(stored):
                opinions.raw[rows[pk]] = route.vector(probabilities)
    return opinions


def _scored(route: Route, cases: Sequence[Case], student: Student | None) -> Opinions:
    opinions, rows = Opinions.none(len(cases), len(route.labels)), _rows(cases)
    if not (student and cases):
        return opinions
    order = np.array([student.labels.index(label) for label in route.labels])
    scores = Score.objects.filter(student=student, case_id__gte=cases[-1].pk)
    for pk, confidence, stored in scores.values_list("case", "confidence", "probabilities"):
        if pk in rows and stored:
            raw = opinions.raw[rows[pk]] = np.frombuffer(stored, dtype=np.float32)[order]
            opinions.label[rows[pk]], opinions.confidence[rows[pk]] = raw.argmax(), confidence
    return opinions


def _rows(cases: Iterable[Case]) -> dict[int, int]:
    return {case.pk: row for row, case in enumerate(cases)}
