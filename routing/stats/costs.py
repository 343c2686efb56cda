"""The cost rule, and the one function that chooses a tier.

Probabilities have shape (..., labels), so one case and a month of them take the same path.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

# A tie stays where it is, in spite of floating point.
TOLERANCE = 1e-9
PEOPLE = -1


@dataclass(frozen=True)
class Costs:
    """`matrix[action, true label]`, and the price of a review (infinite if nobody reviews)."""

    actions: tuple[str, ...]
    labels: tuple[str, ...]
    matrix: NDArray[np.float64]
    review: float

    def expected(self, probabilities: ArrayLike) -> NDArray[np.float64]:
        return np.asarray(probabilities) @ self.matrix.T

    def risk(self, probabilities: ArrayLike) -> NDArray[np.float64]:
        """Return the expected cost of the best action."""
        return self.expected(probabilities).min(axis=-1)

    def best_actions(self, probabilities: ArrayLike, labels: ArrayLike) -> NDArray[np.intp]:
        """Return each case's cheapest action. A tie goes to the one that suits its label best."""
        expected = self.expected(probabilities)
        tied = expected <= expected.min(axis=-1, keepdims=True) + TOLERANCE
        return np.where(tied, self.matrix.T[np.asarray(labels)], np.inf).argmin(axis=-1)

    def best_action(self, probabilities: ArrayLike, *, label: str) -> str:
        return self.actions[self.best_actions(probabilities, self.labels.index(label))]

    def action_for(self, label: str) -> str | None:
        """Return the cheapest action for a known label, or None if the only one would cost."""
        column = self.matrix[:, self.labels.index(label)]
        return None if len(column) == 1 and column[0] > 0 else self.actions[column.argmin()]


@dataclass(frozen=True)
class Offer:
    """What one tier says, and what asking the tier after it is worth."""

    probabilities: NDArray[np.float64]
    next_worth: NDArray[np.float64] | float
    # False where the tier gave no answer, or the contract or a hard rule refuses it.
    allowed: NDArray[np.bool_] | bool = True


def choose_tier(offers: Sequence[Offer], costs: Costs) -> NDArray[np.intp]:
    """Return the index of the first offer that is allowed and worth keeping, or `PEOPLE`."""
    chosen = np.asarray(PEOPLE)
    for index, offer in reversed(list(enumerate(offers))):
        stays = costs.risk(offer.probabilities) <= offer.next_worth + TOLERANCE
        chosen = np.where(stays & offer.allowed, index, chosen)
    return chosen


def tier_worths(
    prices: Sequence[float | None], risks: Sequence[NDArray[np.float64]], *, review: float
) -> list[float]:
    """Return what asking each teacher is worth, in order, and lastly what asking a person is.

    `risks` are each teacher's on the sample. A teacher with no price takes whatever is riskier
    than a review; one with no sample yet is taken to be sure, so it is asked rather than spared.
    """
    worths = [review]
    for price, risk in zip(reversed(prices), reversed(risks), strict=True):
        remaining = float(np.minimum(risk, worths[0]).mean()) if len(risk) else 0.0
        worths.insert(0, review if price is None else price + remaining)
    return worths


def cascade_saving(*, coverage: float, price_ratio: float = math.inf) -> float:
    """Return how many times cheaper a cascade is than its teacher alone.

    Every case pays the student; the teacher costs `price_ratio` times as much. The default, a
    free student, gives the ceiling 1 / (1 − coverage).
    """
    share_paid = 1 / price_ratio + 1 - coverage
    return 1 / share_paid if share_paid else math.inf
