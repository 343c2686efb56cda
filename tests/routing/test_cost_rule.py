"""Known right answers of the cost rule, through the API."""

import pytest

from routing.models import Referral
from routing.verdicts import settle_case
from tests.cascade import declare, stored

BUMP = {"merge": {"false": 400}, "reject": {"true": 40}}


def action(api, p, **costs):
    declare(teacher="caller", type="noul", costs=costs)
    case = api.submit("x", probabilities={"true": p, "false": 1 - p})
    return case["decision"]["action"] if case["status"] == "decided" else case["status"]


@pytest.mark.parametrize(
    ("p", "expected"),
    [
        (0.40, "reject"),
        (0.50, "reject"),
        (0.501, "with_reviewer"),
        (0.80, "with_reviewer"),
        (0.949, "with_reviewer"),
        (0.95, "merge"),
        (0.96, "merge"),
    ],
)
def test_a_bump_is_rejected_reviewed_or_merged(api, p, expected):
    assert action(api, p, review=20, actions=BUMP) == expected


@pytest.mark.parametrize(("wrongly", "missed", "turn"), [(1, 9, 0.1), (400, 40, 0.909)])
def test_with_no_review_the_action_turns_at_the_ratio_of_costs(api, wrongly, missed, turn):
    costs = {"review": False, "actions": {"act": {"false": wrongly}, "wait": {"true": missed}}}
    assert [action(api, turn + step, **costs) for step in (-0.001, 0.001)] == ["wait", "act"]


@pytest.mark.parametrize(
    ("fraud", "review", "highest_approved"), [(100, 5, 0.05), (100, 10, 0.1), (200, 5, 0.025)]
)
def test_one_action_is_taken_until_its_risk_exceeds_a_review(api, fraud, review, highest_approved):
    costs = {"review": review, "actions": {"approve": {"true": fraud}}}
    assert action(api, 0.02, **costs) == action(api, highest_approved, **costs) == "approve"
    assert action(api, highest_approved + 0.001, **costs) == "with_reviewer"


def test_a_review_dearer_than_the_fraud_is_never_bought(api):
    assert action(api, 1.0, review=101, actions={"approve": {"true": 100}}) == "approve"


def test_a_referral_holds_what_knowing_the_truth_is_worth(api):
    action(api, 400 / 440, review=20, actions=BUMP)
    assert Referral.objects.get().risk == pytest.approx(36.36, abs=0.01)


@pytest.mark.parametrize(("verdict", "expected"), [("true", None), ("false", "approve")])
def test_confirmed_fraud_is_not_approved(api, person, verdict, expected):
    declare(
        teacher="caller", type="noul", costs={"review": 5, "actions": {"approve": {"true": 100}}}
    )
    case = api.submit("x", probabilities={"true": 0.12})

    settle_case(case=stored(case), label=verdict, person=person("reviewer"))

    decision = api.read(case)["decision"]
    assert (decision["label"], decision["action"]) == (verdict, expected)


@pytest.mark.parametrize(("top", "status"), [(0.7, "decided"), (0.69, "with_reviewer")])
def test_by_default_answers_under_70_percent_go_to_a_person(api, teacher, top, status):
    # Jev's own `confidence` is 0.55 at the first of these: it is no probability, and is ignored.
    declare(teacher=teacher)
    teacher.answer = lambda *_: {"billing": top, "sales": 1 - top}
    assert api.submit("x")["status"] == status


def test_hard_rules_outrank_costs(api):
    declare(teacher="caller", always_review={"labels": {"sales": 0.05}, "segments": ["press"]})

    def status(**fields):
        return api.submit("x", **{"probabilities": {"billing": 1}} | fields)["status"]

    assert status() == status(probabilities={"billing": 0.95, "sales": 0.05}) == "decided"
    assert status(probabilities={"billing": 0.94, "sales": 0.06}) == "with_reviewer"
    assert status(segment="press") == status(needs_person=True) == "with_reviewer"
