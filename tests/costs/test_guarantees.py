"""The what-if's intervals and `max_error`, by seeded simulation against a known truth.

Histories are made in memory, as `recent_history` would read them; all the rest is the product's.
"""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
from scipy.special import expit, logit

from routing.learning.history import History, Opinions
from routing.learning.rehearsal import Rehearsal, hear
from routing.learning.tiers import fit_tier
from routing.models import Question, Teacher
from routing.router import Router
from routing.routes import Route
from routing.specs.policy import PolicySpec
from routing.stats.bounds import lower_bound
from routing.teachers.base import Prompt
from routing.tuning import Tuning
from routing.whatif.forecast import compare
from tests.costs.support import overconfident, words

RUNS = 100
THRESHOLD = 0.97


def route_with(**fields):
    policy = PolicySpec(teachers=["main"], **fields)
    prompt = Prompt("noul", "Is it so?", {"true": None, "false": None})
    return Route(Question(), prompt, policy, 1, (Teacher(slug="main"),), Tuning())


def opinions(claims):
    raw = np.column_stack([claims, 1 - claims])
    return Opinions(raw.argmax(axis=1), raw, raw.max(axis=1))


def sample(rng, route, cases, *, spot_share, answered_share=1.0):
    """Return sampled cases with biased review, and each one's real chance of yes.

    Doubtful cases were queued, and a share of those was answered. The rest have a label only if
    spot-checked. The sampling rate fell partway.
    """
    chance, claims, truths = overconfident(rng, cases)
    student = expit(logit(chance) * 1.5 + rng.normal(0, 2, cases))
    rates = np.where(np.arange(cases) < cases / 2, 0.02, 0.05)
    referred, spot = abs(claims - 0.5) < 0.4, rng.random(cases) < spot_share
    labelled = spot | (referred & (rng.random(cases) < answered_share))
    columns = {
        "digest": [f"{number:032x}" for number in rng.integers(2**28, size=cases)],
        "referred": referred,
        "spot_rate": np.where(spot, rates * spot_share, None),
        "verdict": np.where(labelled, words(truths), ""),
    }
    constant = {"needs_person": False, "segment": "", "earlier_label": "", "pk": 0}
    rows = [
        SimpleNamespace(**dict(zip(columns, row, strict=True)), **constant)
        for row in zip(*columns.values(), strict=True)
    ]
    return History(route, rows, opinions(student), {"main": opinions(claims)}, rates), chance


def rehearse(heard, route, tuning):
    router = Router(route.policy, route.costs, tuning, [route.costs.review] * 2)
    return Rehearsal(heard, route, router, THRESHOLD, reuse=False)


def real_rates(rehearsal, chance):
    """Return the expected error among automated decisions, and the share that people decide."""
    errors = sum(
        np.where(said.label == 0, 1 - chance, chance)[rows].sum()
        for said, rows in rehearsal.deciders()
    )
    automated = sum(rows.sum() for _, rows in rehearsal.deciders())
    return errors / max(automated, 1), 1 - automated / len(chance)


def test_the_what_if_intervals_cover_the_truth_under_biased_review_and_a_backlog():
    rng, tuning = np.random.default_rng(0), Tuning()
    today, draft = (route_with(costs={"mistake": 10, "review": price}) for price in (1, 0.2))
    population, chance = sample(rng, today, 60_000, spot_share=0)
    everyone = hear(population, tuning)
    rates = [real_rates(rehearse(everyone, route, tuning), chance) for route in (today, draft)]
    costs = [10 * error * (1 - people) + 0.2 * people for error, people in rates]
    truths = np.array([*rates[0], *rates[1], *costs, costs[1] - costs[0]])

    estimates = []
    for _ in range(RUNS):
        heard = hear(sample(rng, today, 600, spot_share=0.3, answered_share=0.5)[0], tuning)
        found = compare(rehearse(heard, today, tuning), rehearse(heard, draft, tuning))
        sides = (found.today, found.draft)
        each = [*(e for side in sides for e in (side.errors, side.people))]
        each += [found.today.cost, found.draft.cost, found.extra_cost]
        estimates.append([(e.lower, e.value, e.upper) for e in each])

    lower, value, upper = np.moveaxis(estimates, -1, 0)
    misses = ((truths < lower) | (truths > upper)).sum(axis=0)
    assert np.all(lower_bound(misses, RUNS) <= 0.05), misses
    assert misses.mean() <= 0.05 * RUNS
    assert np.all(abs(value.mean(axis=0) - truths) < 4 * value.std(axis=0) / RUNS**0.5)
    assert np.all((upper - lower).mean(axis=0) < 7 * value.std(axis=0))


def test_max_error_is_exceeded_in_at_most_one_run_in_twenty():
    rng, route = np.random.default_rng(1), route_with(max_error=0.1, costs={"review": 0.45})
    population, chance = sample(rng, route, 10_000, spot_share=0)
    results = []
    for _ in range(RUNS):
        history, _ = sample(rng, route, 900, spot_share=0.5)
        student, teacher = history.student, history.teachers["main"]
        tuning = Tuning(
            student=fit_tier(history, student), teachers={"main": fit_tier(history, teacher)}
        )
        rung = rehearse(hear(history, tuning), route, tuning).climb().rung
        served = rehearse(hear(population, tuning), replace(route, tuning=tuning), tuning).at(rung)
        results.append(real_rates(served, chance))

    errors, people = np.transpose(results)
    unlimited = route_with(costs={"review": 0.45})
    assert real_rates(rehearse(hear(population, Tuning()), unlimited, Tuning()), chance)[0] > 0.13
    assert np.mean(errors > 0.1) <= 0.05
    assert np.median(people) < 0.5
