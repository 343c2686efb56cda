"""How far people agree with one another.

`counts[case, label]` is how many people gave that label, with a column for each of the
question's labels, in order. Anyone may skip any case; one with a single rating says nothing.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from routing.stats.bounds import CONFIDENCE

RESAMPLES = 1000


@dataclass(frozen=True)
class Alpha:
    """1 is perfect agreement and 0 is chance. The interval is two-sided, at about 95%."""

    value: float
    lower: float
    upper: float
    n: int  # cases rated at least twice


@dataclass(frozen=True)
class Confusion:
    first: int
    second: int
    cases: int  # on which both labels were given


def krippendorff_alpha(counts: ArrayLike, *, ordinal: bool = False, seed: int = 0) -> Alpha | None:
    """Return Krippendorff's alpha, or None unless cases rated twice show two labels or more.

    The interval is a Bayesian bootstrap over cases. Its lower end allows for one more case of
    the widest disagreement and its upper end for one of agreement, so that a few unanimous
    cases do not pass for certainty.
    """
    counts = _rated_twice(counts)
    counts = counts[:, counts.any(axis=0)]
    labels = counts.shape[1]
    if labels < 2:
        return None
    totals = counts.sum(axis=0)
    ranks = totals.cumsum() - totals / 2
    distance = np.subtract.outer(ranks, ranks) ** 2 if ordinal else 1 - np.eye(labels)
    patterns, repeats = np.unique(counts, axis=0, return_counts=True)
    value = float(_alpha(patterns, repeats, distance))
    weights = np.random.default_rng(seed).gamma(
        np.r_[repeats, 1], size=(RESAMPLES, len(repeats) + 1)
    )
    discord, accord = np.zeros((2, labels))
    discord[[0, -1]], accord[totals.argmin()] = 1, 2
    tail = (1 - CONFIDENCE) / 2
    lower = np.quantile(_alpha(np.vstack([patterns, discord]), weights, distance), tail)
    upper = np.quantile(_alpha(np.vstack([patterns, accord]), weights, distance), 1 - tail)
    return Alpha(value, min(float(lower), value), max(float(upper), value), n=len(counts))


def confused_pairs(counts: ArrayLike, *, limit: int = 10) -> list[Confusion]:
    """Return the pairs of labels most often given to the same case, commonest first."""
    given = (_rated_twice(counts) > 0).astype(float)
    together = np.triu(given.T @ given, k=1)
    pairs = [Confusion(int(a), int(b), int(together[a, b])) for a, b in np.argwhere(together)]
    return sorted(pairs, key=lambda pair: -pair.cases)[:limit]


def _alpha(
    counts: NDArray[np.float64], weights: NDArray, distance: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Return alpha for each row of `weights`, which say how often each case is counted."""
    within = (counts @ distance * counts).sum(axis=-1) / (counts.sum(axis=-1) - 1)
    totals = weights @ counts
    by_chance = (totals @ distance * totals).sum(axis=-1)
    return 1 - np.maximum(totals.sum(axis=-1) - 1, 1) * (weights @ within) / by_chance


def _rated_twice(counts: ArrayLike) -> NDArray[np.float64]:
    counts = np.asarray(counts, dtype=float)
    if counts.ndim != 2 or not np.all(counts >= 0):
        raise ValueError("counts must have shape (cases, labels) and none may be negative")
    return counts[counts.sum(axis=1) >= 2]
