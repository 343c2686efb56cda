import numpy as np
import pytest

from routing.stats.agreement import Status, is_broken, measure_agreement


def spread_out(losses, cases):
    return np.isin(np.arange(cases), np.linspace(0, cases - 1, losses).astype(int))


@pytest.mark.parametrize(
    ("losses", "status", "lower"), [(4, Status.OK, 0.9818), (5, Status.INCONCLUSIVE, 0.9791)]
)
def test_an_audit_of_500_is_ok_up_to_four_losses(losses, status, lower):
    agreement = measure_agreement(losses=losses, cases=500, target=0.98)
    assert (agreement.status, round(agreement.lower, 4)) == (status, lower)


def test_a_95_percent_bound_below_target_is_not_yet_a_break():
    assert round(measure_agreement(losses=16, cases=500, target=0.98).upper, 4) == 0.9798
    assert not is_broken(spread_out(16, 500), np.arange(500), target=0.98)


@pytest.mark.parametrize("history", [0, 500])
@pytest.mark.parametrize(("losses", "cases"), [(6, 30), (10, 100), (24, 500)])
def test_a_window_breaks_at_its_limit(losses, cases, history):
    def breaks(losses):
        lost = np.r_[np.zeros(history, bool), spread_out(losses, cases)]
        return is_broken(lost, np.arange(len(lost)), target=0.98)

    assert breaks(losses)
    assert not breaks(losses - 1)


def test_a_long_good_history_cannot_hide_a_break():
    lost = np.r_[np.zeros(20_000, bool), spread_out(7, 30)]
    assert is_broken(lost, np.arange(len(lost)), target=0.98)


def test_one_input_repeated_cannot_break_a_student():
    inputs = np.minimum(np.arange(200), 100)
    assert not is_broken(inputs == 100, inputs, target=0.98)


def test_no_cases_say_nothing():
    agreement = measure_agreement(losses=0, cases=0, target=0.98)

    assert (agreement.status, agreement.estimate) == (Status.INCONCLUSIVE, None)
    assert not is_broken(np.zeros(0, bool), np.zeros(0), target=0.98)
