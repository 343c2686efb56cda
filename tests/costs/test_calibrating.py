from datetime import timedelta

import numpy as np
import pytest
from django.utils import timezone

from routing.learning import calibrating
from routing.learning.calibrating import recalibrate_if_due
from routing.models import Answer, Calibration, Case, Certificate, Change, Loop
from routing.routes import route_of
from tests.cascade import declare, train
from tests.costs.support import (
    declare_bump,
    loop_of,
    overconfident,
    republish,
    serve_student,
    store_cases,
    words,
)

pytestmark = pytest.mark.django_db

FREE_OF_DOUBT = {"review": 1}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def tuned(question):
    recalibrate_if_due(question_id=question.pk)
    return route_of(loop_of(question)).tuning


def calibrated(question, claim):
    return tuned(question).tier("own").calibrator.apply([claim, 1 - claim])[0]


def test_an_overconfident_caller_is_corrected_before_the_costs_apply(api, rng):
    question = declare_bump(costs={"review": 0.1})
    assert api.submit("a", slug="bump", probabilities={"true": 0.95})["status"] == "decided"
    store_cases(question, *overconfident(rng, 600)[1:])

    train()

    assert calibrated(question, 0.95) == pytest.approx(0.81, abs=0.06)
    assert api.submit("b", slug="bump", probabilities={"true": 0.95})["status"] == "with_reviewer"
    assert "600 labels" in Change.objects.get(kind="calibration").summary


def test_it_refits_only_after_a_fifth_more_labels(rng, django_assert_max_num_queries):
    question = declare_bump()
    for more, fits in [(29, 0), (71, 1), (19, 1), (1, 2)]:
        store_cases(question, *overconfident(rng, more)[1:])
        tuned(question)
        assert Calibration.objects.count() == fits
    with django_assert_max_num_queries(2):
        recalibrate_if_due(question_id=question.pk)


def test_a_refit_waits_for_a_candidate_in_shadow(teacher, rng):
    question = declare("bump", teacher=teacher, type="noul")
    _, claims, truths = overconfident(rng, 200)
    cases = store_cases(question, claims, truths)
    tuned(question)
    serve_student(question, cases, claims)
    Loop.objects.update(shadow=Certificate.objects.get(), serving=None)

    for more, fitted in [(50, 200), (50, 300)]:
        store_cases(question, *overconfident(rng, more)[1:])
        assert tuned(question).tier("main").verdicts == fitted


def test_queued_cases_are_weighed_down_to_their_share_of_the_traffic(rng):
    question = declare_bump()
    # Of 2,200 cases claimed at 0.9, callers asked for a person on 200, which are mostly wrong.
    store_cases(question, [0.9] * 200, np.arange(200) < 40, referred=True, spot_rate=None)
    store_cases(question, [0.9] * 200, np.arange(200) < 160, spot_rate=0.1)

    assert calibrated(question, 0.9) == pytest.approx((40 + 1600) / 2200, abs=0.02)


def test_outcomes_count_only_once_every_case_is_said_to_get_one(rng):
    question = declare_bump()
    _, claims, truths = overconfident(rng, 300)
    store_cases(question, claims, truths, verdict="", spot_rate=None, outcome=words(truths))
    store_cases(question, claims, ~truths, spot_rate=None)
    assert not tuned(question).tier("own").is_fitted

    republish(question, outcomes_complete=True)

    assert tuned(question).tier("own").verdicts == 300


def test_a_replaced_models_answers_do_not_calibrate_its_successor(rng):
    question = declare_bump()
    store_cases(question, *overconfident(rng, 100)[1:])
    Answer.objects.update(model="old")
    Loop.objects.update(teacher_models={"own": "old"})
    assert tuned(question).tier("own").is_fitted

    Loop.objects.update(teacher_models={"own": "new"}, period_from=10**6)

    assert not tuned(question).tier("own").is_fitted


