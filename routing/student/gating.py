"""Fitting the gate to what the student thinks of cases that it was not taught."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize, minimize_scalar
from scipy.special import expit, log_softmax

from routing.student.embedding import Floats
from routing.student.gate import Gate, gate_signals

USUAL_SCALE = 6.0
# The prior variance of a coefficient that all options share is 1. This is of an option's own part.
OWN_VARIANCE = 0.4
# This share of the training cases would count as novel.
NOVEL_SHARE = 0.005


def fit_gate(opinions: Sequence[Floats], labels: NDArray[np.integer]) -> Gate:
    """Return a gate calibrated on leave-one-out opinions and the true labels.

    It is a hierarchical logistic regression of "the head is right", on top of the softmax's own
    log odds. The priors keep it finite when the head is never wrong, and let options with few
    cases borrow from the rest.
    """
    scale = _softmax_scale(opinions[0], labels)
    chosen, signals, _ = gate_signals(opinions, scale)
    # One prior serves all signals, so they are put on one scale. The first is the constant.
    centre, spread = signals.mean(axis=0), 2 * signals.std(axis=0) + 0.1
    centre[0], spread[0] = 0, 1
    groups = np.eye(opinions[0].shape[1])[chosen]
    slopes = _fit_by_group((signals - centre) / spread, groups, chosen == labels, signals[:, 1])
    coefficients = slopes / spread
    coefficients[:, 0] -= coefficients @ centre
    coefficients[:, 1] += 1
    return Gate(scale, coefficients, np.quantile(opinions[1].max(axis=1), NOVEL_SHARE))


def _fit_by_group(
    design: Floats, groups: Floats, right: NDArray[np.bool_], offset: Floats
) -> Floats:
    """Return each group's likeliest coefficients, given one-hot `groups` of shape (n, k)."""
    count = groups.shape[1]
    # Takes standard normal parts, one shared and one for each group, to the groups' coefficients.
    mix = np.hstack([np.ones((count, 1)), np.sqrt(OWN_VARIANCE) * np.eye(count)])

    def coefficients(parts: Floats) -> Floats:
        return mix @ parts.reshape(count + 1, -1)

    def loss(parts: Floats) -> tuple[float, Floats]:
        log_odds = offset + np.vecdot(design, groups @ coefficients(parts))
        surprise = np.logaddexp(0, np.where(right, -log_odds, log_odds)).sum()
        slope = mix.T @ (groups.T @ ((expit(log_odds) - right)[:, None] * design))
        return surprise + parts @ parts / 2, slope.ravel() + parts

    start = np.zeros((count + 1) * design.shape[1])
    return coefficients(minimize(loss, start, jac=True, method="L-BFGS-B").x)


def _softmax_scale(scores: Floats, labels: NDArray[np.integer]) -> Floats:
    def loss(log_scale: float) -> float:
        logs = log_softmax(np.exp(log_scale) * scores, axis=1)
        return (log_scale - np.log(USUAL_SCALE)) ** 2 - logs[np.arange(len(labels)), labels].sum()

    return np.exp(minimize_scalar(loss, bounds=(0, 3), options={"xatol": 0.01}).x)
