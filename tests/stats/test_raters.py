import krippendorff
import numpy as np
import pytest

from routing.stats.raters import Confusion, confused_pairs, krippendorff_alpha


def ratings(rng, cases, care=0.7):
    """Return counts from four raters who skip some cases and never use the fifth label."""
    truth = rng.choice(4, size=(cases, 1), p=[0.5, 0.3, 0.15, 0.05])
    given = np.where(rng.random((cases, 4)) < care, truth, rng.integers(4, size=(cases, 4)))
    return (np.eye(5, dtype=int)[given] * (rng.random((cases, 4, 1)) < 0.6)).sum(axis=1)


@pytest.mark.parametrize("level", ["nominal", "ordinal"])
@pytest.mark.parametrize("care", [0, 0.7, 1])
def test_alpha_agrees_with_the_krippendorff_library(level, care):
    counts = ratings(np.random.default_rng(0), 200, care)
    expected = krippendorff.alpha(value_counts=counts, level_of_measurement=level)
    assert krippendorff_alpha(counts, ordinal=level == "ordinal").value == pytest.approx(expected)


@pytest.mark.parametrize(("ordinal", "care"), [(False, 0.7), (True, 0.7), (False, 0.97)])
def test_the_interval_covers_the_alpha_of_all_traffic(ordinal, care):
    rng = np.random.default_rng(0)
    truth = krippendorff_alpha(ratings(rng, 50_000, care), ordinal=ordinal).value
    found = [krippendorff_alpha(ratings(rng, 60, care), ordinal=ordinal) for _ in range(300)]

    assert np.mean([it.lower <= truth <= it.upper for it in found]) >= 0.93
    assert np.mean([it.upper - it.lower for it in found]) < 0.5


def test_a_few_unanimous_cases_are_not_certainty():
    alpha = krippendorff_alpha([[2, 0], [0, 2], [2, 0], [1, 0]])

    assert (alpha.value, alpha.upper, alpha.n) == (1, 1, 3)
    assert alpha.lower < 0.5


@pytest.mark.parametrize("counts", [np.zeros((0, 2)), [[1, 0], [0, 1]], [[3, 0], [2, 0]]])
def test_alpha_is_undefined_without_overlap_or_variety(counts):
    assert krippendorff_alpha(counts) is None
    assert confused_pairs(counts) == []


def test_the_most_confused_pairs_come_first():
    counts = [[1, 1, 0], [0, 2, 1], [0, 1, 1], [3, 0, 0]]
    assert confused_pairs(counts) == [Confusion(1, 2, cases=2), Confusion(0, 1, cases=1)]
