from collections import Counter

import numpy as np
import pytest

from routing.configuring.files import apply_site
from routing.learning.calibrating import recalibrate_if_due
from routing.learning.history import FOLDS
from routing.models import Case, Question
from routing.specs.question import SiteSpec
from routing.whatif.forecast import what_if
from routing.whatif.lines import decision_bands
from tests.cascade import declare
from tests.costs.support import (
    BUMP_COSTS,
    changed,
    declare_bump,
    loop_of,
    overconfident,
    republish,
    serve_student,
    store_cases,
    words,
)

pytestmark = pytest.mark.django_db


def run(question, **fields):
    return what_if(loop_of(question), changed(question, **fields))


APPROVE = {"actions": {"approve": {"true": 100}}}


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"costs": BUMP_COSTS}, [("reject", 0.5), (None, 0.95), ("merge", 1)]),
        ({"costs": BUMP_COSTS | {"review": False}}, [("reject", 400 / 440), ("merge", 1)]),
        ({"costs": APPROVE | {"review": 5}}, [("approve", 0.05), (None, 1)]),
        ({"costs": APPROVE | {"review": 101}}, [("approve", 1)]),
        (
            {"costs": BUMP_COSTS, "always_review": {"labels": {"false": 0.9}}},
            [(None, 0.1), ("reject", 0.5), (None, 0.95), ("merge", 1)],
        ),
    ],
)
def test_the_decision_changes_where_the_cost_lines_cross(fields, expected):
    bands = decision_bands(run(declare_bump(), **fields).route)

    assert [(band.action, band.end) for band in bands] == [
        (action, pytest.approx(end)) for action, end in expected
    ]


def test_a_draft_foretells_what_publishing_it_then_does(api, teacher, draws):
    """Two teachers, prices and hard rules, through the live cascade before and after."""
    remote = {"kind": "jev", "base_url": teacher.url, "training_permitted": True}
    bump = {"type": "noul", "instructions": "Will it boot?", "teachers": ["own", "big"]}
    teachers = {"own": {"kind": "caller"}, "big": remote}
    apply_site(site=SiteSpec.parse({"teachers": teachers, "questions": {"bump": bump}}))
    question, rng = Question.objects.get(), np.random.default_rng(0)
    claims = rng.beta(0.5, 0.5, (40, 2)).round(3).tolist()
    teacher.answer = lambda state, _: {"true": claims[int(state)][1]}
    draft = {
        "costs": BUMP_COSTS | {"teachers": {"big": 2}},
        "always_review": {"labels": {"false": 0.97}, "segments": ["vip"]},
    }

    def send():
        for row, (own, _) in enumerate(claims):
            segment = "vip" if row % 10 == 0 else ""
            api.submit(str(row), slug="bump", probabilities={"true": own}, segment=segment)

    draws.value = 0
    send()
    foretold = run(question, **draft).forecast.draft
    republish(question, **draft)
    draws.value = 0.999
    send()

    decisions = [case.decision for case in Case.objects.filter(sampled=False)]
    tiers = Counter(
        each and ("own" if each.teacher_model == "own" else "big") for each in decisions
    )
    assert len(tiers) == 3
    assert {slug: share.value * 40 for slug, share in foretold.teachers.items()} == pytest.approx(
        {"own": tiers["own"], "big": tiers["big"]}
    )
    actions = Counter(each.action for each in decisions if each)
    assert {
        name: share.value * 40 for name, share in foretold.actions.items() if share.value
    } == pytest.approx(actions)


def test_a_queued_case_counts_once_and_a_spot_check_for_all_those_like_it():
    question = declare_bump(costs={"mistake": 10, "review": 2})
    store_cases(question, [0.7] * 100, np.arange(100) < 50, referred=True, spot_rate=None)
    store_cases(question, [0.99] * 180, np.arange(180) >= 9)
    store_cases(question, [0.99] * 720, [True] * 720, verdict="", spot_rate=None)

    found = run(question, costs={"mistake": 10, "review": 4}).forecast

    assert (found.today.people.value, found.draft.people.value) == pytest.approx((0.1, 0))
    assert found.today.errors.value == pytest.approx(0.05)
    assert found.draft.errors.value == pytest.approx(0.1 * 0.5 + 0.9 * 0.05)
    assert found.extra_cost.value == pytest.approx(0.1 * (5 - 4))
    assert (found.moved, found.panel.is_enough) == (100, True)


def test_a_risk_model_is_not_judged_on_the_labels_that_it_learned(teacher):
    question = declare("bump", teacher=teacher, type="noul")
    # All the teacher's mistakes fall in one fold, so a model blind to that fold foresees none.
    store_cases(question, [1] * 200, np.arange(200) % FOLDS != 0, bare=True)
    recalibrate_if_due(question_id=question.pk)

    found = run(question, costs={"review": 0.1}).forecast

    assert (found.draft.people.value, found.draft.errors.value) == pytest.approx((0.8, 1))


def test_queue_verdicts_alone_are_never_enough():
    question = declare_bump()
    store_cases(question, [0.6] * 100, [True] * 100, referred=True, spot_rate=None)
    store_cases(question, [0.99] * 100, [True] * 100, verdict="", spot_rate=None)

    panel = run(question).forecast.panel

    assert (panel.size, panel.unseen, panel.is_enough) == (100, pytest.approx(0.5), False)


def test_with_an_outcome_for_every_case_the_unsampled_ones_count_too():
    question, truths = declare_bump(outcomes_complete=True), np.arange(50) >= 5
    unsampled = {"sampled": False, "verdict": "", "spot_rate": None}
    store_cases(question, [0.9] * 50, truths, outcome=words(truths), **unsampled)

    assert run(question).forecast.draft.errors.value == pytest.approx(0.1)


def test_the_students_share_is_what_the_drafts_target_would_certify(teacher):
    question, rng = declare("bump", teacher=teacher, type="noul"), np.random.default_rng(0)
    chance, claims, truths = overconfident(rng, 600)
    cases = store_cases(question, claims, truths)
    serve_student(question, cases, np.clip(chance + rng.normal(0, 0.2, 600), 0.001, 0.999))
    draft = {"target_agreement": 0.95, "costs": {"review": 1}}

    result = run(question, **draft)
    republish(question, **draft)

    coverage = loop_of(question).serving.coverage
    assert result.forecast.draft.student.value == pytest.approx(coverage)
    assert result.forecast.today.student.value < coverage == result.coverage_by_target[0.95]
    assert (
        list(result.coverage_by_target.values()) == sorted(result.coverage_by_target.values())[::-1]
    )


def test_a_drafts_error_limit_is_tested_as_publishing_it_would():
    question = declare_bump(max_error=0.01, costs={"review": 1})
    store_cases(question, *overconfident(np.random.default_rng(0), 800)[1:])
    recalibrate_if_due(question_id=question.pk)

    found = run(question, max_error=0.1).forecast
    republish(question, max_error=0.1)
    recalibrate_if_due(question_id=question.pk)

    assert found.today.people.value == 1
    assert 0 < found.draft.people.value == run(question).forecast.today.people.value < 0.6
