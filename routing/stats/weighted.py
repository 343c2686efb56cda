"""Rates and means of all traffic, from cases labelled with known, unequal chances.

A queued case is labelled for certain and an automated one only if it is spot-checked, so the
labelled cases look far worse than the traffic until each is weighed by 1 / its chance. Every
case must have had some chance, and that chance must not depend on anything unrecorded.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import bdtrc, betaincinv

from routing.stats.bounds import CONFIDENCE


@dataclass(frozen=True)
class Estimate:
    """A value with a two-sided interval. With no cases there is no value."""

    value: float | None
    lower: float
    upper: float
    n: int
    effective_n: float  # how many equally likely cases would say as much


def weighted_mean(
    values: ArrayLike,
    chances: ArrayLike = 1.0,
    *,
    low: float,
    high: float,
    least_chance: float = 1.0,
    confidence: float = CONFIDENCE,
) -> Estimate:
    """Return the traffic's mean of a quantity that can only lie between `low` and `high`.

    Each end of the interval allows for one more case, as heavy and as extreme as any could be,
    so it holds where a normal interval fails: when the dear mistakes are too rare to have been
    seen. This carries the idea of Fay and Feuer (1997) over to a beta distribution. Its level
    is shown by simulation; for a rate with equal chances it is Clopper-Pearson exactly.

    Give the `least_chance` that any case had, in case none of that kind was labelled.
    """
    values = np.asarray(values, dtype=float)
    chances = np.r_[np.broadcast_to(chances, values.shape), least_chance]
    if not np.all((chances > 0) & (chances <= 1)):
        raise ValueError("chances must be above 0 and at most 1")
    if not np.all((values >= low) & (values <= high)):
        raise ValueError(f"values must be between {low} and {high}")
    if not 0 < confidence < 1:
        raise ValueError(f"confidence must be between 0 and 1, got {confidence}")
    if not len(values):
        return Estimate(value=None, lower=low, upper=high, n=0, effective_n=0.0)
    weights, span, level = 1 / chances[:-1], high - low, (1 + confidence) / 2
    shares, with_heaviest = (values - low) / (span or 1), np.r_[weights, 1 / chances.min()]
    return Estimate(
        value=float(np.average(values, weights=weights)),
        lower=high - span * _upper_share(np.r_[1 - shares, 1], with_heaviest, level),
        upper=low + span * _upper_share(np.r_[shares, 1], with_heaviest, level),
        n=len(values),
        effective_n=float(weights.sum() ** 2 / (weights @ weights)),
    )


def weighted_rate(
    events: ArrayLike,
    chances: ArrayLike = 1.0,
    *,
    least_chance: float = 1.0,
    confidence: float = CONFIDENCE,
) -> Estimate:
    """Return the share of the traffic for which `events` is true, as `weighted_mean` does."""
    return weighted_mean(
        events, chances, low=0.0, high=1.0, least_chance=least_chance, confidence=confidence
    )


def failing_groups(
    errors: ArrayLike, cases: ArrayLike, *, limit: float, confidence: float = CONFIDENCE
) -> NDArray[np.bool_]:
    """Mark the groups whose error rate is surely above `limit` (exact tests, Holm, 1979).

    Counts have shape (groups,) and come from a uniform sample. However many groups there are,
    one look marks any healthy one with a chance of at most 1 − `confidence`. Groups too small
    to fail whatever they show are not counted against the others.
    """
    errors, cases = np.asarray(errors, dtype=np.intp), np.asarray(cases, dtype=np.intp)
    if np.any((errors < 0) | (errors > cases)):
        raise ValueError("errors must be between 0 and cases")
    testable = np.flatnonzero(limit**cases <= 1 - confidence)
    p_values = bdtrc(errors[testable] - 1, cases[testable], limit)
    order = p_values.argsort()
    rejected = p_values[order] * np.arange(len(order), 0, -1) <= 1 - confidence
    failing = np.zeros(len(cases), dtype=bool)
    failing[testable[order]] = np.logical_and.accumulate(rejected)
    return failing


def _upper_share(shares: NDArray[np.float64], weights: NDArray[np.float64], level: float) -> float:
    """Return a quantile of the beta with the moments of the mean's Bayesian bootstrap."""
    weights = weights / weights.sum()
    mean = weights @ shares
    if mean > 1 - 1e-12:
        return 1.0
    variance = weights**2 @ (shares - mean) ** 2 / (1 + weights @ weights)
    size = mean * (1 - mean) / variance - 1
    return float(betaincinv(mean * size, (1 - mean) * size, level))
