"""Running a policy over stored cases, through the same `Router` that decides live ones."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from routing.cascade import forced_review
from routing.learning.history import FITTED_ONE_IN, UNKNOWN, History
from routing.models import Loop, Question
from routing.router import Router, Said
from routing.routes import Route, route_of
from routing.stats.certificate import NEVER
from routing.stats.costs import PEOPLE, tier_worths
from routing.stats.ladder import Climb, Rung, SpotChecks, build_ladder, climb
from routing.tuning import Tuning

# Beside `PEOPLE`, and a teacher's place in the chain.
STUDENT = -2
WORTH_CASES = 1000


@dataclass(frozen=True)
class Heard:
    """Every tier's calibrated answers to a history. They do not depend on the costs."""

    history: History
    student: Said
    teachers: Sequence[Said]


def hear(history: History, tuning: Tuning) -> Heard:
    route, student = history.route, history.student
    router = Router(route.policy, route.costs, tuning, worths=())
    raw = np.nan_to_num(student.raw, nan=1 / len(route.labels))
    return Heard(
        history,
        replace(router.hear_student(raw, student.confidence), answered=student.answered),
        [_hear_teacher(history, router, teacher.slug) for teacher in route.teachers],
    )


def _hear_teacher(history: History, router: Router, teacher: str) -> Said:
    """Hear like answers together. A risk model would flatter itself on cases that it learned."""
    opinions, student = history.teachers[teacher], history.student
    label, bare = np.maximum(opinions.label, 0), ~opinions.has_probabilities
    folds = np.where(bare & history.fitting, history.folds, UNKNOWN)
    kinds = np.column_stack([bare, student.has_probabilities, folds])
    raw, calibrated = np.empty_like(opinions.raw), np.empty_like(opinions.raw)
    confidence = np.empty(len(history))
    for is_bare, has_student, fold in set(map(tuple, kinds.tolist())):
        rows = (kinds == (is_bare, has_student, fold)).all(axis=1)
        tuning = router.tuning if fold == UNKNOWN else router.tuning.blind_to(fold)
        said = replace(router, tuning=tuning).hear_teacher(
            teacher,
            label[rows],
            None if is_bare else opinions.raw[rows],
            student=student.raw[rows] if has_student else None,
        )
        raw[rows], calibrated[rows] = said.raw, said.probabilities
        confidence[rows] = said.confidence
    return Said(teacher, label, raw, calibrated, confidence, opinions.answered)


def worths_of(route: Route, teachers: Sequence[Said]) -> list[float]:
    """Return what asking each teacher, and lastly a person, is worth on the newest cases."""
    costs, prices = route.costs, route.policy.costs.teachers
    # A failure costs whatever the next tier does, as the worst possible answer would.
    risks = [
        np.where(said.answered, costs.risk(said.probabilities), costs.matrix.max())[:WORTH_CASES]
        for said in teachers
    ]
    return tier_worths(
        [prices.get(each.slug) for each in route.teachers], risks, review=costs.review
    )


