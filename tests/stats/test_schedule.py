import numpy as np
import pytest

from routing.stats import schedule
from routing.stats.bounds import upper_bound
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
    assert rate(500, coverage=None) == schedule.COLD_RATE > rate(500)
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
        return schedule.refit_due(labels=others, labels_at_fit=0, sample=sample, budget=BUDGET)

    assert due(enough, schedule.FIRST_LABELS)
    assert not due(enough - 1, 5000)
    assert not due(5000, schedule.FIRST_LABELS - 1)


def test_a_refit_waits_for_a_fifth_more_labels():
    def due(labels):
        return schedule.refit_due(labels=labels, labels_at_fit=1000, sample=300, budget=BUDGET)

    assert due(1200)
    assert not due(1199)


def test_a_student_is_certified_anew_once_the_sample_has_room_for_another_loss():
    def due(sample, before):
        return schedule.recertification_due(sample=sample, sample_at_last=before, budget=BUDGET)

    one_loss = next(n for n in range(1, 999) if upper_bound(1, n) <= 0.85 * BUDGET)
    assert due(one_loss, 200)
    assert not due(one_loss - 1, 200)
    assert due(smallest_sample(BUDGET), 0)
    assert not due(smallest_sample(BUDGET) - 1, 0)
    assert not due(4500, 4400)


def alarms(chances, options):
    surprise, raised = 0, []
    for number, chance in enumerate(chances):
        surprise = schedule.next_surprise(surprise=surprise, chance=chance, options=options)
        if surprise > schedule.ALARM:
            surprise, raised = 0, [*raised, number]
    return raised


@pytest.mark.parametrize("options", [3, 20])
def test_teachers_that_change_raise_an_alarm_and_steady_ones_seldom_do(options):
    rng = np.random.default_rng(0)
    beliefs = rng.dirichlet(np.full(options, 0.5 / options), 20_000)
    steady = (beliefs.cumsum(axis=1) < rng.random((20_000, 1))).sum(axis=1)
    changed = np.where(rng.random(20_000) < 0.3, (steady + 1) % options, steady)

    assert len(alarms(beliefs[np.arange(20_000), steady], options)) <= 4
    assert len(alarms(beliefs[np.arange(20_000), changed], options)) > 20_000 / 60


def test_three_impossible_labels_raise_no_alarm():
    assert alarms([0] * 4, 77) == [3]
