import numpy as np
import pytest
from scipy.stats import binomtest

from routing.stats.bounds import lower_bound, trials_needed, upper_bound


@pytest.mark.parametrize("confidence", [0.95, 0.9999])
@pytest.mark.parametrize(
    ("events", "trials"), [(0, 1), (1, 1), (0, 299), (6, 30), (24, 2000), (50, 50)]
)
def test_bounds_agree_with_scipy(events, trials, confidence):
    below = binomtest(events, trials, alternative="less").proportion_ci(confidence)
    above = binomtest(events, trials, alternative="greater").proportion_ci(confidence)

    assert upper_bound(events, trials, confidence=confidence) == pytest.approx(below.high)
    assert lower_bound(events, trials, confidence=confidence) == pytest.approx(above.low)


def test_299_faultless_cases_are_the_fewest_that_bound_a_rate_by_one_percent():
    assert trials_needed(0.01) == 299
    assert upper_bound(0, 299) <= 0.01 < upper_bound(0, 298)


def test_no_trials_rule_nothing_out():
    assert (lower_bound(0, 0), upper_bound(0, 0)) == (0, 1)


def test_more_events_than_trials_are_refused():
    with pytest.raises(ValueError, match="between 0 and trials"):
        upper_bound(np.array([1, 5]), 4)
