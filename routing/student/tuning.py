"""Letting each question choose its kernel: which views count, how sharply, and the label noise."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize

from routing.student.embedding import Floats
from routing.student.regression import inverse_root

USUAL_SHARPNESS = 2.0
USUAL_NOISE = 0.15
# Holds a question with few labels near the usual values.
PRIOR_STRENGTH = 3.0
# No weight strays from its usual value by more than e to this power.
REACH = 2.5
STEPS = 8


def tune_kernel(views: Sequence[Floats], targets: Floats) -> tuple[Floats, float]:
    """Return each view's weight in the kernel exp(Σ weight · (cosine − 1)), and the noise.

    They maximise the marginal likelihood of a Gaussian process on the targets, of shape (n, k),
    with its amplitude profiled out (Rasmussen and Williams, 2006, section 5.4). The options
    count as one observation between them, as their columns are far from independent.
    """
    distances = np.stack([view @ view.T - 1 for view in views])
    centred = targets - targets.mean(axis=0)
    usual = np.log([USUAL_SHARPNESS / len(views)] * len(views) + [USUAL_NOISE])

    def loss(logs: Floats) -> tuple[float, Floats]:
        values = np.exp(logs).astype(np.float32)
        gram = np.exp(np.tensordot(values[:-1], distances, axes=1))
        root = inverse_root(gram.copy(), ridge=values[-1])
        precision = root.T @ root
        duals = precision @ centred
        misfit = np.vdot(duals, centred) + 1e-6
        evidence = len(gram) * np.log(misfit) - 2 * np.log(root.diagonal()).sum()
        slope = precision - len(gram) / misfit * (duals @ duals.T)
        gradient = values * np.append(np.tensordot(distances, slope * gram), slope.trace())
        stray = logs - usual
        return evidence + PRIOR_STRENGTH * stray @ stray, gradient + 2 * PRIOR_STRENGTH * stray

    bounds = np.column_stack([usual - REACH, usual + REACH])
    best = minimize(loss, usual, jac=True, bounds=bounds, options={"maxfun": STEPS}).x
    return np.exp(best[:-1]).astype(np.float32), float(np.exp(best[-1]))
