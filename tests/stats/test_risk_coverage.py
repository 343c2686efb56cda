import numpy as np
import pytest

from routing.stats.certificate import Sample
from routing.stats.risk_coverage import Point, coverage_by_target, risk_coverage

CONFIDENCE = np.array([0.99, 0.97, 0.95, 0.93, 0.90, 0.85, 0.80, 0.70, 0.60, 0.55])
WRONG = np.array([1, 1, 1, 1, 1, 0, 1, 1, 0, 0]) == 0


def test_the_curve_shows_how_much_was_answered_within_an_error():
    curve = risk_coverage(CONFIDENCE, WRONG)

    assert curve.widest(error=0.15) == curve.at(0.65) == Point(0.7, 0.8, 0.125)
    assert curve.widest(error=0) == Point(0.9, 0.5, 0)
    assert curve.aurc == pytest.approx((1 / 6 + 1 / 7 + 1 / 8 + 2 / 9 + 3 / 10) / 10)


def test_ten_cases_certify_neither_point():
    assert coverage_by_target(Sample(CONFIDENCE, WRONG, np.arange(10)), [0.85, 0.999]) == [0, 0]


@pytest.mark.parametrize("wrong", [[0, 0, 1], [0, 1, 0]])
def test_tied_confidences_enter_together(wrong):
    assert risk_coverage([0.9, 0.8, 0.8], wrong).coverage == pytest.approx([1 / 3, 1])


def test_a_rarely_labelled_case_stands_for_many():
    curve = risk_coverage([0.9, 0.5], [False, True], [1 / 9, 1])
    assert [*curve.coverage, *curve.error] == pytest.approx([0.9, 1, 0, 0.1])


def test_no_cases_have_no_curve():
    curve = risk_coverage([], [])
    assert (curve.aurc, curve.at(0.5), curve.widest(error=1)) == (None, None, None)


def test_a_stricter_target_certifies_less():
    confidence, luck = np.random.default_rng(0).random((2, 1000))
    sample = Sample(confidence, luck < 0.3 * (1 - confidence), np.arange(1000))

    loose, middling, strict, beyond = coverage_by_target(sample, [0.7, 0.95, 0.99, 0.999])

    assert 1 == loose > middling > strict > beyond == 0
