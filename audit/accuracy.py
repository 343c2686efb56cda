"""Reading what people and outcomes say was true."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from django.db.models import Count, F, FilteredRelation, Q, QuerySet, Value
from django.db.models.functions import Coalesce
from numpy.typing import NDArray

from audit.checks import COLUMNS, Checks, weigh_outcomes, weigh_spot_checks
from audit.rates import counted_rate
from audit.scope import Scope
from routing.models import Case
from routing.routes import Route
from routing.stats.weighted import Estimate

# Labels that can be as many as the cases are read from the newest back, this far.
MOST_LABELS = 10_000


def checks_within(scope: Scope, route: Route, *, newest: int | None = None) -> Checks:
    """Return the spot checks, or the outcomes if an admin has declared that every case gets one."""
    taught = bool(route.teachers)
    if not route.policy.outcomes_complete:
        checked = scope.cases().filter(sampled=True, spot_rate__isnull=False)
        rows = _read(checked.annotate(truth=F("verdict"), chance=F("spot_rate")), limit=newest)
        return weigh_spot_checks(rows, taught=taught)
    reported = scope.cases().filter(outcome__gt="").annotate(truth=F("outcome"), chance=Value(1.0))
    return weigh_outcomes(_read(reported, limit=newest or MOST_LABELS), taught=taught)


def not_random(scope: Scope, route: Route) -> dict[str, Estimate]:
    """Return how often the labels that nobody drew at random matched. They prove nothing."""
    found = {}
    if route.teachers:
        queued = scope.cases().filter(verdict__gt="", referred=True, reference__gt="")
        found["queue"] = _matching(queued, "reference", "verdict")
    if not route.policy.outcomes_complete:
        reported = _with_first_decision(scope.cases().filter(outcome__gt=""))
        found["outcomes"] = _matching(
            reported.filter(first__label__gt=""), "first__label", "outcome"
        )
    return {name: rate for name, rate in found.items() if rate.n}


def _with_first_decision(cases: QuerySet[Case]) -> QuerySet[Any]:
    """A verdict may correct a decision, but the caller has acted on the first."""
    return cases.annotate(first=FilteredRelation("decisions", condition=Q(decisions__number=1)))


def _read(cases: QuerySet[Any], *, limit: int | None = None) -> NDArray[Any]:
    told = {
        name: Coalesce(f"first__{field}", Value(""))
        for name, field in (("source", "source"), ("told", "label"), ("action", "action"))
    }
    first = {**told, "person": "first__person"}
    columns: Sequence[Any] = [first.get(name, name) for name in COLUMNS]
    rows = _with_first_decision(cases).order_by("-pk").values_list(*columns)[:limit]
    return np.array(list(rows), dtype=[*COLUMNS.items()])


def _matching(cases: QuerySet[Any], one: str, other: str) -> Estimate:
    newest = cases.annotate(same=Q(**{one: F(other)})).order_by("-pk").values("same")[:MOST_LABELS]
    counts = newest.aggregate(events=Count("same", filter=Q(same=True)), cases=Count("same"))
    return counted_rate(**counts)
