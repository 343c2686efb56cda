import numpy as np
import pytest

from routing.stats import schedule
from routing.stats.certificate import smallest_sample

BUDGET = 0.02


def rate(sample, coverage=0.5, budget=BUDGET):
    return schedule.base_rate(sample=sample, serving=coverage is not None, budget=budget)


def test_the_rate_falls_as_the_sample_fills_and_never_stops():
    rates = [rate(sample) for sample in range(0, 5000, 50)]

    assert rates[0] == schedule.COLD_RATE
    assert np.all(np.diff(rates) <= 0)
    assert rates[-1] == 0.02


def test_a_question_with_no_student_samples_fast_until_it_has_enough():
    assert rate(1000, coverage=None) == schedule.COLD_RATE > rate(1000)
    assert rate(5000, coverage=None) == 0.02


def test_a_stricter_target_gathers_a_larger_sample():
    assert rate(2000, budget=0.005) > rate(2000, budget=0.02)


def test_a_loss_raises_the_rate_until_thirty_cases_in_a_row_show_none():
    burst_left, rates = 0, []
    for lost in [False, True, *[False] * 29, True, *[False] * 31]:
        burst_left = schedule.next_burst(burst_left=burst_left, lost=lost)
        rates.append(schedule.sampling_rate(base=0.02, burst_left=burst_left))

    assert rates == [0.02, *[0.5] * 60, 0.02, 0.02]


@pytest.mark.parametrize("budget", [0.002, 0.02, 0.2])
def test_releasing_cases_never_raises_the_rate(budget):
    released = schedule.cases_to_release(sample=100_000, budget=budget)

    assert released > 0
    assert rate(100_000 - released, budget=budget) == 0.02


def test_a_young_sample_releases_nothing():
    assert schedule.cases_to_release(sample=1000, budget=BUDGET) == 0


def test_the_first_fit_needs_a_sample_and_other_labels_to_learn_from():
    enough = smallest_sample(BUDGET)

    def due(sample, others):
        labels = sample + others
        return schedule.refit_due(labels=labels, labels_at_fit=0, sample=sample, budget=BUDGET)

    assert due(enough, 100)
    assert not due(enough - 1, 5000)
    assert not due(5000, 99)


def test_a_refit_waits_for_a_fifth_more_labels():
    def due(labels):
        return schedule.refit_due(labels=labels, labels_at_fit=1000, sample=300, budget=BUDGET)

    assert due(1200)
    assert not due(1199)


def test_a_student_is_certified_anew_only_on_a_larger_sample():
    def due(sample, before):
        return schedule.recertification_due(sample=sample, sample_at_last=before, budget=BUDGET)

    assert due(500, 400)
    assert not due(420, 400)
    assert not due(smallest_sample(BUDGET) - 1, 0)
