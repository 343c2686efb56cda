"""Naive Bayes on spelling: a second opinion for the gate, whose mistakes are not the head's."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from routing.student.embedding import Floats
from routing.student.spelling import count_runs, measure_rarity, vocabulary

# Each option is taken to have shown each run this many times more than it did.
PSEUDOCOUNT = 0.1


@dataclass(frozen=True)
class Bayes:
    known_runs: NDArray[np.int16]  # each bucket's row below, or -1
    log_chances: NDArray[np.float16]  # (vocabulary, options)

    def read(self, texts: Sequence[str]) -> Floats:
        """Return the evidence for each option, of shape (n, options)."""
        evidence = np.empty((len(texts), self.log_chances.shape[1]))
        for row, text in zip(evidence, texts, strict=True):
            row[:] = _evidence(self.log_chances[_runs(text, self.known_runs)].astype(np.float32))
        return evidence


def fit_bayes(
    texts: Sequence[str], labels: NDArray[np.integer], *, options: int
) -> tuple[Bayes, Floats]:
    """Return the model, and its reading of each text as if that text had been left out."""
    known = vocabulary(measure_rarity(texts))
    runs = [_runs(text, known) for text in texts]
    counts = np.full((known.max(initial=0) + 1, options), PSEUDOCOUNT)
    for rows, label in zip(runs, labels, strict=True):
        counts[rows, label] += 1
    totals = counts.sum(axis=0)
    log_chances = np.log(counts / totals)

    left_out = np.empty((len(texts), options))
    for reading, rows, label in zip(left_out, runs, labels, strict=True):
        logs = log_chances[rows]
        logs[:, label] = np.log((counts[rows, label] - 1) / (totals[label] - len(rows)))
        reading[:] = _evidence(logs)
    return Bayes(known, log_chances.astype(np.float16)), left_out


def _runs(text: str, known: NDArray[np.int16]) -> NDArray[np.int16]:
    rows = known[count_runs(text)[0]]
    return rows[rows >= 0]


def _evidence(logs: Floats) -> Floats:
    """Runs overlap, so they are far from independent: n of them count as √n."""
    total = logs.sum(axis=0)
    return (total - total.mean()) / np.sqrt(len(logs) + 1)
