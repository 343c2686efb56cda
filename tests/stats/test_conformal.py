import numpy as np
import pytest
from mapie.classification import SplitConformalClassifier
from mapie.risk_control.methods import compute_hoeffding_bentkus_p_value
from scipy.stats import beta
from sklearn.linear_model import LogisticRegression

from routing.stats.conformal import (
    CANDIDATES,
    Shortlister,
    conformal_rank,
    fit_shortlister,
    set_thresholds,
)
from tests.stats.generated import honest_answers, sharpen


def covered(shortlister, probabilities, truth):
    return shortlister.apply(probabilities)[np.arange(len(truth)), truth]


def nine_cases(miss_rate):
    p = np.array([0.95, 0.90, 0.85, 0.80, 0.70, 0.60, 0.55, 0.40, 0.20])
    return fit_shortlister(np.c_[p, 1 - p, 0 * p], np.zeros(9), miss_rate=miss_rate)


def test_nine_cases_keep_labels_from_the_eighth_score():
    shortlister = nine_cases(0.2)

    assert conformal_rank(9, miss_rate=0.2) == 8
    assert shortlister.thresholds == pytest.approx([0.6])
    assert shortlister.apply([0.4, 0.39, 0.21]).tolist() == [True, False, False]
    assert not shortlister.apply([0.34, 0.33, 0.33]).any()


@pytest.mark.parametrize("shortlister", [nine_cases(0.05), fit_shortlister(np.zeros((0, 3)), [])])
def test_too_few_cases_keep_every_label(shortlister):
    assert Shortlister.model_validate_json(shortlister.model_dump_json()).apply([1, 0, 0]).all()


def test_coverage_from_nine_cases_varies_as_beta_8_2():
    draws = np.random.default_rng(0).random((3000, 9))
    # With uniform scores, a threshold is its own coverage.
    coverage = [
        fit_shortlister(np.c_[p, 1 - p], np.zeros(9), miss_rate=0.2).thresholds[0] for p in draws
    ]
    assert (np.mean(coverage), np.std(coverage)) == pytest.approx((0.8, 0.12), abs=0.007)


@pytest.mark.parametrize(("cases", "margin"), [(22, 0.1), (102, 0.05), (2491, 0.01), (9812, 0.005)])
def test_published_sample_sizes_hold_coverage_within_their_margin(cases, margin):
    rank = conformal_rank(cases, miss_rate=0.1)
    coverage = beta(rank, cases + 1 - rank)
    assert coverage.cdf(0.9 + margin) - coverage.cdf(0.9 - margin) >= 0.9


def run_mapie(score):
    features, truth = honest_answers(np.random.default_rng(0), 1499, labels=8)
    model = LogisticRegression().fit(features[:500], truth[:500])
    mapie = SplitConformalClassifier(
        model, confidence_level=0.9, conformity_score=score, random_state=0
    )
    mapie.conformalize(features[500:999], truth[500:999])
    sets = mapie.predict_set(features[999:])[1][..., 0]
    return mapie._mapie_classifier, model.predict_proba(features), truth, sets


def test_plain_shortlists_are_mapies():
    _, probabilities, truth, sets = run_mapie("lac")
    ours = set_thresholds(Shortlister(), probabilities[500:999], truth[500:999], miss_rate=0.1)
    assert np.array_equal(ours.apply(probabilities[999:]), sets)


def test_aps_shortlists_are_mapies_at_the_same_threshold():
    # MAPIE randomises the scores that set its threshold, so only the sets can be compared.
    mapie, probabilities, _, sets = run_mapie("aps")
    ours = Shortlister(method="aps", thresholds=mapie.quantiles_.tolist())
    assert np.array_equal(ours.apply(probabilities[999:]), sets)


def test_risk_control_allows_as_many_misses_as_mapie():
    p_values = compute_hoeffding_bentkus_p_value(np.arange(256) / 256, 256, 0.1, binary=True)
    assert conformal_rank(256, miss_rate=0.1, confidence=0.95) == 257 - np.sum(p_values <= 0.05)


def test_raps_charges_for_late_places_and_treats_ties_alike():
    raps = Shortlister(method="raps", penalty=0.1, free_ranks=1)
    assert raps.scores([0.2, 0.5, 0.1, 0.2]) == pytest.approx([0.6, 0, 1.2, 0.6])


@pytest.mark.parametrize("candidate", CANDIDATES)
def test_every_method_covers_for_a_rounding_overconfident_teacher(candidate):
    honest, truth = honest_answers(np.random.default_rng(0), 20_000)
    claimed = sharpen(honest, 3).round(2)
    fitted = set_thresholds(candidate, claimed[:10_000], truth[:10_000], miss_rate=0.1)
    assert covered(fitted, claimed[10_000:], truth[10_000:]).mean() >= 0.89


def test_choosing_a_method_keeps_the_promise_on_average_and_risk_control_nearly_always():
    rng = np.random.default_rng(0)
    traffic = honest_answers(rng, 10_000)
    draws = [honest_answers(rng, 400) for _ in range(200)]

    usual, controlled = (
        np.array([covered(fit_shortlister(*it, confidence=level), *traffic).mean() for it in draws])
        for level in (None, 0.95)
    )

    assert usual.mean() == pytest.approx(0.9, abs=0.008)
    assert np.mean(controlled < 0.9) <= 0.05 < np.mean(usual < 0.9)


def test_a_method_with_shorter_shortlists_displaces_the_plain_one():
    # The top label is always right, but how sure it looks means nothing.
    probabilities, _ = honest_answers(np.random.default_rng(0), 1000, labels=20, spread=0.5)
    shortlister = fit_shortlister(probabilities, probabilities.argmax(axis=1))

    assert shortlister.method != "plain"
    assert shortlister.apply(probabilities).sum() == 1000


def test_per_label_coverage_protects_a_rare_label_and_keeps_an_unseen_one():
    rng = np.random.default_rng(0)
    fitting, (probabilities, truth) = (
        honest_answers(rng, 20_000, labels=4, spread=1, lean=[0, 0, -3, -50]) for _ in range(2)
    )
    rare = probabilities[truth == 2], truth[truth == 2]
    per_label = fit_shortlister(*fitting, per_label=True)

    assert covered(fit_shortlister(*fitting), *rare).mean() < 0.5
    assert covered(per_label, *rare).mean() > 0.87
    assert per_label.apply(probabilities)[:, 3].all()
