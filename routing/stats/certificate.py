"""How much a student may answer: thresholds whose loss is bounded on a random sample.

A loss is a case that is answered locally and differs from its reference, so the loss rate is
coverage times disagreement, and agreement is one minus that. The bounds hold if the sample is
a random draw of the traffic and nothing about the student but its threshold was chosen with it.
"""

from bisect import bisect_right
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np
from numpy.typing import NDArray

from routing.stats.bounds import lower_bound, trials_needed, upper_bound

# A candidate is fitted to this share of the budget, which leaves it room to pass its shadow.
FITTING_SHARE = 0.85

# Confidences beyond every threshold: a novel input is never answered, a reused answer always.
NEVER, ALWAYS = -1.0, 2.0


@dataclass(frozen=True)
class Sample:
    """Sampled cases as one student sees them, oldest first. Each array has shape (n,)."""

    confidence: NDArray[np.float64]
    differs: NDArray[np.bool_]
    inputs: NDArray  # equal where the inputs are identical

    def __len__(self) -> int:
        return len(self.confidence)

    def __getitem__(self, rows: slice | NDArray) -> Self:
        return type(self)(self.confidence[rows], self.differs[rows], self.inputs[rows])

    def each_input_once(self) -> Self:
        return self[np.sort(np.unique(self.inputs, return_index=True)[1])]

    def losses(self, thresholds: NDArray[np.float64] | float) -> NDArray[np.intp]:
        wrong = np.sort(self.confidence[self.differs])
        return np.asarray(len(wrong) - np.searchsorted(wrong, thresholds))

    def bound(self, thresholds: NDArray[np.float64] | float) -> NDArray[np.float64]:
        """Return the 95% upper bound on the loss rate: the worse of two ways to count.

        Repeats weigh as they do in traffic, but a burst of them is not independent evidence.
        """
        views = (self, self.each_input_once())
        return np.maximum(*(upper_bound(view.losses(thresholds), len(view)) for view in views))


@dataclass(frozen=True)
class Evidence:
    """What a sample says of one threshold."""

    threshold: float
    cases: int
    losses: int
    bound: float
    coverage: float


def weigh(sample: Sample, threshold: float) -> Evidence:
    return Evidence(
        threshold=threshold,
        cases=len(sample),
        losses=int(sample.losses(threshold)),
        bound=float(sample.bound(threshold)),
        coverage=float(np.mean(sample.confidence >= threshold)),
    )


def loosest_threshold(sample: Sample, *, limit: float, floor: float = 0.0) -> Evidence | None:
    """Try thresholds from the strictest down to `floor`, and return the last within `limit`.

    Stopping at the first failure makes this a fixed-sequence test, which needs no correction
    for the number of thresholds. Tied confidences enter together. None if the strictest fails.
    """
    seen = sample.confidence[(sample.confidence >= floor) & (sample.confidence < ALWAYS)]
    thresholds = np.unique(seen)[::-1]
    passed = int(np.logical_and.accumulate(sample.bound(thresholds) <= limit).sum())
    return weigh(sample, float(thresholds[passed - 1])) if passed else None


def certify(sample: Sample, *, budget: float) -> Evidence | None:
    """Return a candidate's threshold, or None if it can answer nothing."""
    return loosest_threshold(sample, limit=FITTING_SHARE * budget)


def tighten(sample: Sample, *, threshold: float, budget: float) -> Evidence | None:
    """Hold a serving student to the budget on today's sample. Its threshold never falls.

    Without this a lucky certificate would outshine every honest successor and serve for ever.
    """
    if sample.bound(threshold) <= budget:
        return weigh(sample, threshold)
    return loosest_threshold(sample, limit=budget, floor=threshold)


def passes_shadow(sample: Sample, *, fresh: int, threshold: float, budget: float) -> bool:
    """Judge a candidate on a sample whose last `fresh` cases arrived after it was certified."""
    newcomers = sample[len(sample) - fresh :]
    contradicted = lower_bound(newcomers.losses(threshold), fresh) > budget
    return bool(sample.bound(threshold) <= budget and not contradicted)


def smallest_sample(budget: float) -> int:
    """Return how many distinct sampled inputs even a faultless student needs."""
    return trials_needed(FITTING_SHARE * budget)


@lru_cache(1024)
def losses_allowed(cases: int, *, budget: float) -> int:
    """Return the most losses that a candidate may have in this many cases; -1 if too few."""
    limit = FITTING_SHARE * budget
    return bisect_right(range(cases), limit, key=lambda lost: float(upper_bound(lost, cases))) - 1


def reuse_is_safe(*, losses: int, cases: int, budget: float) -> bool:
    """Say whether identical inputs may get the teacher's earlier answer.

    A loss here is the teacher changing its mind. Every call is a new chance of that, so repeats
    are independent evidence, and traffic with few distinct inputs can qualify.
    """
    return bool(upper_bound(losses, cases) <= FITTING_SHARE * budget)
