"""Fitting the head: kernel ridge regression, with its leave-one-out predictions for free."""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cholesky, lapack, qr

from routing.student.model import Floats, Head, kernel

AXES = 384


def fit_head(
    points: Floats,
    targets: Floats,
    labels: NDArray[np.integer],
    *,
    sharpness: Floats,
    noise: float,
    rng: np.random.Generator,
) -> tuple[Head, Floats, Floats]:
    """Return the head, and its reading of each point as if that point had been left out.

    Points (m, f) and targets (m, k) are sorted by label, and every option has one. The left-out
    scores are exact and need no refit (Rasmussen and Williams, 2006, equation 5.12).
    """
    axes = _main_axes(points, rng)
    landmarks = points @ axes
    remainders = points - landmarks @ axes.T
    first_of_option = np.searchsorted(labels, np.arange(targets.shape[1]))
    similarity = landmarks @ landmarks.T
    # The kernel's slope between unrelated points, whose similarity is near 0.
    slope = sharpness * np.exp(-sharpness)
    gram = kernel(similarity, sharpness)
    gram += slope * (remainders @ remainders.T)
    # Along few axes a point is less like itself than it should be; what is missing is noise.
    np.fill_diagonal(gram, np.maximum(gram.diagonal(), 1))
    np.fill_diagonal(similarity, -1)
    nearest = np.maximum.reduceat(similarity, first_of_option, axis=1)

    root = inverse_root(gram, ridge=noise)
    base_rates = targets.mean(axis=0)
    weights = root.T @ (root @ (targets - base_rates))
    left_out = targets - weights / np.einsum("ij,ij->j", root, root)[:, None]
    linear_weights = slope * (remainders.T @ weights)
    head = Head(axes, landmarks, first_of_option, sharpness, weights, linear_weights, base_rates)
    return head, left_out, nearest


def inverse_root(gram: Floats, *, ridge: float) -> Floats:
    """Return the lower triangular R for which RᵀR inverts gram + ridge · I. Overwrites `gram`."""
    gram[np.diag_indices_from(gram)] += ridge
    # The transpose is the same matrix in the order that LAPACK can work on in place.
    factor = cholesky(gram.T, lower=True, overwrite_a=True)
    return lapack.strtri(factor, lower=True, overwrite_c=True)[0]


def _main_axes(points: Floats, rng: np.random.Generator) -> Floats:
    """Return orthonormal columns that hold most of the points (Halko and others, 2011)."""
    mix = rng.standard_normal((len(points), min(AXES, len(points))), dtype=np.float32)
    return qr(points.T @ (points @ (points.T @ mix)), mode="economic")[0]