@dataclass(frozen=True)
class Rehearsal:
    """Where one policy sends each case of a history."""

    heard: Heard
    route: Route
    router: Router
    threshold: float  # the student's; infinite if none serves
    reuse: bool

    @cached_property
    def tier(self) -> NDArray[np.intp]:
        """Who decides: `STUDENT`, a teacher's place in the chain, or `PEOPLE`."""
        return np.where(self._by_student, STUDENT, self._by_teacher)

    @cached_property
    def reused(self) -> NDArray[np.bool_]:
        """Mark the repeats that a teacher's earlier answer decides. Its fresh one stands in."""
        return self._repeats & (self.tier != PEOPLE)

    @cached_property
    def asked(self) -> NDArray[np.intp]:
        """How many teachers each case is put to."""
        return np.where(self._by_student | self.reused, 0, self._chain[1])

    def deciders(self) -> list[tuple[Said, NDArray[np.bool_]]]:
        """Return each model's answers, with a mark on the cases that it decides."""
        tiers = [(STUDENT, self.heard.student), *enumerate(self.heard.teachers)]
        return [(said, self.tier == place) for place, said in tiers]

    @cached_property
    def wrong(self) -> NDArray[np.bool_]:
        """Mark the labelled cases that a model decides otherwise than people did."""
        truth = self.heard.history.truth
        return np.any([rows & (said.label != truth) for said, rows in self.deciders()], axis=0)

    def at(self, rung: Rung | None) -> "Rehearsal":
        return replace(self, router=replace(self.router, rung=rung))

    def climb(self) -> Climb:
        """Test `max_error`, on spot checks that shaped neither the ladder nor any calibration."""
        history, policy = self.heard.history, self.route.policy
        assert policy.max_error
        unlimited = replace(self.router, policy=policy.model_copy(update={"max_error": None}))
        tiers = replace(self, router=unlimited)._tiers_alone()
        ladder = build_ladder(tiers[0][~history.testing], tiers[1][~history.testing])
        checks = np.flatnonzero(history.testing)
        # A burst of repeats is not independent evidence, so both ways to count must pass.
        distinct = checks[np.unique(history.column("digest", str)[checks], return_index=True)[1]]
        climbs = [
            climb(ladder, SpotChecks(*(each[rows] for each in tiers)), max_error=policy.max_error)
            for rows in (distinct, checks)
        ]
        lower = min(climbs, key=lambda each: ladder.index(each.rung) if each.rung else -1)
        if not lower.labels_needed:
            return lower
        needed = lower.labels_needed * FITTED_ONE_IN / (FITTED_ONE_IN - 1)
        return replace(lower, labels_needed=math.ceil(needed))

    def _tiers_alone(self) -> tuple[NDArray, NDArray, NDArray, NDArray]:
        """Return the fields of `SpotChecks`: what the teachers do whether or not they are asked."""
        student, truth = self.heard.student, self.heard.history.truth
        confidence, wrong = np.full(len(truth), NEVER), np.zeros(len(truth), dtype=bool)
        for place, said in enumerate(self.heard.teachers):
            rows = self._by_teacher == place
            confidence[rows], wrong[rows] = said.confidence[rows], (said.label != truth)[rows]
        allowed = np.where(self._by_student, student.confidence, NEVER)
        return allowed, confidence, student.label != truth, wrong

    @cached_property
    def _forced(self) -> NDArray[np.bool_]:
        cases = self.heard.history.cases
        return np.array([bool(forced_review(self.route, case)) for case in cases], dtype=bool)

    @cached_property
    def _repeats(self) -> NDArray[np.bool_]:
        return self.heard.history.column("earlier_label", bool) & self.reuse

    @cached_property
    def _by_student(self) -> NDArray[np.bool_]:
        decides = self.router.student_decides(self.heard.student, threshold=self.threshold)
        return decides & ~self._forced & ~self._repeats

    @cached_property
    def _by_teacher(self) -> NDArray[np.intp]:
        chosen = np.where(self._forced, PEOPLE, self._chain[0])
        for place, said in enumerate(self.heard.teachers):
            chosen[(chosen == place) & self.router.objected(said)] = PEOPLE
        return chosen

    @cached_property
    def _chain(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Return the teacher that settles each case, and how many were asked by then."""
        cases, teachers = len(self.heard.history), self.heard.teachers
        chosen, asked = np.full(cases, PEOPLE), np.zeros(cases, dtype=np.intp)
        for count in range(1, len(teachers) + 1):
            unsettled = chosen == PEOPLE
            asked[unsettled] = count
            chosen = np.where(unsettled, self.router.settle(teachers[:count]), chosen)
        return chosen, asked


def as_it_stands(heard: Heard, loop: Loop) -> Rehearsal:
    """Return the policy in force, as it runs or, in observe mode, as it would."""
    route = route_of(loop)
    threshold = loop.serving.threshold if loop.serving else math.inf
    reuse = loop.reuse and route.question.mode != Question.Mode.STUDENT_OFF
    return Rehearsal(heard, route, route.router(loop), threshold, reuse)
