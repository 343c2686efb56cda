"""Fitting a student to labelled cases."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import inv
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from routing.student.embedding import sentence_vectors
from routing.student.model import Student

MAX_LANDMARKS = 4000


@dataclass(frozen=True)
class Examples:
    """Distinct labelled inputs, oldest first. `soft` holds a distribution for each, if known."""

    texts: Sequence[str]
    embeddings: NDArray[np.float16]
    labels: NDArray[np.integer]
    soft: NDArray[np.float32] | None = None


def fit(examples: Examples, *, descriptions: Examples, seed: int = 0) -> Student:
    """Return a student fitted to the examples and to one description of each option."""
    rows = np.concatenate([examples.embeddings, descriptions.embeddings])[-MAX_LANDMARKS:]
    labels = np.concatenate([examples.labels, descriptions.labels])[-MAX_LANDMARKS:]
    targets = np.eye(len(descriptions.labels), dtype=np.float32)[labels]
    landmarks = sentence_vectors(rows)
    similarity = landmarks @ landmarks.T
    precision = inv(np.exp(2 * (similarity - 1)) + 0.2 * np.eye(len(rows), dtype=np.float32))
    weights = precision @ targets
    left_out = targets - weights / precision.diagonal()[:, None]
    sharpness = minimize_scalar(
        lambda scale: -(log_softmax(scale * left_out, axis=1) * targets).sum(), bounds=(3, 20)
    ).x
    np.fill_diagonal(similarity, -1)
    limit = np.quantile(similarity.max(axis=1), 0.005)
    return Student(landmarks, weights, np.array(sharpness), np.array(limit))
