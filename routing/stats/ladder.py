"""The `max_error` contract: a bound on the error rate of automated decisions, against people.

That rate can fall as well as rise when a threshold is loosened, so a rung that passes says
nothing of any other. The rungs are therefore fixed without the spot checks and tested in that
order, stopping at the first failure: each test of the ladder then has at most a 5% chance of
returning a rung over the limit (Angelopoulos and others, "Learn then Test", 2021).

For the same reason the bound covers only the very rule that was tested. Where the certificate,
the costs or a hard rule would refuse a tier's answer, give that tier the confidence `NEVER`.
"""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel

from routing.stats.bounds import lower_bound, upper_bound
from routing.stats.certificate import ALWAYS, NEVER

# A lower first rung would hold too few spot checks to pass, and so would block all the rest.
SHARES = np.linspace(0.3, 1, 15)
CLOSED = ALWAYS + 1


class Rung(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """The least confidence at which each tier decides, and the share expected to be automated."""

    student: float
    teacher: float
    share: float

    def apply(
        self, student: ArrayLike, teacher: ArrayLike
    ) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """Mark the cases that the student decides, and those that the teacher then does."""
        by_student = np.asarray(student) >= self.student
        return by_student, ~by_student & (np.asarray(teacher) >= self.teacher)


@dataclass(frozen=True)
class SpotChecks:
    """Each tier's confidence, and whether a person found it wrong, on a uniform random draw."""

    student: NDArray[np.float64]
    teacher: NDArray[np.float64]
    student_wrong: NDArray[np.bool_]
    teacher_wrong: NDArray[np.bool_]

    def count(self, rung: Rung) -> tuple[int, int]:
        """Return how many errors the rung makes, and in how many automated decisions."""
        by_student, by_teacher = rung.apply(self.student, self.teacher)
        wrong = np.where(by_student, self.student_wrong, by_teacher & self.teacher_wrong)
        return int(wrong.sum()), int(np.sum(by_student | by_teacher))


@dataclass(frozen=True)
class Climb:
    """The highest rung reached and its evidence; with no rung, the evidence on the first."""

    rung: Rung | None
    errors: int
    automated: int
    bound: float
    # The fewest more spot checks that could pass the first rung: 0 once it has passed, and None
    # if there is no rung or it is surely over the limit.
    labels_needed: int | None


def build_ladder(student: ArrayLike, teacher: ArrayLike) -> tuple[Rung, ...]:
    """Return rungs that automate about 30%, 35%, … of cases, from their confidences alone.

    The cases are a random draw without the spot checks. At each rung both tiers keep the same
    fraction of their answers, the surest, so their confidences need share no scale. Ties enter
    together, which may merge rungs. If 30% is out of reach, the one rung automates all it can;
    if nothing can be automated there is none.
    """
    student, teacher = np.asarray(student, dtype=float), np.asarray(teacher, dtype=float)
    fractions = np.linspace(0, 1, 201)
    pairs = zip(_thresholds(student, fractions), _thresholds(teacher, fractions), strict=True)
    rungs = [
        Rung(student=first, teacher=second, share=((student >= first) | (teacher >= second)).mean())
        for first, second in pairs
        if min(first, second) < CLOSED
    ]
    if not rungs:
        return ()
    shares = [rung.share for rung in rungs]
    rows = np.searchsorted(shares, np.minimum(SHARES, shares[-1]) - 1e-9)
    return tuple(dict.fromkeys(rungs[row] for row in [*rows, -1]))


def climb(ladder: Sequence[Rung], checks: SpotChecks, *, max_error: float) -> Climb:
    """Return the last rung before the first whose 95% bound exceeds `max_error`."""
    if not 0 < max_error < 1:
        raise ValueError(f"max_error must be between 0 and 1, got {max_error}")
    reached = Climb(rung=None, errors=0, automated=0, bound=1.0, labels_needed=None)
    for rung in ladder:
        errors, automated = checks.count(rung)
        bound = float(upper_bound(errors, automated))
        if bound <= max_error:
            reached = Climb(rung, errors, automated, bound, labels_needed=0)
        elif reached.rung:
            break
        else:
            needed = _labels_needed(errors, automated, share=rung.share, max_error=max_error)
            return Climb(None, errors, automated, bound, labels_needed=needed)
    return reached


def _labels_needed(errors: int, automated: int, *, share: float, max_error: float) -> int | None:
    if lower_bound(errors, automated) > max_error:
        return None
    more = bisect_left(
        range(2**30),
        True,
        key=lambda more: bool(upper_bound(errors, automated + more) <= max_error),
    )
    return math.ceil(more / share)


def _thresholds(confidence: NDArray[np.float64], fractions: NDArray[np.float64]) -> list[float]:
    """Return the loosest thresholds that keep at most each fraction of a tier's answers."""
    negated, counts = np.unique(-confidence[confidence > NEVER], return_counts=True)
    kept = np.searchsorted(counts.cumsum(), fractions * counts.sum(), side="right")
    return np.r_[CLOSED, -negated][kept].tolist()
