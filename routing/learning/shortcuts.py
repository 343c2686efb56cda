"""Giving a student a shortcut past the encoder, where its question is easy enough for one."""

import json

import numpy as np

from routing.learning.sample import reserved_cases
from routing.models import Decision, Loop, Source
from routing.routes import route_of
from routing.student.shortcut import Shortcut, fit_shortcut
from routing.student.text import flatten

LEAST_COVERAGE = 0.5
FEWEST_CASES, MOST_CASES = 4000, 20_000
MOST_CHARACTERS = 2_000_000
# The share of the budget that its own departures may use.
ALLOWANCE = 0.08


def learn_shortcut(loop: Loop) -> Shortcut | None:
    route = route_of(loop)
    if not (loop.serving and loop.serving.coverage >= LEAST_COVERAGE):
        return None
    if len(traffic := _labelled_traffic(loop)) < FEWEST_CASES:
        return None
    texts, labels, certainty = zip(*traffic, strict=True)
    shortcut = fit_shortcut(
        texts,
        np.array([route.labels.index(label) for label in labels]),
        np.array(certainty),
        options=len(route.labels),
        allowance=ALLOWANCE * route.policy.sampling_budget,
    )
    return shortcut if shortcut and not too_risky(loop, float(shortcut.precision)) else None


def too_risky(loop: Loop, precision: float | None) -> bool:
    """Say whether the costs might refuse a shortcut, which claims one probability for all answers.

    The encoder would then have to tell the very sure from the sure, and it is never asked.
    """
    route = route_of(loop)
    worst_cost, worth = route.costs.matrix.max(), route.router(loop).worths[0]
    return precision is not None and (1 - precision) * worst_cost > worth


def _labelled_traffic(loop: Loop) -> list[tuple[str, str, float]]:
    """Return recent distinct texts outside the sample, each with a label and its certainty."""
    decisions = Decision.objects.filter(
        case__question_id=loop.pk,
        case__pk__gte=loop.period_from,
        number=1,
        case__text__isnull=False,
    ).exclude(case__digest__in=reserved_cases(loop).values("digest"))
    rows = decisions.order_by("-case_id").values_list(
        *("case__text__state_json", "source", "label", "probabilities"),
        *("case__outcome", "case__verdict", "case__reference", "case__reference_trains"),
    )
    labels, characters = set(route_of(loop).labels), 0
    found: dict[str, tuple[str, float]] = {}
    for state, source, served, claims, outcome, verdict, reference, trains in rows[
        :MOST_CASES
    ].iterator():
        if (characters := characters + len(state)) > MOST_CHARACTERS:
            break
        if taught := outcome or verdict or (trains and reference):
            found.setdefault(state, (taught, 1.0))
        elif source == Source.STUDENT:
            found.setdefault(state, (served, claims.get(served, 0.0)))
    return [
        (flatten(json.loads(state)), label, certainty)
        for state, (label, certainty) in found.items()
        if label in labels
    ]
