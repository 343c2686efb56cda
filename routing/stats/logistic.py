"""Logistic models of whether an answer is right, and the distributions that follow from them."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

# Teachers round, so an exact 0 is read as a probability too small to report.
FLOOR = 1e-4


def log_odds(probabilities: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.log((probabilities + FLOOR) / (1 - probabilities + FLOOR))


def soften(outcomes: NDArray[np.bool_], weights: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return outcomes moved off 0 and 1 by the rule of succession (Platt, 1999).

    A model fitted to these never claims certainty, even if every outcome is the same.
    """
    hits, misses = weights[outcomes].sum(), weights[~outcomes].sum()
    return np.where(outcomes, (hits + 1) / (hits + 2), 1 / (misses + 2))


def fit_logistic(
    features: NDArray[np.float64], outcomes: NDArray[np.bool_], weights: NDArray[np.float64]
) -> tuple[float, list[float]]:
    """Return the intercept and slopes of a ridge logistic fit to softened outcomes."""
    # Web processes apply these models and never fit one; this import would cost each a second.
    from sklearn.linear_model import LogisticRegression

    targets = soften(outcomes, weights)
    model = LogisticRegression(max_iter=1000).fit(
        np.vstack([features, features]),
        np.repeat([True, False], len(features)),
        sample_weight=np.r_[weights * targets, weights * (1 - targets)],
    )
    return float(model.intercept_[0]), model.coef_[0].tolist()


def share_out(
    chosen: NDArray[np.bool_], chance: ArrayLike, others: NDArray[np.float64] | float
) -> NDArray[np.float64]:
    """Give the `chosen` label its `chance`, and the rest what is left, in proportion to `others`.

    `chosen` has shape (..., labels) and marks one label a case; `chance` has shape (...).
    """
    chance = np.asarray(chance)[..., None]
    rest = np.where(chosen, 0, others + FLOOR / chosen.shape[-1])
    return np.where(chosen, chance, (1 - chance) * rest / rest.sum(axis=-1, keepdims=True))
