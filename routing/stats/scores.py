"""How good forecasts of a yes-or-no event are, such as "the top label is right".

`forecasts` and `outcomes` have shape (cases,). `chances` are those of being labelled, as in
`weighted`; by default all are alike.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from routing.stats.checks import checked_probabilities, checked_weights
from routing.stats.weighted import Estimate, weighted_rate

BINS = 10


@dataclass(frozen=True)
class Bin:
    """One point of a reliability diagram."""

    claimed: float
    observed: Estimate


@dataclass(frozen=True)
class BrierParts:
    """`score` = `reliability` − `resolution` + `uncertainty`, exactly (Murphy, 1973)."""

    score: float
    reliability: float  # lost to miscalibration
    resolution: float  # gained by telling cases apart
    uncertainty: float  # the score of always forecasting the base rate


def brier_score(
    forecasts: ArrayLike, outcomes: ArrayLike, chances: ArrayLike = 1.0
) -> float | None:
    """Return the mean of (forecast − outcome)², or None for no cases."""
    forecasts, outcomes, weights = _checked(forecasts, outcomes, chances)
    return float(np.average((forecasts - outcomes) ** 2, weights=weights)) if len(weights) else None


def brier_parts(
    forecasts: ArrayLike, outcomes: ArrayLike, chances: ArrayLike = 1.0, *, bins: int = BINS
) -> BrierParts | None:
    """Split the Brier score over the bins of `reliability_bins`, or return None for no cases.

    What forecasts tell apart within a bin counts as resolution, so the parts add up (Stephenson,
    Coelho and Jolliffe, 2008). With few cases to a bin, noise inflates the first two alike.
    """
    score = brier_score(forecasts, outcomes, chances)
    if score is None:
        return None
    forecasts, outcomes, weights = _checked(forecasts, outcomes, chances)
    reliability = sum(
        weights[rows].sum() * np.average((forecasts - outcomes)[rows], weights=weights[rows]) ** 2
        for rows in _bin_rows(forecasts, bins)
    ) / float(weights.sum())
    base_rate = float(np.average(outcomes, weights=weights))
    uncertainty = base_rate * (1 - base_rate)
    return BrierParts(
        score=score,
        reliability=float(reliability),
        resolution=float(reliability + uncertainty - score),
        uncertainty=uncertainty,
    )


def reliability_bins(
    forecasts: ArrayLike, outcomes: ArrayLike, chances: ArrayLike = 1.0, *, bins: int = BINS
) -> list[Bin]:
    """Return what was claimed and what came true in each bin that has cases, lowest first.

    Bins are centred on 0, 1 / `bins`, …, 1: the round numbers that teachers favour are not split
    from their neighbours, and near-certain claims get a bin of their own. Intervals are per bin.
    """
    forecasts, outcomes, weights = _checked(forecasts, outcomes, chances)
    chances = np.broadcast_to(chances, forecasts.shape)
    return [
        Bin(
            claimed=float(np.average(forecasts[rows], weights=weights[rows])),
            observed=weighted_rate(outcomes[rows], chances[rows]),
        )
        for rows in _bin_rows(forecasts, bins)
    ]


def _bin_rows(forecasts: NDArray[np.float64], bins: int) -> list[NDArray[np.bool_]]:
    nearest = np.floor(forecasts * bins + 0.5)
    return [nearest == centre for centre in np.unique(nearest)]


def _checked(
    forecasts: ArrayLike, outcomes: ArrayLike, chances: ArrayLike
) -> tuple[NDArray[np.float64], NDArray[np.bool_], NDArray[np.float64]]:
    forecasts, outcomes = checked_probabilities(forecasts), np.asarray(outcomes, dtype=bool)
    if forecasts.ndim != 1 or forecasts.shape != outcomes.shape:
        raise ValueError("forecasts and outcomes must both have shape (cases,)")
    weights = 1 / np.broadcast_to(chances, forecasts.shape)
    return forecasts, outcomes, checked_weights(weights, cases=len(forecasts))
