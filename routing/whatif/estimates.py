"""Rates and means of the traffic, from the cases of a history that people labelled."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from routing.learning.history import History
from routing.stats.weighted import Estimate, weighted_mean

FEWEST_LABELS = 30
MOST_UNSEEN = 0.05


@dataclass(frozen=True)
class Panel:
    """The labelled cases, each with its chance of having been labelled."""

    rows: NDArray[np.bool_]
    chances: NDArray[np.float64]
    unseen: float  # the share of the traffic of which no label can speak

    @classmethod
    def of(cls, history: History) -> "Panel":
        """Weigh queued cases and spot checks so that each kind has its share of the traffic.

        A backlog of either then cannot tilt the estimate towards the other. Within a kind,
        those that wait are taken to be like those that were answered.
        """
        chances, traffic, unseen = history.label_chances.copy(), 1 / history.chances, 0.0
        for kind in (history.due_a_label, ~history.due_a_label):
            if (labelled := kind & history.labelled).any():
                chances[labelled] *= np.sum(1 / chances[labelled]) / traffic[kind].sum()
            elif kind.any():
                unseen += traffic[kind].sum() / traffic.sum()
        chances = chances[history.labelled]
        return cls(history.labelled, chances / chances.max(initial=1), unseen)

    @property
    def size(self) -> int:
        return len(self.chances)

    @property
    def effective_size(self) -> float:
        return self.mean(np.zeros(len(self.rows)), low=0, high=1).effective_n

    @property
    def is_enough(self) -> bool:
        return round(self.effective_size) >= FEWEST_LABELS and self.unseen <= MOST_UNSEEN

    def mean(self, values: NDArray, *, low: float, high: float) -> Estimate:
        """Estimate the traffic's mean. The interval allows anything for the unseen share."""
        seen = weighted_mean(values[self.rows], self.chances, low=low, high=high)
        return replace(
            seen,
            lower=seen.lower - self.unseen * (seen.lower - low),
            upper=seen.upper + self.unseen * (high - seen.upper),
        )

    def rate(self, events: NDArray[np.bool_], *, among: NDArray[np.bool_]) -> Estimate:
        chosen = among[self.rows]
        return Panel(self.rows & among, self.chances[chosen], self.unseen).mean(
            events, low=0, high=1
        )
