"""Fitting the gate to what the head says of cases that it was not taught."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize, minimize_scalar
from scipy.special import expit, log_softmax

from routing.student.model import Floats, Gate, gate_signals

USUAL_SCALE = 6.0
# Before any evidence the gate repeats the softmax, whose log odds are its first signal over 4.
USUAL_COEFFICIENTS = (4.0, 0.0, 0.0, 0.0, 0.0, 0.0)
COEFFICIENT_VARIANCE = 1.0
OFFSET_VARIANCE = 0.2
# This share of the training cases would count as novel.
NOVEL_SHARE = 0.005


def fit_gate(scores: Floats, nearest: Floats, labels: NDArray[np.integer]) -> Gate:
    """Return a gate calibrated on leave-one-out readings of shape (n, k) and the true labels.

    It is a logistic regression of "the head is right". Its priors keep it finite when the
    head is never wrong, and let options with few cases borrow from the rest.
    """
    scale = _softmax_scale(scores, labels)
    chosen, signals, _ = gate_signals(scores, nearest, scale)
    right = chosen == labels
    options, count = scores.shape[1], signals.shape[1]
    design = np.hstack([signals, np.eye(options)[chosen]])
    usual = np.pad(USUAL_COEFFICIENTS, (0, options))
    variances = np.repeat([COEFFICIENT_VARIANCE, OFFSET_VARIANCE], [count, options])

    def loss(weights: Floats) -> tuple[float, Floats]:
        log_odds, pull = design @ weights, (weights - usual) / variances
        surprise = np.logaddexp(0, np.where(right, -log_odds, log_odds)).sum()
        return surprise + pull @ (weights - usual) / 2, (expit(log_odds) - right) @ design + pull

    weights = minimize(loss, usual, jac=True, method="L-BFGS-B").x
    return Gate(
        scale=scale,
        coefficients=weights[:count],
        offsets=weights[count:],
        novelty_limit=np.quantile(nearest.max(axis=1), NOVEL_SHARE),
    )


def _softmax_scale(scores: Floats, labels: NDArray[np.integer]) -> Floats:
    def loss(log_scale: float) -> float:
        logs = log_softmax(np.exp(log_scale) * scores, axis=1)
        return (log_scale - np.log(USUAL_SCALE)) ** 2 - logs[np.arange(len(labels)), labels].sum()

    return np.exp(minimize_scalar(loss, bounds=(0, 3), options={"xatol": 0.01}).x)
