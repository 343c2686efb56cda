"""Accuracy, estimated from the cases whose truth is known. Nothing here reads the store."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from routing.models import Source
from routing.stats.weighted import Estimate, weighted_rate

Mask = NDArray[np.bool_]
COLUMNS = {
    "pk": np.int64,
    "truth": object,
    "source": object,  # of the first decision, as are the next two
    "told": object,
    "action": object,
    "local_label": object,
    "student_version": float,
    "reference": object,
    "segment": object,
    "referred": bool,
    "draw": float,
    "sample_rate": float,
    "chance": float,
}


@dataclass(frozen=True)
class Checks:
    """Cases whose truth is known, newest first, with each one's chance of being among them."""

    basis: Literal["spot_checks", "outcomes"]
    rows: NDArray[Any]  # with the fields of COLUMNS
    chances: NDArray[np.float64]
    reference_chances: NDArray[np.float64]  # of also reaching the teachers; 0 if it did not
    least_chance: float = 1.0
    unanswered: int = 0

    def rate(self, events: Mask, among: Mask) -> Estimate:
        return weighted_rate(events[among], self.chances[among])

    @property
    def only_checked(self) -> int:
        """How many cases people answered for no reason but to check them."""
        return int((~self.rows["referred"]).sum()) if self.basis == "spot_checks" else 0

    @cached_property
    def right(self) -> Mask:
        return self.rows["told"] == self.rows["truth"]

    @cached_property
    def is_automated(self) -> Mask:
        return (self.rows["told"] != "") & (self.rows["source"] != Source.REVIEWER)

    @cached_property
    def by_student(self) -> Mask:
        """The student's accepted answers, including those withheld in observe mode."""
        return (self.rows["local_label"] != "") & ~np.isnan(self.rows["student_version"])

    @cached_property
    def student(self) -> Estimate:
        return self.rate(self.rows["local_label"] == self.rows["truth"], self.by_student)

    @cached_property
    def teacher(self) -> Estimate:
        return self._teacher(self.reference_chances > 0, least_chance=self.least_chance)

    @cached_property
    def teacher_on_students_cases(self) -> Estimate:
        return self._teacher((self.reference_chances > 0) & self.by_student)

    @cached_property
    def automated(self) -> Estimate:
        return self.rate(self.right, self.is_automated)

    @cached_property
    def system(self) -> Estimate:
        """Every first decision. A person's agrees with itself, so those alone measure nothing."""
        measured = self.basis == "outcomes" or self.is_automated.any()
        among = (self.rows["told"] != "") & measured
        least_chance = self.least_chance if self.basis == "spot_checks" else 1.0
        return weighted_rate(self.right[among], self.chances[among], least_chance=least_chance)

    def _teacher(self, among: Mask, *, least_chance: float = 1.0) -> Estimate:
        right = (self.rows["reference"] == self.rows["truth"])[among]
        return weighted_rate(right, self.reference_chances[among], least_chance=least_chance)


def weigh_spot_checks(drawn: NDArray[Any], *, taught: bool) -> Checks:
    """`drawn` includes the unanswered, with no truth. `taught` is false with no teacher."""
    answered = drawn["truth"] != ""
    chances, least_chance = _chances_of_an_answer(drawn, answered)
    rows, chances = drawn[answered], chances[answered]
    heard = (rows["reference"] != "") & taught
    unanswered = len(drawn) - len(rows)
    return Checks("spot_checks", rows, chances, chances * heard, least_chance, unanswered)


def weigh_outcomes(rows: NDArray[Any], *, taught: bool) -> Checks:
    """Every case has an outcome, but one answered locally reached the teachers only if sampled."""
    local, rate = rows["local_label"] != "", rows["sample_rate"]
    reaching = np.where(local, rate * (rows["draw"] < rate), 1)
    heard = (rows["reference"] != "") & taught
    return Checks("outcomes", rows, rows["chance"], reaching * heard, rate[local].min(initial=1))


def _chances_of_an_answer(rows: NDArray[Any], answered: Mask) -> tuple[NDArray[np.float64], float]:
    """Return each spot check's chance of being drawn and answered, and the least that any had.

    Hard cases are also in the queue, so people reach them sooner or later than the easy ones.
    Each kind's answers therefore stand for its unanswered too, and a kind with no answer at all
    is left to the interval, as one case of unknown result that weighs as much as all of it.
    """
    chances, least = rows["chance"].copy(), 1.0
    kinds = rows["referred"] + 2 * (rows["local_label"] != "")
    for kind in np.unique(kinds):
        alike = kinds == kind
        weights = 1 / chances[alike]
        if answered[alike].any():
            chances[alike] *= np.average(answered[alike], weights=weights)
        else:
            least = min(least, 1 / weights.sum())
    return chances, least
