"""Exact bounds on a rate (Clopper and Pearson, 1934).

Counts are scalars or arrays of one shape, from independent draws. Each bound is one-sided.
"""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import betaincinv

CONFIDENCE = 0.95


def upper_bound(
    events: ArrayLike, trials: ArrayLike, *, confidence: float = CONFIDENCE
) -> NDArray[np.float64]:
    """Return the highest rate that the counts leave plausible. No trials give 1."""
    events, trials = np.asarray(events), np.asarray(trials)
    if not 0 < confidence < 1:
        raise ValueError(f"confidence must be between 0 and 1, got {confidence}")
    if np.any((events < 0) | (events > trials)):
        raise ValueError("events must be between 0 and trials")
    others = trials - events
    return np.where(others > 0, betaincinv(events + 1, np.where(others, others, 1), confidence), 1)


def lower_bound(
    events: ArrayLike, trials: ArrayLike, *, confidence: float = CONFIDENCE
) -> NDArray[np.float64]:
    """Return the lowest rate that the counts leave plausible. No events give 0."""
    return 1 - upper_bound(np.subtract(trials, events), trials, confidence=confidence)


def trials_needed(rate: float, *, confidence: float = CONFIDENCE) -> int:
    """Return the fewest trials that, with no event among them, bound the rate by `rate`."""
    return math.ceil(math.log1p(-confidence) / math.log1p(-rate))
