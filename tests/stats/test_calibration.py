import subprocess
import sys

import numpy as np
import pytest
from scipy.special import expit, logit

from routing.stats.calibration import (
    SIMPLEST_FIRST,
    Calibrator,
    estimate_base_rates,
    fit_calibrator,
    fit_method,
)
from tests.stats.generated import draw_labels, honest_answers, sharpen


def yes_no(p):
    return np.c_[p, 1 - p]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_honest_probabilities_are_left_alone(rng):
    assert fit_calibrator(*honest_answers(rng, 1000)).method == "identity"


def test_overconfidence_is_undone_by_temperature(rng):
    honest, truth = honest_answers(rng, 3000, spread=1)
    calibrator = fit_calibrator(sharpen(honest, 2), truth)

    assert calibrator.method == "temperature"
    assert calibrator.temperature == pytest.approx(2, rel=0.1)


@pytest.mark.parametrize(
    ("method", "real_rate"),
    [
        ("platt", lambda p: expit(logit(p) - 1.5)),
        ("isotonic", lambda p: np.where(p > 0.7, 0.9, 0.1)),
    ],
)
def test_a_lean_or_a_step_gets_the_method_that_can_follow_it(rng, method, real_rate):
    claimed = rng.uniform(0.01, 0.99, 4000)
    calibrator = fit_calibrator(yes_no(claimed), draw_labels(rng, yes_no(real_rate(claimed))))
    probes = np.array([0.2, 0.4, 0.85])

    assert calibrator.method == method
    assert calibrator.apply(yes_no(probes))[:, 0] == pytest.approx(real_rate(probes), abs=0.04)


def test_weights_undo_labelling_that_favoured_mistakes(rng):
    truth = (rng.random(20_000) < 0.1).astype(int)
    chances = np.where(truth == 1, 0.5, 0.05)
    seen = rng.random(len(truth)) < chances
    claimed = yes_no(np.full(seen.sum(), 0.99))

    weighted = fit_calibrator(claimed, truth[seen], 1 / chances[seen])

    assert weighted.apply([0.99, 0.01])[0] == pytest.approx(0.9, abs=0.02)
    assert fit_calibrator(claimed, truth[seen]).apply([0.99, 0.01])[0] < 0.55


@pytest.mark.parametrize("labels", [2, 255])
@pytest.mark.parametrize("wrong", [0, 20, 100])
@pytest.mark.parametrize("method", SIMPLEST_FIRST[1:])
def test_exact_certainty_and_unseen_labels_still_give_distributions(method, wrong, labels):
    certain = np.eye(labels)
    fitted = fit_method(
        method, certain[np.zeros(100, int)], (np.arange(100) < wrong) * 1, np.ones(100)
    )
    stored = Calibrator.model_validate_json(fitted.model_dump_json())

    calibrated = stored.apply(certain)

    assert stored == fitted
    assert calibrated.sum(axis=1) == pytest.approx(1)
    assert np.all(calibrated > 0)
    assert stored.apply(certain[-1]) == pytest.approx(calibrated[-1])


@pytest.mark.parametrize("cases", [0, 49])
def test_too_few_labels_fit_nothing(cases):
    assert fit_calibrator(yes_no(np.ones(cases)), np.ones(cases)) == Calibrator()


def test_a_change_in_base_rates_is_found_without_labels(rng):
    def traffic(rate):
        truth = (rng.random(5000) >= rate).astype(int)
        return yes_no(expit(2 * rng.normal(1 - 2 * truth))), truth

    calibrator = fit_calibrator(*traffic(0.5))
    recent, _ = traffic(0.1)
    shifted = calibrator.shifted_to(recent)

    assert shifted.apply([0.5, 0.5])[0] == pytest.approx(0.1, abs=0.025)
    assert shifted.shifted_to(recent) == shifted


def test_no_recent_cases_leave_base_rates_alone():
    assert estimate_base_rates([], [0.2, 0.8]) == pytest.approx([0.2, 0.8])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([[np.nan, 1]], [0]), "between 0 and 1"),
        (([[0.5, 0.5]], [2]), "index from 0 to 1"),
        (([[0.5, 0.5]], [0, 1]), "shape"),
        (([[0.5, 0.5]], [0], [0]), "positive"),
    ],
)
def test_bad_arrays_are_refused_by_name(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        fit_calibrator(*arguments)


def test_applying_models_does_not_load_scikit_learn():
    script = (
        "import sys; from routing.stats import calibration, conformal, hard_labels, ladder;"
        "calibration.Calibrator(method='platt').apply([1, 0]); print('sklearn' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"
