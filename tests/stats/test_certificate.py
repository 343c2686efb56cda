import numpy as np
import pytest

from routing.stats.certificate import (
    NEVER,
    Sample,
    certify,
    passes_shadow,
    smallest_sample,
    tighten,
)

BUDGET = 0.02


def ranked(differs):
    """Return a sample of distinct inputs, the surest first."""
    size = len(differs)
    return Sample(np.linspace(1, 0, size), np.asarray(differs, dtype=bool), np.arange(size))


def wrong_at_the_end(size, wrong):
    return ranked(np.arange(size) >= size - wrong)


@pytest.mark.parametrize(("size", "allowed"), [(175, 0), (500, 3), (1000, 10), (2000, 24)])
def test_a_larger_sample_allows_more_of_the_budget_to_be_used(size, allowed):
    assert certify(wrong_at_the_end(size, 100), budget=BUDGET).losses == allowed


def test_174_faultless_cases_certify_nothing():
    assert certify(wrong_at_the_end(174, 0), budget=BUDGET) is None
    assert smallest_sample(BUDGET) == 175


def test_a_student_that_differs_on_5_percent_may_take_40_percent_of_traffic():
    size = 200_000
    sample = Sample(np.linspace(1, 0, size).round(3), np.arange(size) % 20 == 0, np.arange(size))

    assert 0.385 < tighten(sample, threshold=0.0, budget=BUDGET).coverage <= 0.4


def test_tied_confidences_enter_together():
    sample = Sample(np.repeat([0.9, 0.5], 250), np.arange(500) >= 490, np.arange(500))
    assert certify(sample, budget=BUDGET).coverage == 0.5


def test_one_input_repeated_is_not_evidence():
    sample = Sample(np.full(1000, 0.9), np.zeros(1000, bool), np.arange(1000) % 50)
    assert certify(sample, budget=BUDGET) is None


def test_a_repeated_mistake_weighs_as_it_does_in_traffic():
    rows = np.r_[np.arange(1000), np.full(100, 999)]
    assert certify(wrong_at_the_end(1000, 1)[rows], budget=BUDGET).losses == 0


def test_novel_inputs_are_never_answered():
    sample = Sample(np.repeat([0.9, NEVER], 250), np.zeros(500, bool), np.arange(500))
    assert certify(sample, budget=BUDGET).coverage == 0.5


def test_tightening_never_loosens():
    sample = wrong_at_the_end(1000, 100)

    assert tighten(sample, threshold=0.5, budget=BUDGET).threshold == 0.5
    assert tighten(sample, threshold=0.0, budget=BUDGET).losses == 12


@pytest.mark.parametrize(("fresh_losses", "passes"), [(0, True), (2, True), (3, False)])
def test_fresh_losses_fail_a_shadow_that_the_old_cases_would_carry(fresh_losses, passes):
    sample = wrong_at_the_end(2000, fresh_losses)
    assert passes_shadow(sample, fresh=30, threshold=0.0, budget=BUDGET) is passes
