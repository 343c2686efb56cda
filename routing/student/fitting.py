"""Fitting a student to labelled cases."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from routing.student.bayes import fit_bayes
from routing.student.embedding import LAYOUT, Floats
from routing.student.gating import fit_gate
from routing.student.model import Space, Student
from routing.student.regression import fit_head
from routing.student.spelling import measure_rarity
from routing.student.tuning import tune_kernel

Rows = NDArray[np.intp]

# These bound the time to fit and to predict, however many labels there are.
MAX_LANDMARKS = 6000
TUNING_ROWS = 700
KEPT_OF_EACH_OPTION = 10
# The likeliest noise predicts best on average, but a smoother fit is less often sure and wrong.
SMOOTHING = 2.5


@dataclass(frozen=True)
class Examples:
    """Distinct labelled inputs, oldest first."""

    texts: Sequence[str]
    embeddings: NDArray[np.float16]  # (n, d)
    labels: NDArray[np.integer]  # (n,) indices of options
    soft: NDArray[np.float32] | None = None  # (n, k) the labeller's probabilities

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: Rows) -> "Examples":
        soft = None if self.soft is None else self.soft[rows]
        texts = [self.texts[row] for row in rows]
        return Examples(texts, self.embeddings[rows], self.labels[rows], soft)

    def targets(self, options: int) -> Floats:
        hard = np.eye(options, dtype=np.float32)[self.labels]
        return hard if self.soft is None else (hard + self.soft) / 2


def fit(examples: Examples, *, descriptions: Examples, seed: int = 0) -> Student:
    """Return a student fitted to at least one example, and one description of each option.

    The descriptions are training rows too, so an option with no example can still be chosen.
    """
    if not len(examples):
        raise ValueError("a student needs at least one example")
    rng = np.random.default_rng(seed)
    if len(examples) > MAX_LANDMARKS:
        examples = examples[_choose_landmarks(examples, descriptions, rng)]
    options = len(descriptions)
    space, sharpness, noise = _fit_space(examples[rng.permutation(len(examples))], options)

    labels = np.concatenate([examples.labels, descriptions.labels])
    grouped = np.argsort(labels, kind="stable")
    parts = examples, descriptions
    points = np.concatenate([space.place(part.texts, part.embeddings) for part in parts])[grouped]
    targets = np.concatenate([part.targets(options) for part in parts])[grouped]
    head, readings = fit_head(
        points, targets, labels[grouped], sharpness=sharpness, noise=SMOOTHING * noise, rng=rng
    )
    bayes, spelt = fit_bayes([*examples.texts, *descriptions.texts], labels, options=options)
    # Descriptions are not like traffic, so they do not calibrate.
    cases = grouped < len(examples)
    opinions = [opinion[cases] for opinion in (*readings, spelt[grouped])]
    return Student(space, head, bayes, fit_gate(opinions, labels[grouped][cases]))


def _fit_space(shuffled: Examples, options: int) -> tuple[Space, Floats, float]:
    """Return the space, the kernel's sharpness in it and the noise of the labels."""
    embeddings = shuffled.embeddings.astype(np.float32)
    spread = embeddings.std(axis=0).reshape(len(LAYOUT), -1)
    # Without a floor, a number that hardly varies here would swamp the rest when it does.
    spread += 0.1 * spread.mean(axis=1, keepdims=True) + 1e-4
    rarity = measure_rarity(shuffled.texts)
    space = Space(embeddings.mean(axis=0), spread.ravel(), rarity, shares=np.empty(0))
    few = shuffled[np.arange(min(len(shuffled), TUNING_ROWS))]
    weights, noise = tune_kernel(space.views(few.texts, few.embeddings), few.targets(options))
    return replace(space, shares=weights / weights.sum()), weights.sum(), noise


def _choose_landmarks(examples: Examples, descriptions: Examples, rng: np.random.Generator) -> Rows:
    """Return MAX_LANDMARKS rows: a first part spread over the options, and what it leaves unsure.

    The second part is chosen without looking at its labels. Choosing mistakes would collect
    the teacher's slips, and show the gate more errors than traffic has.
    """
    turn = np.empty(len(examples), np.intp)
    for option in np.unique(examples.labels):
        rows = np.flatnonzero(examples.labels == option)
        turn[rows[::-1]] = np.arange(len(rows))
    # A rare option keeps its newest examples. Beyond those, chance keeps the options' shares.
    priority = np.where(
        turn < KEPT_OF_EACH_OPTION, turn, KEPT_OF_EACH_OPTION + rng.random(len(turn))
    )
    first = np.argsort(priority)[: MAX_LANDMARKS // 2]
    scout = fit(examples[np.sort(first)], descriptions=descriptions, seed=int(rng.integers(2**32)))
    doubt = 1 - scout.predict(examples.texts, examples.embeddings).confidence
    # An exponential race: a draw without replacement, each row in proportion to its doubt.
    finish = rng.exponential(size=len(examples)) / (doubt + 1e-9)
    finish[first] = -1
    return np.sort(np.argsort(finish)[:MAX_LANDMARKS])
