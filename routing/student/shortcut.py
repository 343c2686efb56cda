"""A linear model on spelling alone, which answers the plainest cases without the encoder.

It imitates the labels that the cascade gave to all traffic, and keeps only the cases on which it
hardly ever departs from them. It is part of its student, so the certificate counts its losses.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix
from scipy.special import expit

from routing.stats.logistic import fit_logistic
from routing.student.spelling import VOCABULARY, count_runs, measure_rarity, vocabulary

HELD_OUT = 0.25
# Below this share of cases, the time saved is not worth any of the budget.
LEAST_SHARE = 0.3
# One telling word in an otherwise strange text must not slip past the novelty gate.
UNFAMILIAR_SHARE = 0.01
# From a linear SVM's scores, which lie near ±1, to logits.
SCALE = 6


@dataclass(frozen=True)
class Shortcut:
    idf: NDArray[np.float16]  # of each bucket of runs
    rows: NDArray[np.int16]  # each bucket's row of slopes; -1, a row of zeros, for the rest
    slopes: NDArray[np.float16]  # (vocabulary + 1, options)
    least_margin: NDArray[np.float64]  # scalar
    least_familiarity: NDArray[np.float32]  # scalar: the share of a text in the vocabulary
    precision: NDArray[np.float64]  # scalar: how often its answers are expected to be right

    def answer(self, text: str) -> tuple[NDArray[np.float64], float] | None:
        """Return probabilities and a confidence between 1 and 2, above any from the encoder."""
        rows, values = _features(text, self.idf, self.rows)
        if np.square(values[rows >= 0]).sum() < self.least_familiarity:
            return None
        scores = values @ self.slopes[rows].astype(np.float32)
        second, best = np.argpartition(scores, -2)[-2:]
        if (margin := float(scores[best] - scores[second])) < self.least_margin:
            return None
        scores[best] = -np.inf
        odds = np.exp(SCALE * (scores - scores[second]), dtype=np.float64)
        probabilities = (1 - self.precision) / odds.sum() * odds
        probabilities[best] = self.precision
        return probabilities, 1 + margin / (1 + margin)


def fit_shortcut(
    texts: Sequence[str],
    labels: NDArray[np.integer],
    certainty: NDArray[np.float64],
    *,
    options: int,
    allowance: float,
) -> Shortcut | None:
    """Return a shortcut that is expected to depart from the labels on `allowance` of all cases.

    The texts are distinct, and `certainty` is the chance that each label is right.
    None if it would take too few cases.
    """
    order = np.random.default_rng(0).permutation(len(texts))
    held, taught = np.split(order, [int(HELD_OUT * len(texts))])
    if len(np.unique(labels[taught])) < 2:
        return None
    rarity, rows = _vocabulary([texts[row] for row in taught])
    features = _matrix(texts, rarity, rows)
    scores = features[held] @ _fit_weights(features[taught], labels[taught], options).astype(float)
    margins = np.diff(np.sort(scores, axis=1)[:, -2:], axis=1)[:, 0]
    risks = _risks(margins, departs=scores.argmax(axis=1) != labels[held])

    surest = np.argsort(-margins)
    taken = surest[np.cumsum(risks[surest]) <= allowance * len(held)]
    if len(taken) < max(LEAST_SHARE * len(held), 1) or margins[taken[-1]] <= 0:
        return None
    precision = np.array(np.mean((1 - risks[taken]) * certainty[held[taken]]))
    familiarity = features[held[taken], :VOCABULARY].power(2).sum(axis=1).A1
    limits = margins[taken[-1]], np.quantile(familiarity, UNFAMILIAR_SHARE)
    return Shortcut(rarity, rows, _fit_weights(features, labels, options), *limits, precision)


def _risks(margins: NDArray[np.float64], *, departs: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Return each case's chance of departing. The allowance is a case or two, too few to count."""
    logits = SCALE * margins[:, None]
    intercept, slopes = fit_logistic(logits, departs, np.ones(len(departs)))
    return expit(intercept + logits @ slopes)


def _vocabulary(texts: Sequence[str]) -> tuple[NDArray[np.float16], NDArray[np.int16]]:
    """Runs never seen count as the rarest, so unfamiliar text shrinks every margin."""
    rarity = measure_rarity(texts)
    idf = np.where(rarity, rarity, 1 + np.log(len(texts)))
    return idf.astype(np.float16), vocabulary(rarity)


def _features(text: str, rarity: NDArray, rows: NDArray) -> tuple[NDArray, NDArray[np.float32]]:
    buckets, _ = count_runs(text)
    values = rarity[buckets].astype(np.float32)
    return rows[buckets], values / max(np.sqrt(values @ values), 1)


def _matrix(texts: Sequence[str], rarity: NDArray, rows: NDArray) -> csr_matrix:
    columns, values = zip(*(_features(text, rarity, rows) for text in texts), strict=True)
    starts = np.cumsum([0, *map(len, columns)])
    entries = np.concatenate(values), np.concatenate(columns) % (VOCABULARY + 1), starts
    return csr_matrix(entries, shape=(len(texts), VOCABULARY + 1))


def _fit_weights(features: csr_matrix, labels: NDArray, options: int) -> NDArray[np.float16]:
    # Imported here, so that a process which only answers never loads it.
    from sklearn.svm import LinearSVC

    svm = LinearSVC(C=1.5, tol=0.1, dual=True, fit_intercept=False, random_state=0)
    fitted = svm.fit(features[:, :VOCABULARY], labels).coef_.T
    if len(svm.classes_) == 2:
        fitted = np.hstack([-fitted, fitted])
    # An option that never occurred scores as low as any that did.
    weights = np.repeat(fitted.min(axis=1, keepdims=True), options, axis=1)
    weights[:, svm.classes_] = fitted
    return np.pad(weights, ((0, 1), (0, 0))).astype(np.float16)
