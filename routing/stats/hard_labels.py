"""Probabilities for a teacher that gives only a label, learned from people's verdicts.

A teacher is wrong more often on some labels, and where the student thinks otherwise. The
student's opinion must date from before it was trained on the case, or it merely echoes the
teacher.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel
from scipy.special import expit

from routing.stats.checks import checked_indices, checked_probabilities, checked_weights
from routing.stats.logistic import fit_logistic, share_out

FEWEST_VERDICTS = 30


class Odds(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """Log odds that the teacher is right: a level for each label, plus the student's say."""

    levels: tuple[float, ...]
    slopes: tuple[float, ...] = ()


class RiskModel(BaseModel, frozen=True, extra="forbid"):
    alone: Odds
    with_student: Odds | None = None

    def apply(self, label: ArrayLike, student: ArrayLike | None = None) -> NDArray[np.float64]:
        """Return a distribution, shape (..., labels), for the teacher's label indices (...).

        What the teacher's label does not get goes to the others: evenly with no student, and
        otherwise by the student's probabilities. The teacher's label need not come out on top.
        """
        label = np.asarray(label, dtype=np.intp)
        chosen = np.arange(len(self.alone.levels)) == label[..., None]
        if student is None or self.with_student is None:
            return share_out(chosen, expit(np.take(self.alone.levels, label)), 1.0)
        student, odds = np.asarray(student, dtype=float), self.with_student
        log_odds = np.take(odds.levels, label) + _opinion(chosen, student) @ odds.slopes
        return share_out(chosen, expit(log_odds), student)


def fit_risk_model(
    teacher: ArrayLike,
    truth: ArrayLike,
    *,
    labels: int,
    student: ArrayLike | None = None,
    weights: ArrayLike | None = None,
) -> RiskModel | None:
    """Return the model, or None with fewer than `FEWEST_VERDICTS` verdicts.

    `teacher` and `truth` are indices into the question's `labels`; a label that the teacher
    never gave gets the common level. `student` has shape (cases, labels), with a row of NaN
    where there was none. `weights` are 1 / the chance that a case got a verdict.
    """
    teacher, truth = checked_indices(teacher, labels=labels), checked_indices(truth, labels=labels)
    weights = checked_weights(weights, cases=len(truth))
    if len(truth) < FEWEST_VERDICTS:
        return None
    chosen, right = np.arange(labels) == teacher[:, None], teacher == truth
    alone = _fit_odds(chosen, np.empty((len(truth), 0)), right, weights)
    student = np.full(chosen.shape, np.nan) if student is None else np.asarray(student, float)
    seen = ~np.isnan(student).any(axis=1)
    if seen.sum() < FEWEST_VERDICTS:
        return RiskModel(alone=alone)
    opinion = _opinion(chosen[seen], checked_probabilities(student[seen]))
    with_student = _fit_odds(chosen[seen], opinion, right[seen], weights[seen])
    return RiskModel(alone=alone, with_student=with_student)


def _fit_odds(
    chosen: NDArray[np.bool_],
    opinion: NDArray[np.float64],
    right: NDArray[np.bool_],
    weights: NDArray[np.float64],
) -> Odds:
    intercept, slopes = fit_logistic(np.hstack([chosen, opinion]), right, weights)
    labels = chosen.shape[1]
    levels = tuple(intercept + offset for offset in slopes[:labels])
    return Odds(levels=levels, slopes=tuple(slopes[labels:]))


def _opinion(chosen: NDArray[np.bool_], student: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the student's log probability of the teacher's label and of its best rival."""
    sides = np.stack([(student * chosen).max(axis=-1), (student * ~chosen).max(axis=-1)], axis=-1)
    # A student taught by this teacher is no judge of odds beyond a thousand to one.
    return np.log(sides + 1e-3)
