from dataclasses import astuple

import numpy as np
import pytest
from sklearn.metrics import brier_score_loss

from routing.stats.scores import brier_parts, brier_score, reliability_bins


def happening(times, cases):
    return np.arange(cases) < times


@pytest.mark.parametrize(
    ("rate", "report", "score"),
    [
        (100, 0.8, 0.04),
        (0, 0.8, 0.64),
        (80, 0.8, 0.16),
        (80, 0.95, 0.1825),
        (80, 0.5, 0.25),
        (60, 0.6, 0.24),
        (60, 0.99, 0.3921),
    ],
)
def test_the_brier_score_is_least_for_an_honest_report(rate, report, score):
    assert brier_score(np.full(100, report), happening(rate, 100)) == pytest.approx(score)


def test_five_cases_cannot_show_that_a_claim_is_off():
    (point,) = reliability_bins([0.78, 0.80, 0.82, 0.81, 0.79], [1, 1, 0, 1, 0])

    assert (point.claimed, point.observed.value) == pytest.approx((0.8, 0.6))
    assert point.observed.lower < 0.8 < point.observed.upper


def test_two_calibrated_models_differ_in_resolution():
    outcomes = np.r_[happening(10, 50), happening(40, 50)]

    vague = brier_parts(np.full(100, 0.5), outcomes)
    sharp = brier_parts(np.repeat([0.2, 0.8], 50), outcomes)

    assert astuple(vague) == pytest.approx((0.25, 0, 0, 0.25))
    assert astuple(sharp) == pytest.approx((0.16, 0, 0.09, 0.25))


def test_weighted_parts_recover_a_known_miscalibration():
    rng = np.random.default_rng(0)
    forecasts = rng.uniform(0.2, 1, 50_000)
    outcomes = rng.random(50_000) < forecasts - 0.2
    chances = np.where(outcomes, 0.2, 1)
    seen = rng.random(50_000) < chances

    parts = brier_parts(forecasts[seen], outcomes[seen], chances[seen])

    assert parts.score == pytest.approx(
        brier_score_loss(outcomes[seen], forecasts[seen], sample_weight=1 / chances[seen])
    )
    assert astuple(parts)[1:] == pytest.approx((0.2**2, 0.8**2 / 12, 0.24), abs=0.004)


def test_exact_0_and_1_have_bins():
    assert [point.claimed for point in reliability_bins([1, 0, 1], [1, 0, 0])] == [0, 1]


def test_no_cases_have_no_score():
    assert (brier_score([], []), brier_parts([], []), reliability_bins([], [])) == (None, None, [])
