"""A fitted student: its predictions, and the bytes it is stored as."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from routing.student.embedding import sentence_vectors


@dataclass(frozen=True)
class Predictions:
    probabilities: NDArray[np.float64]
    labels: NDArray[np.intp]
    confidence: NDArray[np.float64]
    novel: NDArray[np.bool_]


@dataclass(frozen=True)
class Student:
    landmarks: NDArray[np.float32]
    weights: NDArray[np.float32]
    sharpness: NDArray[np.float64]
    novelty_limit: NDArray[np.float32]

    def predict(self, texts: Sequence[str], embeddings: NDArray[np.float16]) -> Predictions:
        similarity = sentence_vectors(embeddings) @ self.landmarks.T
        logits = self.sharpness * (np.exp(2 * (similarity - 1)) @ self.weights).astype(np.float64)
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        probabilities = odds / odds.sum(axis=1, keepdims=True)
        return Predictions(
            probabilities=probabilities,
            labels=probabilities.argmax(axis=1),
            confidence=probabilities.max(axis=1),
            novel=similarity.max(axis=1) < self.novelty_limit,
        )

    def to_bytes(self) -> bytes:
        buffer = io.BytesIO()
        np.savez(buffer, allow_pickle=False, **vars(self))
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self:
        return cls(**np.load(io.BytesIO(stored), allow_pickle=False))