def test_a_bare_label_is_doubted_where_the_student_of_the_day_disagreed(teacher, rng):
    question = declare("bump", teacher=teacher, type="noul")
    wrong = rng.random(300) < 0.2
    cases = store_cases(question, np.ones(300), ~wrong, bare=True)
    Answer.objects.bulk_create(
        Answer(case=case, label="true", probabilities={"true": yes, "false": 1 - yes})
        for case, yes in zip(cases, np.where(wrong, 0.5, 0.95).tolist(), strict=True)
    )

    model = tuned(question).tier("main").risk_model

    assert model.apply(0, [0.5, 0.5])[0] < 0.4 < 0.9 < model.apply(0, [0.95, 0.05])[0]
    assert model.apply(0)[0] == pytest.approx(0.8, abs=0.05)


@pytest.mark.parametrize("method", ["auto", "plain", "aps", "raps", "per-class", "miss-rate"])
def test_shortlists_from_spot_checks_hold_the_truth(method, rng):
    question = declare_bump(shortlist={"method": method, "miss_rate": 0.1})
    store_cases(question, *overconfident(rng, 300)[1:])
    store_cases(question, [1.0] * 100, [False] * 100, referred=True, spot_rate=None)

    tier = tuned(question).tier("own")

    _, claims, truths = overconfident(rng, 5000)
    kept = tier.shortlist(np.column_stack([claims, 1 - claims]), miss_rate=0.1)
    assert tier.spot_checks == 300
    assert np.where(truths, kept[:, 0], kept[:, 1]).mean() > 0.86
    assert kept.sum(axis=1).mean() < 1.9


@pytest.mark.parametrize(("lean", "shifted"), [(0, False), (-3, True)])
def test_base_rates_are_followed_daily_but_only_if_they_moved(lean, shifted, rng, monkeypatch):
    question = declare_bump()
    store_cases(question, *overconfident(rng, 400)[1:])
    before = calibrated(question, 0.5)
    store_cases(question, *overconfident(rng, 500, lean=lean)[1:], verdict="", spot_rate=None)
    tomorrow = timezone.now() + timedelta(hours=25)
    monkeypatch.setattr(calibrating.timezone, "now", lambda: tomorrow)

    after = calibrated(question, 0.5)

    assert after < before - 0.2 if shifted else after == before
    assert Change.objects.filter(kind="calibration").count() == 1


def test_max_error_says_how_many_spot_checks_it_needs_and_passes_with_them(api):
    question = declare_bump(max_error=0.05, costs=FREE_OF_DOUBT)
    store_cases(question, [0.99] * 40, [True] * 40)
    contract = tuned(question).contract
    assert contract.rung is None
    assert api.submit("a", slug="bump", probabilities={"true": 1})["status"] == "with_reviewer"

    store_cases(question, [0.99] * contract.labels_needed, [True] * contract.labels_needed)

    assert tuned(question).contract.automated in (59, 60)
    assert api.submit("b", slug="bump", probabilities={"true": 1})["status"] == "decided"


def test_the_spot_checks_that_test_max_error_calibrate_nothing(rng):
    question = declare_bump(max_error=0.2, costs=FREE_OF_DOUBT)
    store_cases(question, [0.99] * 400, [True] * 400)

    tuning = tuned(question)

    assert (tuning.tier("own").verdicts, tuning.contract.automated) == (100, 300)


def test_a_burst_of_repeats_proves_no_error_limit():
    question = declare_bump(max_error=0.05, costs=FREE_OF_DOUBT)
    cases = store_cases(question, [0.99] * 200, [True] * 200)
    Case.objects.filter(pk__gt=cases[20].pk).update(digest="1" * 32)

    assert tuned(question).contract.rung is None


def test_max_error_is_tested_again_for_each_policy_and_student(teacher, rng):
    question = declare("bump", teacher=teacher, type="noul", max_error=0.1, costs=FREE_OF_DOUBT)
    _, claims, truths = overconfident(rng, 800)
    cases = store_cases(question, claims, truths)
    assert tuned(question).contract.rung

    def rung():
        loop = loop_of(question)
        return route_of(loop).router(loop).rung

    for change in (
        lambda: republish(question, max_error=0.12),
        lambda: serve_student(question, cases, claims),
    ):
        change()
        assert rung() is None
        tuning = tuned(question)
        assert rung() == tuning.contract.rung is not None
    assert tuning.student.is_fitted
    assert Certificate.objects.count() == 1, "a new student alone does not re-derive thresholds"
