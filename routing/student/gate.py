"""From several opinions of a case to its label, and the chance that the label is right.

An opinion has shape (cases, options), and is higher for an option that it favours. The first is
the head's scores, which choose the label; the second, each option's nearest landmark.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from routing.student.embedding import Floats


@dataclass(frozen=True)
class Predictions:
    probabilities: NDArray[np.float64]
    labels: NDArray[np.intp]
    confidence: NDArray[np.float64]  # the chance that the label is right; thresholds act on it
    novel: NDArray[np.bool_]


@dataclass(frozen=True)
class Gate:
    scale: Floats  # scalar, from scores to logits
    coefficients: Floats  # (options, signals)
    novelty_limit: Floats  # scalar

    def judge(self, opinions: Sequence[Floats]) -> Predictions:
        labels, signals, rivals = gate_signals(opinions, self.scale)
        confidence = np.exp(-np.logaddexp(0, -np.vecdot(signals, self.coefficients[labels])))
        # However doubtful, the label stays just ahead of its strongest rival.
        strongest = rivals.max(axis=1)
        top = np.maximum(confidence, strongest / (1 + strongest) + 1e-6)
        probabilities = rivals * (1 - top[:, None])
        probabilities[np.arange(len(labels)), labels] = top
        novel = opinions[1].max(axis=1) < self.novelty_limit
        return Predictions(probabilities, labels, confidence, novel)


def gate_signals(
    opinions: Sequence[Floats], scale: Floats
) -> tuple[NDArray[np.intp], Floats, Floats]:
    """Return the best options, the signs that they are right, and a distribution over the rest.

    The signs are a constant; the best option's log odds under a softmax of the scores; and for
    each opinion, that option's lead over its strongest rival and the sum of the two.
    """
    stack = np.array(opinions, dtype=np.float64)
    labels = stack[0].argmax(axis=1)
    chosen = labels[:, None] == np.arange(stack.shape[2])
    others = np.where(chosen, -np.inf, stack)
    best, second = stack[:, chosen], others.max(axis=2)
    odds = np.exp(scale * (others[0] - second[0, :, None]))
    total, leads = odds.sum(axis=1), best - second
    signals = np.vstack(
        [np.ones(len(labels)), scale * leads[0] - np.log(total), leads, best + second]
    )
    return labels, signals.T, odds / total[:, None]
