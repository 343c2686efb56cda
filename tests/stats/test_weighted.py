import numpy as np
import pytest
from scipy.stats import binomtest

from routing.stats.weighted import (
    Estimate,
    failing_groups,
    weighted_mean,
    weighted_rate,
)

RUNS = 1000


def biased_reviews(spot_check_rate, automated_error):
    """Yield the mistakes found, and their chances, where the doubtful tenth is always reviewed."""
    rng = np.random.default_rng(0)
    for _ in range(RUNS):
        queued = rng.random(3000) < 0.1
        wrong = rng.random(3000) < np.where(queued, 0.4, automated_error)
        chances = np.where(queued, 1, spot_check_rate)
        seen = rng.random(3000) < chances
        yield wrong[seen], chances[seen]


def assert_each_end_holds(estimates, truth):
    assert np.mean([it.upper < truth for it in estimates]) <= 0.025
    assert np.mean([it.lower > truth for it in estimates]) <= 0.025


@pytest.mark.parametrize(("events", "cases"), [(0, 1), (0, 50), (3, 50), (50, 50)])
def test_equal_chances_give_clopper_pearson(events, cases):
    estimate = weighted_rate(np.arange(cases) < events, 0.1)
    assert (estimate.lower, estimate.upper) == pytest.approx(
        binomtest(events, cases).proportion_ci()
    )


@pytest.mark.parametrize("automated_error", [0.001, 0.02, 0.2])
@pytest.mark.parametrize("rate", [0.0005, 0.01, 0.1])
def test_an_error_rate_is_covered_under_biased_review(rate, automated_error):
    estimates = [
        weighted_rate(*it, least_chance=rate) for it in biased_reviews(rate, automated_error)
    ]
    assert_each_end_holds(estimates, 0.04 + 0.9 * automated_error)


def test_a_normal_interval_fails_where_errors_are_few():
    def covers(wrong, chances):
        shares = 1 / chances / np.sum(1 / chances)
        mean = shares @ wrong
        return abs(mean - 0.058) <= 1.96 * np.sqrt(shares**2 @ (wrong - mean) ** 2)

    assert np.mean([covers(*it) for it in biased_reviews(0.01, 0.02)]) < 0.85


@pytest.mark.parametrize("rate", [0.01, 0.1])
def test_a_cost_is_covered_when_the_dear_mistake_is_rare(rate):
    rng = np.random.default_rng(1)
    estimates = [
        weighted_mean(
            wrong * rng.choice([40, 400], len(wrong), p=[0.9, 0.1]), chances, low=0, high=400
        )
        for wrong, chances in biased_reviews(rate, 0.02)
    ]
    assert_each_end_holds(estimates, 0.058 * 76)


def test_the_interval_is_centred_and_narrow_with_enough_spot_checks():
    estimates = [weighted_rate(*it) for it in biased_reviews(0.1, 0.02)]

    assert np.mean([it.value for it in estimates]) == pytest.approx(0.058, abs=0.001)
    assert np.mean([it.upper - it.lower for it in estimates]) < 0.04


def test_nothing_to_weigh_gives_the_whole_range():
    assert weighted_mean([], [], low=-5, high=9) == Estimate(None, -5, 9, n=0, effective_n=0)
    assert weighted_mean([0, 0], low=0, high=0) == Estimate(0, 0, 0, n=2, effective_n=2)


@pytest.mark.parametrize(
    ("values", "chances", "cause"), [([2], [1], "values"), ([1], [0], "chances")]
)
def test_impossible_input_is_refused(values, chances, cause):
    with pytest.raises(ValueError, match=cause):
        weighted_rate(values, chances)


def test_many_groups_at_the_limit_seldom_raise_a_flag():
    rng = np.random.default_rng(0)
    cases = rng.integers(0, 300, 100)
    flags = [
        failing_groups(rng.binomial(cases, 0.05), cases, limit=0.05).any() for _ in range(RUNS)
    ]
    assert np.mean(flags) <= 0.05


def test_only_the_failing_group_is_flagged():
    flags = failing_groups([0, 1, 7, 20, 0], [0, 1, 100, 100, 100], limit=0.06)

    assert flags.tolist() == [False, False, False, True, False]
    assert failing_groups([], [], limit=0.05).size == 0
