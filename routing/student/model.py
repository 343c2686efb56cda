"""A fitted student: its predictions, and the bytes it is stored as.

Shapes: n cases, k options, m landmarks, d numbers in an embedding, f in a point.
"""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from routing.student.bayes import Bayes
from routing.student.embedding import LAYOUT, Floats, unit
from routing.student.gate import Gate, Predictions
from routing.student.shortcut import Shortcut
from routing.student.spelling import sketch

# Cases are taken this many at a time, so that memory does not grow with their number.
BATCH = 2000


@dataclass(frozen=True)
class Space:
    """Places cases so that the dot product of two points is their similarity, at most 1."""

    centre: Floats  # (d,)
    spread: Floats  # (d,)
    rarity: Floats  # of each run of characters
    shares: Floats  # of each view in the similarity; they sum to 1

    def views(self, texts: Sequence[str], embeddings: NDArray[np.float16]) -> list[Floats]:
        """Return unit rows for each view in the embedding, and lastly for the spelling."""
        pooled = np.split((embeddings - self.centre) / self.spread, len(LAYOUT), axis=1)
        return [*map(unit, pooled), unit(sketch(texts, self.rarity))]

    def place(self, texts: Sequence[str], embeddings: NDArray[np.float16]) -> Floats:
        views = zip(self.views(texts, embeddings), np.sqrt(self.shares), strict=True)
        return np.hstack([view * length for view, length in views])


@dataclass(frozen=True)
class Head:
    """Kernel ridge regression: scores each option from a case's similarity to the landmarks.

    Similarity is measured along the r main axes of the landmarks. The little that lies off them
    enters the kernel linearly, so it folds into one matrix however many landmarks there are.
    """

    axes: Floats  # (f, r)
    landmarks: Floats  # (m, r), grouped by option; each group ends with its description
    ends: NDArray[np.intp]  # (k,) the row of each description
    centroids: Floats  # (k, r) unit rows
    sharpness: Floats  # scalar
    weights: Floats  # (m, k)
    linear_weights: Floats  # (f, k)
    base_rates: Floats  # (k,)

    def read(self, points: Floats) -> list[Floats]:
        """Return each option's score, and its nearest landmark's, description's and centroid's
        similarity. All are (n, k).
        """
        along = points @ self.axes
        similarity = along @ self.landmarks.T
        scores = kernel(similarity, self.sharpness) @ self.weights + points @ self.linear_weights
        return [scores + self.base_rates, *closest(similarity, self.ends), along @ self.centroids.T]


@dataclass(frozen=True)
class Student:
    space: Space
    head: Head
    bayes: Bayes
    gate: Gate
    shortcut: Shortcut | None = None

    def answer(self, texts: Sequence[str], embed: Callable[[], NDArray[np.float16]]) -> Predictions:
        """Answer cases by the shortcut where it will. `embed` is called only if it leaves any."""
        quick = [self.shortcut and self.shortcut.answer(text) for text in texts]
        if all(quick):
            probabilities = np.empty((len(texts), len(self.head.ends)))
            confidence, novel = np.empty(len(texts)), np.empty(len(texts), bool)
        else:
            slow = self.predict(texts, embed())
            probabilities, confidence, novel = slow.probabilities, slow.confidence, slow.novel
        for row, found in enumerate(quick):
            if found:
                (probabilities[row], confidence[row]), novel[row] = found, False
        return Predictions(probabilities, probabilities.argmax(axis=1), confidence, novel)

    def predict(self, texts: Sequence[str], embeddings: NDArray[np.float16]) -> Predictions:
        """Answer cases by the head, given their texts and their embeddings of shape (n, d)."""
        parts = [self._judge(texts[rows], embeddings[rows]) for rows in batches(len(texts))]
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return Predictions(*map(np.concatenate, columns))

    def _judge(self, texts: Sequence[str], embeddings: NDArray[np.float16]) -> Predictions:
        readings = self.head.read(self.space.place(texts, embeddings))
        return self.gate.judge([*readings, self.bayes.read(texts)])

    def to_bytes(self) -> bytes:
        parts = filter(None, vars(self).values())
        arrays = {name: array for part in parts for name, array in vars(part).items()}
        buffer = io.BytesIO()
        np.savez(buffer, allow_pickle=False, **arrays)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self:
        arrays = np.load(io.BytesIO(stored), allow_pickle=False)
        parts: list[Any] = [
            part(**{field.name: arrays[field.name] for field in fields(part)})
            for part in (Space, Head, Bayes, Gate, Shortcut)
            if fields(part)[0].name in arrays
        ]
        return cls(*parts)


def batches(count: int) -> list[slice]:
    """Return slices that cover `count` rows. No rows make one empty batch."""
    return [slice(start, start + BATCH) for start in range(0, max(count, 1), BATCH)]


def kernel(similarity: Floats, sharpness: Floats) -> Floats:
    return np.exp(sharpness * (similarity - 1))


def closest(similarity: Floats, ends: NDArray[np.intp]) -> tuple[Floats, Floats]:
    """Return the similarity to each option's nearest landmark, and to its description."""
    starts = np.concatenate([[0], ends[:-1] + 1])
    return np.maximum.reduceat(similarity, starts, axis=1), similarity[:, ends]
