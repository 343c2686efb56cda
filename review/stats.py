"""Figures about single reviewers. Pure."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import bdtr

from routing.stats.bounds import CONFIDENCE

Indices = NDArray[np.intp]


@dataclass(frozen=True)
class Median:
    value: float
    lower: float | None  # None with too few values to bound it
    upper: float | None


def median_interval(values: ArrayLike) -> Median | None:
    """Return the median and its exact two-sided interval, which is a pair of order statistics."""
    ordered = np.sort(np.asarray(values, dtype=float))
    if not (n := len(ordered)):
        return None
    middle = float(np.median(ordered))
    outside = int(np.searchsorted(bdtr(np.arange(n), n, 0.5), (1 - CONFIDENCE) / 2, side="right"))
    if not outside:
        return Median(middle, None, None)
    return Median(middle, float(ordered[outside - 1]), float(ordered[n - outside]))


def tally_ratings(cases: Indices, labels: Indices, *, width: int) -> NDArray[np.float64]:
    """Return `counts[case, label]` from each rating's case and label index."""
    counts = np.zeros((np.max(cases, initial=-1) + 1, width))
    np.add.at(counts, (cases, labels), 1)
    return counts


def peer_shares(counts: NDArray[np.float64], cases: Indices, labels: Indices) -> NDArray:
    """Return, for each rating, the share of the case's other raters who gave the same label."""
    return (counts[cases, labels] - 1) / (counts.sum(axis=1)[cases] - 1)
