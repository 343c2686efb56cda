"""A fitted student: its predictions, and the bytes it is stored as.

Shapes: n cases, k options, m landmarks, d numbers in an embedding, f in a point.
"""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from routing.student.embedding import LAYOUT, unit
from routing.student.shortcut import Shortcut
from routing.student.spelling import sketch

Floats = NDArray[np.floating]

# Cases are taken this many at a time, so that memory does not grow with their number.
BATCH = 2000


@dataclass(frozen=True)
class Predictions:
    probabilities: NDArray[np.float64]
    labels: NDArray[np.intp]
    confidence: NDArray[np.float64]  # the chance that the label is right; thresholds act on it
    novel: NDArray[np.bool_]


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
    landmarks: Floats  # (m, r), grouped by option
    first_of_option: NDArray[np.intp]  # (k,) where each group starts; none is empty
    sharpness: Floats  # scalar
    weights: Floats  # (m, k)
    linear_weights: Floats  # (f, k)
    base_rates: Floats  # (k,)

    def read(self, points: Floats) -> tuple[Floats, Floats]:
        """Return each option's score and its nearest landmark's similarity, both (n, k)."""
        similarity = points @ self.axes @ self.landmarks.T
        scores = kernel(similarity, self.sharpness) @ self.weights + points @ self.linear_weights
        nearest = np.maximum.reduceat(similarity, self.first_of_option, axis=1)
        return scores + self.base_rates, nearest


@dataclass(frozen=True)
class Gate:
    """Turns the head's reading into probabilities, and tells familiar cases from novel ones."""

    scale: Floats  # scalar, from scores to logits
    coefficients: Floats  # one for each signal
    offsets: Floats  # (k,)
    novelty_limit: Floats  # scalar

    def judge(self, scores: Floats, nearest: Floats) -> Predictions:
        labels, signals, rivals = gate_signals(scores, nearest, self.scale)
        log_odds = signals @ self.coefficients + self.offsets[labels]
        confidence = np.exp(-np.logaddexp(0, -log_odds))
        # However doubtful, the label stays just ahead of its strongest rival.
        strongest = rivals.max(axis=1)
        top = np.maximum(confidence, strongest / (1 + strongest) + 1e-6)
        probabilities = rivals * (1 - top[:, None])
        probabilities[np.arange(len(labels)), labels] = top
        novel = nearest.max(axis=1) < self.novelty_limit
        return Predictions(probabilities, labels, confidence, novel)


@dataclass(frozen=True)
class Student:
    space: Space
    head: Head
    gate: Gate
    shortcut: Shortcut | None = None

    def answer(self, texts: Sequence[str], embed: Callable[[], NDArray[np.float16]]) -> Predictions:
        """Answer cases by the shortcut where it will. `embed` is called only if it leaves any."""
        quick = [self.shortcut and self.shortcut.answer(text) for text in texts]
        if all(quick):
            probabilities = np.empty((len(texts), len(self.gate.offsets)))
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
        readings = [
            self.head.read(self.space.place(texts[rows], embeddings[rows]))
            for rows in batches(len(texts))
        ]
        scores, nearest = map(np.concatenate, zip(*readings, strict=True))
        return self.gate.judge(scores, nearest)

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
            for part in (Space, Head, Gate, Shortcut)
            if fields(part)[0].name in arrays
        ]
        return cls(*parts)


def batches(count: int) -> list[slice]:
    """Return slices that cover `count` rows. No rows make one empty batch."""
    return [slice(start, start + BATCH) for start in range(0, max(count, 1), BATCH)]


def kernel(similarity: Floats, sharpness: Floats) -> Floats:
    return np.exp(sharpness * (similarity - 1))


def gate_signals(
    scores: Floats, nearest: Floats, scale: Floats
) -> tuple[NDArray[np.intp], Floats, Floats]:
    """Return the best options, the signs that they are right, and a distribution over the rest.

    The first signal is the best option's log odds under a softmax of the scores. The others
    are scaled to vary about as much as each other, since one prior serves them all.
    """
    labels = scores.argmax(axis=1)
    chosen = labels[:, None] == np.arange(scores.shape[1])
    others = np.where(chosen, -np.inf, scores.astype(np.float64))
    best, second = scores[chosen], others.max(axis=1)
    odds = np.exp(scale * (others - second[:, None]))
    total = odds.sum(axis=1)
    signals = [
        (scale * (best - second) - np.log(total)) / 4,
        2 * best - 1,
        2 * second,
        4 * nearest[chosen] - 2,
        4 * np.where(chosen, -1, nearest).max(axis=1) - 2,
        np.ones(len(labels)),
    ]
    return labels, np.column_stack(signals), odds / total[:, None]
