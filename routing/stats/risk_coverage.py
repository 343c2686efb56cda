"""The trade between how much a tier answers and how often it is wrong."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from routing.stats.certificate import Sample, certify
from routing.stats.checks import checked_weights
from routing.stats.costs import TOLERANCE


@dataclass(frozen=True)
class Point:
    threshold: float
    coverage: float
    error: float  # among the cases answered


@dataclass(frozen=True)
class Curve:
    """What was observed at each distinct confidence, strictest first. It certifies nothing."""

    thresholds: NDArray[np.float64]
    coverage: NDArray[np.float64]
    error: NDArray[np.float64]

    @property
    def aurc(self) -> float | None:
        """The area under the curve, drawn as steps: lower is better. None with no cases."""
        return float(np.diff(self.coverage, prepend=0) @ self.error) if len(self.error) else None

    def at(self, threshold: float) -> Point | None:
        """Return the operating point of a threshold, or None if it answers nothing."""
        return self._last(self.thresholds >= threshold)

    def widest(self, *, error: float) -> Point | None:
        """Return the point of most coverage whose observed error is within `error`, if any."""
        return self._last(self.error <= error + TOLERANCE)

    def _last(self, allowed: NDArray[np.bool_]) -> Point | None:
        if not allowed.any():
            return None
        row = np.flatnonzero(allowed)[-1]
        return Point(float(self.thresholds[row]), float(self.coverage[row]), float(self.error[row]))


def risk_coverage(confidence: ArrayLike, wrong: ArrayLike, chances: ArrayLike = 1.0) -> Curve:
    """Return the curve for cases labelled with `chances`. Tied confidences enter together."""
    negated, tie = np.unique(-np.asarray(confidence, dtype=float), return_inverse=True)
    weights = checked_weights(1 / np.broadcast_to(chances, tie.shape), cases=len(tie))
    answered = np.bincount(tie, weights).cumsum()
    errors = np.bincount(tie, weights * np.asarray(wrong, dtype=bool)).cumsum()
    return Curve(thresholds=-negated, coverage=answered / answered[-1:], error=errors / answered)


def coverage_by_target(sample: Sample, targets: Iterable[float]) -> list[float]:
    """Return the coverage that each agreement target would certify: 0 where nothing would."""
    certificates = (certify(sample, budget=1 - target) for target in targets)
    return [evidence.coverage if evidence else 0.0 for evidence in certificates]
