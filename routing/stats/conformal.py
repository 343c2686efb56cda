"""Shortlists that hold the true label at a stated rate (split conformal prediction).

The promise holds if the fitting cases are a uniform random draw of the traffic, such as spot
checks, and neither the tier nor its calibrator learned from them. It asks nothing of the
probabilities: poor ones only make the shortlists longer. Nothing is randomised, so one input
always gets one shortlist, and ties err towards covering.
"""

import math
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel

from routing.stats.bounds import upper_bound
from routing.stats.checks import checked_answers
from routing.stats.costs import TOLERANCE

KEEP_ALL = 1e9  # above every score, and unlike infinity it can be written as JSON
CHOOSING_SHARE = 0.25
FEWEST_TO_CHOOSE = 400


class Shortlister(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """Keeps each label whose score is within its threshold. The default keeps them all.

    `plain` scores 1 − p (Sadinle, Lei and Wasserman, 2019), and may keep nothing. `aps` scores
    the probability of all likelier labels (Romano, Sesia and Candès, 2020). `raps` adds
    `penalty` for each place beyond the first `free_ranks` (Angelopoulos and others, 2021).
    """

    method: Literal["plain", "aps", "raps"] = "plain"
    penalty: float = 0.0
    free_ranks: int = 1
    thresholds: tuple[float, ...] = (KEEP_ALL,)  # one for all labels, or one each

    def apply(self, probabilities: ArrayLike) -> NDArray[np.bool_]:
        """Mark the labels on the shortlist, shape (..., labels)."""
        return self.scores(probabilities) - TOLERANCE <= self.thresholds

    def scores(self, probabilities: ArrayLike) -> NDArray[np.float64]:
        probabilities = np.asarray(probabilities, dtype=float)
        if self.method == "plain":
            return 1 - probabilities
        rows = probabilities.reshape(-1, labels := probabilities.shape[-1])
        order = np.arange(len(rows))[:, None], np.argsort(-rows)
        ranked = rows[order]
        excess = np.maximum(np.arange(1, labels + 1) - self.free_ranks, 0)
        by_rank = ranked.cumsum(axis=1) - ranked + self.penalty * excess
        # Tied labels all take the score of the first among them.
        by_rank[:, 1:] *= ranked[:, 1:] < ranked[:, :-1]
        scores = np.empty_like(rows)
        scores[order] = np.maximum.accumulate(by_rank, axis=1)
        return scores.reshape(probabilities.shape)


CANDIDATES = (
    Shortlister(method="plain"),
    Shortlister(method="aps"),
    *(
        Shortlister(method="raps", penalty=penalty, free_ranks=free_ranks)
        for penalty in (0.01, 0.1)
        for free_ranks in (1, 3)
    ),
)


def conformal_rank(cases: int, *, miss_rate: float, confidence: float | None = None) -> int:
    """Return which score, counting from the lowest, is the threshold. Past `cases`, none is.

    By default the miss rate holds on average over draws of the fitting cases. With a
    `confidence` it holds for the draw in hand, that surely (risk control: Bates and others, 2021).
    """
    if not 0 < miss_rate < 1:
        raise ValueError(f"miss_rate must be between 0 and 1, got {miss_rate}")
    if confidence is None:
        return max(math.ceil((cases + 1) * (1 - miss_rate) - TOLERANCE), 1)
    bounds = upper_bound(np.arange(cases), cases, confidence=confidence)
    return cases + 1 - int(np.sum(bounds <= miss_rate))


def set_thresholds(
    shortlister: Shortlister,
    probabilities: ArrayLike,
    truth: ArrayLike,
    *,
    miss_rate: float,
    per_label: bool = False,
    confidence: float | None = None,
) -> Shortlister:
    """Return `shortlister` with thresholds that miss the truth at no more than `miss_rate`.

    With `per_label` that holds for each true label by itself, and a label with too few cases is
    always kept. With too few cases in all, so is every label.
    """
    probabilities, truth = checked_answers(probabilities, truth)
    scores = shortlister.scores(probabilities)[np.arange(len(truth)), truth]
    labels = range(probabilities.shape[1])
    thresholds = []
    for group in [scores[truth == label] for label in labels] if per_label else [scores]:
        rank = conformal_rank(len(group), miss_rate=miss_rate, confidence=confidence)
        thresholds.append(float(np.r_[np.sort(group), KEEP_ALL][rank - 1]))
    return shortlister.model_copy(update={"thresholds": tuple(thresholds)})


def fit_shortlister(
    probabilities: ArrayLike,
    truth: ArrayLike,
    *,
    miss_rate: float = 0.1,
    per_label: bool = False,
    confidence: float | None = None,
    seed: int = 0,
) -> Shortlister:
    """Return the method with the shortest shortlists, with thresholds as `set_thresholds` sets.

    A quarter of the cases choose the method and the rest set its thresholds, since choosing on
    the same cases would favour whichever missed most by luck. Under `FEWEST_TO_CHOOSE` cases,
    all go to the plain method, which is the shortest when probabilities are calibrated.
    """
    probabilities, truth = checked_answers(probabilities, truth)

    def fit(candidate: Shortlister, rows: NDArray[np.intp]) -> Shortlister:
        return set_thresholds(
            candidate,
            probabilities[rows],
            truth[rows],
            miss_rate=miss_rate,
            per_label=per_label,
            confidence=confidence,
        )

    rows = np.random.default_rng(seed).permutation(len(truth))
    if len(rows) < FEWEST_TO_CHOOSE:
        return fit(CANDIDATES[0], rows)
    choosing, rest = np.split(rows, [int(CHOOSING_SHARE * len(rows))])
    best = min(
        CANDIDATES, key=lambda each: fit(each, choosing).apply(probabilities[choosing]).sum()
    )
    return fit(best, rest)
