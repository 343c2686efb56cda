"""Fitting the head: kernel ridge regression, with its leave-one-out predictions for free."""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cholesky, lapack, qr

from routing.student.embedding import Floats, unit
from routing.student.model import Head, closest, kernel

AXES = 384


def fit_head(
    points: Floats,
    targets: Floats,
    labels: NDArray[np.integer],
    *,
    sharpness: Floats,
    noise: float,
    rng: np.random.Generator,
) -> tuple[Head, list[Floats]]:
    """Return the head, and its reading of each point as if that point had been left out.

    Points (m, f) and targets (m, k) are sorted by label, each option's description last. The
    left-out scores are exact and need no refit (Rasmussen and Williams, 2006, equation 5.12).
    """
    axes = _main_axes(points, rng)
    landmarks = points @ axes
    remainders = points - landmarks @ axes.T
    ends = np.searchsorted(labels, np.arange(targets.shape[1]), side="right") - 1
    similarity = landmarks @ landmarks.T
    # The kernel's slope between unrelated points, whose similarity is near 0.
    slope = sharpness * np.exp(-sharpness)
    gram = kernel(similarity, sharpness)
    gram += slope * (remainders @ remainders.T)
    # Along few axes a point is less like itself than it should be; what is missing is noise.
    np.fill_diagonal(gram, np.maximum(gram.diagonal(), 1))
    np.fill_diagonal(similarity, -1)
    nearest, described = closest(similarity, ends)
    centroids, central = _centroids(landmarks, labels)

    root = inverse_root(gram, ridge=noise)
    base_rates = targets.mean(axis=0)
    weights = root.T @ (root @ (targets - base_rates))
    left_out = targets - weights / np.einsum("ij,ij->j", root, root)[:, None]
    linear_weights = slope * (remainders.T @ weights)
    head = Head(axes, landmarks, ends, centroids, sharpness, weights, linear_weights, base_rates)
    return head, [left_out, nearest, described, central]


def inverse_root(gram: Floats, *, ridge: float) -> Floats:
    """Return the lower triangular R for which RᵀR inverts gram + ridge · I. Overwrites `gram`."""
    gram[np.diag_indices_from(gram)] += ridge
    # The transpose is the same matrix in the order that LAPACK can work on in place.
    factor = cholesky(gram.T, lower=True, overwrite_a=True)
    return lapack.strtri(factor, lower=True, overwrite_c=True)[0]


def _centroids(landmarks: Floats, labels: NDArray[np.integer]) -> tuple[Floats, Floats]:
    """Return each option's mean direction, and the landmarks' similarity to those of the others."""
    sums = np.add.reduceat(landmarks, np.unique(labels, return_index=True)[1])
    similarity = landmarks @ unit(sums).T
    without = unit(sums[labels] - landmarks)
    similarity[np.arange(len(labels)), labels] = np.vecdot(landmarks, without)
    return unit(sums), similarity


def _main_axes(points: Floats, rng: np.random.Generator) -> Floats:
    """Return orthonormal columns that hold most of the points (Halko and others, 2011)."""
    mix = rng.standard_normal((len(points), min(AXES, len(points))), dtype=np.float32)
    return qr(points.T @ (points @ (points.T @ mix)), mode="economic")[0]
