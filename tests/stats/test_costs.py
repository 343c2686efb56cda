import math

import numpy as np
import pytest

from routing.stats.costs import PEOPLE, Costs, Offer, cascade_saving, choose_tier, tier_worths

LABELS = ("true", "false")


def two_actions(false_positive, false_negative, review=math.inf):
    matrix = np.array([[0, false_positive], [false_negative, 0]], dtype=float)
    return Costs(("act", "pass"), LABELS, matrix, review)


def approval(fraud, review):
    return Costs(("approve",), LABELS, np.array([[fraud, 0.0]]), review)


def outcome(costs, p):
    probabilities = np.array([p, 1 - p])
    if choose_tier([Offer(probabilities, costs.review)], costs) == PEOPLE:
        return "review"
    return costs.best_action(probabilities, label=LABELS[probabilities.argmax()])


@pytest.mark.parametrize(("a", "b", "crossing"), [(1, 9, 0.1), (400, 40, 0.909)])
def test_acting_starts_where_the_two_mistakes_cost_alike(a, b, crossing):
    assert outcome(two_actions(a, b), crossing - 0.001) == "pass"
    assert outcome(two_actions(a, b), crossing + 0.001) == "act"


@pytest.mark.parametrize(
    ("p", "expected"),
    [
        (0.4, "pass"),
        (0.5, "pass"),
        (0.501, "review"),
        (0.8, "review"),
        (0.949, "review"),
        (0.95, "act"),
        (0.96, "act"),
    ],
)
def test_review_lies_strictly_between_the_break_even_points(p, expected):
    assert outcome(two_actions(400, 40, review=20), p) == expected


def test_knowing_the_truth_is_worth_the_cheaper_mistake():
    p = np.linspace(0, 1, 1101)
    risk = two_actions(400, 40).risk(np.c_[p, 1 - p])

    assert risk == pytest.approx(np.minimum(400 * (1 - p), 40 * p))
    assert risk.max() == pytest.approx(36.36, abs=0.005)


def test_an_overconfident_claim_hides_twice_the_price_of_a_review():
    expected = two_actions(400, 40).expected([[0.97, 0.03], [0.9, 0.1]])
    assert expected[:, 0] == pytest.approx([12, 40])


@pytest.mark.parametrize(
    ("fraud", "review", "limit"), [(100, 5, 0.05), (100, 10, 0.1), (200, 5, 0.025)]
)
def test_a_lone_action_is_taken_up_to_the_price_of_a_review(fraud, review, limit):
    outcomes = [outcome(approval(fraud, review), p) for p in (0.02, limit, limit + 0.001, 0.12)]
    assert outcomes == ["approve", "approve", "review", "review"]


def test_a_review_saves_the_risk_less_its_price():
    costs = approval(100, 5)
    assert costs.risk([0.12, 0.88]) - costs.review == pytest.approx(7)


def test_a_review_dearer_than_the_fraud_is_never_bought():
    assert outcome(approval(100, 101), 1.0) == "approve"


def test_confirmed_fraud_is_not_approved():
    assert [approval(100, 5).action_for(label) for label in LABELS] == [None, "approve"]


@pytest.mark.parametrize(
    ("coverage", "price", "saving"),
    [
        (0.8, 100, 4.8),
        (0.9, 100, 9.1),
        (0.95, 100, 16.7),
        (0.99, 100, 50),
        (0.9, 440, 9.8),
        (0.9, math.inf, 10),
    ],
)
def test_savings_are_capped_by_coverage(coverage, price, saving):
    assert cascade_saving(coverage=coverage, price_ratio=price) == pytest.approx(saving, abs=0.05)


def test_a_priced_teacher_is_worth_its_price_and_the_risk_it_leaves():
    risks = [np.array([0.0, 9.0]), np.array([1.0, 9.0])]
    assert tier_worths([0.5, 1], risks, review=5) == [2.5, 4, 5]
    assert tier_worths([None], risks[:1], review=5) == [5, 5]


def test_each_case_stops_at_the_first_tier_that_is_allowed_and_sure_enough():
    sure, unsure = [0.99, 0.01], [0.6, 0.4]
    student = Offer(np.array([sure, sure, unsure, unsure]), 0.3, np.array([1, 0, 1, 1], bool))
    teacher = Offer(np.array([sure, sure, sure, unsure]), 0.3)

    assert choose_tier([student, teacher], two_actions(1, 1)).tolist() == [0, 1, 1, PEOPLE]
