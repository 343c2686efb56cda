"""Fitting one tier's calibration and shortlists to people's labels. No query runs here."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtrc

from routing.learning.history import FOLDS, History, Opinions
from routing.router import Said
from routing.stats.bounds import CONFIDENCE
from routing.stats.calibration import FEWEST_CASES, fit_calibrator
from routing.stats.checks import checked_weights
from routing.stats.conformal import Shortlister, conformal_rank, fit_shortlister, set_thresholds
from routing.stats.hard_labels import RiskModel, fit_risk_model
from routing.tuning import TierTuning

# Base rates are looked at daily, and following mere noise would spoil a good calibration.
SHIFT_SIGNIFICANCE = 0.001
FORCED_METHODS = {
    "plain": Shortlister(method="plain"),
    "per-class": Shortlister(method="plain"),
    "aps": Shortlister(method="aps"),
    "raps": Shortlister(method="raps", penalty=0.01, free_ranks=3),
}


def fit_tier(history: History, opinions: Opinions) -> TierTuning:
    """Fit a calibrator to the answers that have probabilities, and a risk model to the rest."""
    rows, weights = history.fitting & opinions.answered, history.fitting_weights
    full, bare = rows & opinions.has_probabilities, rows & ~opinions.has_probabilities

    def risk_model(among: NDArray[np.bool_]) -> RiskModel | None:
        return fit_risk_model(
            opinions.label[among],
            history.truth[among],
            labels=len(history.route.labels),
            student=history.student.raw[among],
            weights=weights[among],
        )

    model = risk_model(bare)
    folds = range(FOLDS if model else 0)
    return TierTuning(
        calibrator=fit_calibrator(opinions.raw[full], history.truth[full], weights[full]),
        risk_model=model,
        without_fold=tuple(risk_model(bare & (history.folds != fold)) for fold in folds),
        verdicts=rows.sum(),
        effective_verdicts=checked_weights(weights[rows], cases=rows.sum()).sum(),
    )


def with_shortlists(tier: TierTuning, history: History, said: Said) -> TierTuning:
    """Add conformal shortlists, once there are enough spot checks to leave any label out."""
    spec = history.route.policy.shortlist
    rows = history.uniform & said.answered
    if spec.automate_only_single:
        # The shortlist then helps to choose what is automated, which `max_error` must test afresh.
        rows = rows & history.fitting
    raw, truth, rate = said.raw[rows], history.truth[rows], spec.miss_rate
    confidence = CONFIDENCE if spec.method == "miss-rate" else None
    if conformal_rank(len(truth), miss_rate=rate, confidence=confidence) > len(truth):
        shortlister = None
    elif forced := FORCED_METHODS.get(spec.method):
        per_label = spec.method == "per-class"
        shortlister = set_thresholds(forced, raw, truth, miss_rate=rate, per_label=per_label)
    else:
        shortlister = fit_shortlister(raw, truth, miss_rate=rate, confidence=confidence)
    return tier.model_copy(update={"shortlister": shortlister, "spot_checks": len(truth)})


def follow_base_rates(tier: TierTuning, recent: NDArray[np.float64]) -> TierTuning:
    """Correct for the labels' shares in `recent` claims, if they have moved beyond doubt.

    The test is Pearson's, of two samples. Probabilities vary less than labels, so it errs
    towards leaving things alone.
    """
    calibrator = tier.calibrator.model_copy(update={"shift": ()})
    if calibrator.base_rates and len(recent) >= FEWEST_CASES:
        sizes = np.array([tier.effective_verdicts, len(recent)])
        then, now = np.array(calibrator.base_rates), calibrator.apply(recent).mean(axis=0)
        pooled = np.average([then, now], axis=0, weights=sizes)
        statistic = np.sum((now - then) ** 2 / pooled) / np.sum(1 / sizes)
        if chdtrc(len(then) - 1, statistic) < SHIFT_SIGNIFICANCE:
            calibrator = calibrator.shifted_to(recent)
    return tier.model_copy(update={"calibrator": calibrator})
