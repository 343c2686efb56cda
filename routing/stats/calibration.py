"""Turning a tier's probabilities into ones that come true as often as they say."""

from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel
from scipy.optimize import isotonic_regression, minimize_scalar
from scipy.special import expit

from routing.stats.checks import checked_answers, checked_probabilities, checked_weights
from routing.stats.logistic import FLOOR, fit_logistic, log_odds, share_out, soften

Method = Literal["identity", "temperature", "platt", "isotonic"]
SIMPLEST_FIRST: tuple[Method, ...] = ("identity", "temperature", "platt", "isotonic")
FEWEST_CASES = 50
FOLDS = 5


class Calibrator(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """A map from claimed to calibrated probabilities. The default takes them as given.

    Temperature rescales every label. Platt and isotonic correct one probability and share out
    the rest in proportion: the first label's if there are two, so that a lean to one side is
    corrected too, and otherwise the top one. None of them needs to have seen a label.
    """

    method: Method = "identity"
    temperature: float = 1.0
    intercept: float = 0.0
    slope: float = 1.0
    claimed: tuple[float, ...] = ()  # with `observed`, the corners of the isotonic curve
    observed: tuple[float, ...] = ()
    base_rates: tuple[float, ...] = ()  # each label's share of the traffic that it was fitted to
    shift: tuple[float, ...] = ()  # each label's share now, over its base rate

    def apply(self, probabilities: ArrayLike) -> NDArray[np.float64]:
        """Return calibrated probabilities, shape (..., labels). The top label may change."""
        calibrated = self._correct(np.asarray(probabilities, dtype=float))
        return _normalise(calibrated * self.shift) if self.shift else calibrated

    def shifted_to(self, recent: ArrayLike) -> Self:
        """Return a copy for the base rates behind `recent`, unlabelled claimed probabilities."""
        if not self.base_rates:
            return self
        calibrated = self._correct(checked_probabilities(recent))
        shift = estimate_base_rates(calibrated, self.base_rates) / self.base_rates
        return self.model_copy(update={"shift": tuple(shift.tolist())})

    def _correct(self, probabilities: NDArray[np.float64]) -> NDArray[np.float64]:
        if self.method == "identity":
            return probabilities
        if self.method == "temperature":
            return _temper(probabilities, self.temperature)
        chosen, claim = _claims(probabilities)
        if self.method == "platt":
            chance = expit(self.intercept + self.slope * log_odds(claim))
        else:
            chance = np.interp(claim, self.claimed, self.observed)
        return share_out(chosen, chance, probabilities)


def fit_calibrator(
    probabilities: ArrayLike, truth: ArrayLike, weights: ArrayLike | None = None, seed: int = 0
) -> Calibrator:
    """Return the simplest method whose held-out log loss is within a standard error of the best.

    `probabilities` have shape (cases, labels) and were given before the tier learned from the
    case. `weights` are 1 / the chance that a case was labelled. Under `FEWEST_CASES` cases,
    nothing is fitted.
    """
    probabilities, truth = checked_answers(probabilities, truth)
    weights = checked_weights(weights, cases=len(truth))
    if len(truth) < FEWEST_CASES:
        return Calibrator()
    folds = np.random.default_rng(seed).permutation(len(truth)) % FOLDS
    losses = np.array(
        [_held_out_loss(method, probabilities, truth, weights, folds) for method in SIMPLEST_FIRST]
    )
    shares = weights / weights.sum()
    excess = losses - losses[(losses @ shares).argmin()]
    mean = excess @ shares
    error = np.sqrt((excess - mean[:, None]) ** 2 @ shares**2)
    fitted = fit_method(SIMPLEST_FIRST[np.argmax(mean <= error)], probabilities, truth, weights)
    base_rates = _normalise(weights @ fitted.apply(probabilities) + FLOOR)
    return fitted.model_copy(update={"base_rates": tuple(base_rates.tolist())})


def fit_method(
    method: Method,
    probabilities: NDArray[np.float64],
    truth: NDArray[np.intp],
    weights: NDArray[np.float64],
) -> Calibrator:
    """Fit one method to at least one case."""
    if method == "identity":
        return Calibrator()
    if method == "temperature":
        best = minimize_scalar(
            lambda log: weights @ _log_loss(_temper(probabilities, np.exp(log)), truth),
            bounds=(-3, 3),
            options={"xatol": 1e-3},
        )
        return Calibrator(method=method, temperature=np.exp(best.x))
    chosen, claim = _claims(probabilities)
    came_true = chosen[np.arange(len(truth)), truth]
    if method == "platt":
        intercept, (slope,) = fit_logistic(log_odds(claim)[:, None], came_true, weights)
        return Calibrator(method=method, intercept=intercept, slope=slope)
    return _fit_isotonic(claim, soften(came_true, weights), weights)


def estimate_base_rates(calibrated: ArrayLike, base_rates: ArrayLike) -> NDArray[np.float64]:
    """Return each label's share of unlabelled cases (Saerens, Latinne and Decaestecker, 2002).

    Assumes that the probabilities, shape (cases, labels), are calibrated for `base_rates`, that
    the cases are a random draw, and that only the labels' shares have changed. One imagined
    case per label holds the estimate off 0; with no real ones it is `base_rates`.
    """
    before = np.asarray(base_rates, dtype=float)
    likelihood = checked_probabilities(calibrated).reshape(-1, len(before)) / before
    rates = before
    for _ in range(1000):
        counts = rates * (1 / (likelihood @ rates) @ likelihood)
        previous, rates = rates, _normalise(counts + len(before) * before)
        if np.abs(rates - previous).max() < 1e-6:
            break
    return rates


def _fit_isotonic(
    claim: NDArray[np.float64], targets: NDArray[np.float64], weights: NDArray[np.float64]
) -> Calibrator:
    """Join the centres of the flat steps, which keeps the ranking (Oron and Flournoy, 2017)."""
    claims, tie = np.unique(claim, return_inverse=True)
    mass = np.bincount(tie, weights)
    steps = isotonic_regression(np.bincount(tie, weights * targets) / mass, weights=mass)
    starts = steps.blocks[:-1]
    centres = np.add.reduceat(claims * mass, starts) / steps.weights
    return Calibrator(
        method="isotonic", claimed=centres.tolist(), observed=steps.x[starts].tolist()
    )


def _held_out_loss(
    method: Method,
    probabilities: NDArray[np.float64],
    truth: NDArray[np.intp],
    weights: NDArray[np.float64],
    folds: NDArray[np.intp],
) -> NDArray[np.float64]:
    losses = np.empty(len(truth))
    for fold in range(FOLDS):
        out = folds == fold
        fitted = fit_method(method, probabilities[~out], truth[~out], weights[~out])
        losses[out] = _log_loss(fitted.apply(probabilities[out]), truth[out])
    return losses


def _log_loss(probabilities: NDArray[np.float64], truth: NDArray[np.intp]) -> NDArray[np.float64]:
    return -np.log(probabilities[np.arange(len(truth)), truth] + FLOOR**2)


def _claims(probabilities: NDArray[np.float64]) -> tuple[NDArray[np.bool_], NDArray[np.float64]]:
    """Mark the label whose probability Platt and isotonic correct, and return that probability."""
    labels = np.arange(probabilities.shape[-1])
    if len(labels) == 2:
        return np.broadcast_to(labels == 0, probabilities.shape), probabilities[..., 0]
    return labels == probabilities.argmax(axis=-1, keepdims=True), probabilities.max(axis=-1)


def _temper(probabilities: NDArray[np.float64], temperature: float) -> NDArray[np.float64]:
    return _normalise((probabilities + FLOOR / probabilities.shape[-1]) ** (1 / temperature))


def _normalise(mass: NDArray[np.float64]) -> NDArray[np.float64]:
    return mass / mass.sum(axis=-1, keepdims=True)
