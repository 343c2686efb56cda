"""Accuracy, estimated from the cases whose truth is known. Nothing here reads the store."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from routing.stats.weighted import Estimate, weighted_rate

Mask = NDArray[np.bool_]
COLUMNS = {
    "pk": np.int64,
    "truth": object,
    "source": object,  # of the first decision, as are the next three
    "person": float,
    "told": object,
    "action": object,
    "local_label": object,
    "student_version": float,
    "reference": object,
    "segment": object,
    "draw": float,
    "sample_rate": float,
    "chance": float,
}


@dataclass(frozen=True)
class Checks:
    """Cases whose truth is known, newest first, with each one's chance of being among them."""

    basis: Literal["spot_checks", "outcomes"]
    rows: NDArray[Any]  # with the fields of COLUMNS
    reference_chances: NDArray[np.float64]  # of also reaching the teachers; 0 if it did not
    least_reference_chance: float = 1.0

    @property
    def chances(self) -> NDArray[np.float64]:
        return self.rows["chance"]

    def rate(self, events: Mask, among: Mask) -> Estimate:
        return weighted_rate(events[among], self.chances[among])

    @cached_property
    def right(self) -> Mask:
        return self.rows["told"] == self.rows["truth"]

    @cached_property
    def is_automated(self) -> Mask:
        """A standing verdict is, as no person saw the case."""
        return (self.rows["told"] != "") & np.isnan(self.rows["person"])

    @cached_property
    def by_student(self) -> Mask:
        """The student's accepted answers, including those withheld in observe mode."""
        return (self.rows["local_label"] != "") & ~np.isnan(self.rows["student_version"])

    @cached_property
    def student(self) -> Estimate:
        return self.rate(self.rows["local_label"] == self.rows["truth"], self.by_student)

    @cached_property
    def teacher(self) -> Estimate:
        return self._teacher(self.reference_chances > 0, least_chance=self.least_reference_chance)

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
        return self.rate(self.right, (self.rows["told"] != "") & measured)

    def _teacher(self, among: Mask, *, least_chance: float = 1.0) -> Estimate:
        right = (self.rows["reference"] == self.rows["truth"])[among]
        return weighted_rate(right, self.reference_chances[among], least_chance=least_chance)


def weigh_spot_checks(rows: NDArray[Any], *, taught: bool) -> Checks:
    """Spot checks are sampled, so all reached the teachers, if the question has any."""
    heard = (rows["reference"] != "") & taught
    return Checks("spot_checks", rows, rows["chance"] * heard)


def weigh_outcomes(rows: NDArray[Any], *, taught: bool) -> Checks:
    """Every case has an outcome, but one answered locally reached the teachers only if sampled.

    Cases that someone picked are never sampled, so only their hard part could speak for a teacher.
    """
    local, rate = rows["local_label"] != "", rows["sample_rate"]
    drawn = rate > 0
    reaching = np.where(local, rate * (rows["draw"] < rate), drawn)
    heard = (rows["reference"] != "") & taught
    return Checks("outcomes", rows, reaching * heard, rate[local & drawn].min(initial=1))
