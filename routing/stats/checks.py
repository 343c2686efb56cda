"""Checks on the arrays that fitting and scoring functions are handed."""

import numpy as np
from numpy.typing import ArrayLike, NDArray


def checked_weights(weights: ArrayLike | None, *, cases: int) -> NDArray[np.float64]:
    """Return one weight per case, scaled to sum to the effective number of cases (Kish, 1965).

    A case labelled with chance p weighs 1 / p. The scaling keeps a few heavy cases from passing
    for plenty of evidence. None weighs all alike.
    """
    weights = np.ones(cases) if weights is None else np.asarray(weights, dtype=float)
    if weights.shape != (cases,) or not np.all(np.isfinite(weights) & (weights > 0)):
        raise ValueError(f"weights must be {cases} positive numbers, one for each case")
    return weights * weights.sum() / (weights @ weights) if cases else weights


def checked_probabilities(probabilities: ArrayLike) -> NDArray[np.float64]:
    probabilities = np.asarray(probabilities, dtype=float)
    if not np.all((probabilities >= 0) & (probabilities <= 1 + 1e-6)):
        raise ValueError("probabilities must be between 0 and 1")
    return np.minimum(probabilities, 1)


def checked_indices(indices: ArrayLike, *, labels: int) -> NDArray[np.intp]:
    indices = np.asarray(indices, dtype=np.intp)
    if np.any((indices < 0) | (indices >= labels)):
        raise ValueError(f"a label must be an index from 0 to {labels - 1}")
    return indices


def checked_answers(
    probabilities: ArrayLike, truth: ArrayLike
) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
    """Return probabilities of shape (cases, labels) and each case's true label as an index.

    There is a column for every label of the question, whether or not any case has it.
    """
    probabilities = checked_probabilities(probabilities)
    if probabilities.ndim != 2 or np.shape(truth) != probabilities.shape[:1]:
        raise ValueError("probabilities must have shape (cases, labels), and truth (cases,)")
    return probabilities, checked_indices(truth, labels=probabilities.shape[1])
