"""Accuracy against people: from spot checks, or from outcomes where every case gets one."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from django.db.models import Case as Switch
from django.db.models import Count, F, FilteredRelation, Q, QuerySet, Value, When
from django.db.models.functions import Coalesce
from numpy.typing import NDArray

from audit.rates import counted_rate
from audit.scope import Scope
from routing.models import Case, Source
from routing.routes import Route
from routing.stats.weighted import Estimate, weighted_rate

# Labels that can be as many as the cases are read from the newest back, this far.
MOST_LABELS = 10_000

Mask = NDArray[np.bool_]
COLUMNS = {
    "pk": np.int64,
    "truth": object,
    "source": object,  # of the first decision, as are the next two
    "told": object,
    "action": object,
    "local_label": object,
    "student_version": float,
    "reference": object,
    "segment": object,
    "referred": bool,
    "draw": float,
    "sample_rate": float,
    "chance": float,
}


@dataclass(frozen=True)
class Checks:
    """Cases whose truth is known, newest first, with each one's chance of being among them."""

    basis: Literal["spot_checks", "outcomes"]
    rows: NDArray[Any]  # with the fields of COLUMNS
    chances: NDArray[np.float64]
    reference_chances: NDArray[np.float64]  # of also reaching the teachers; 0 if it did not
    least_chance: float = 1.0
    unanswered: int = 0

    def rate(self, events: Mask, among: Mask) -> Estimate:
        return weighted_rate(events[among], self.chances[among])

    @property
    def only_checked(self) -> int:
        """How many cases people answered for no reason but to check them."""
        return int((~self.rows["referred"]).sum()) if self.basis == "spot_checks" else 0

    @cached_property
    def right(self) -> Mask:
        return self.rows["told"] == self.rows["truth"]

    @cached_property
    def is_automated(self) -> Mask:
        return (self.rows["source"] != "") & (self.rows["source"] != Source.REVIEWER)

    @cached_property
    def by_student(self) -> Mask:
        """The student's accepted answers, including those withheld in observe mode."""
        return (self.rows["local_label"] != "") & ~np.isnan(self.rows["student_version"])

    @cached_property
    def student(self) -> Estimate:
        return self.rate(self.rows["local_label"] == self.rows["truth"], self.by_student)

    @cached_property
    def teacher(self) -> Estimate:
        return self._teacher(self.reference_chances > 0, least_chance=self.least_chance)

    @cached_property
    def teacher_on_students_cases(self) -> Estimate:
        return self._teacher((self.reference_chances > 0) & self.by_student)

    @cached_property
    def automated(self) -> Estimate:
        return self.rate(self.right, self.is_automated)

    @cached_property
    def system(self) -> Estimate:
        """Every first decision. A person's agrees with itself, so those alone measure nothing."""
        measured = self.basis == "outcomes" or self.is_automated.any()
        among = (self.rows["source"] != "") & measured
        return weighted_rate(self.right[among], self.chances[among], least_chance=self.least_chance)

    def _teacher(self, among: Mask, *, least_chance: float = 1.0) -> Estimate:
        right = (self.rows["reference"] == self.rows["truth"])[among]
        return weighted_rate(right, self.reference_chances[among], least_chance=least_chance)


def checks_within(scope: Scope, route: Route) -> Checks:
    if route.policy.outcomes_complete:
        return _outcomes(scope, route)
    rows = _read(_spot_checks(scope, route))
    answered = rows["truth"] != ""
    chances, least_chance = _chances_of_an_answer(rows, answered)
    rows, chances = rows[answered], chances[answered]
    heard = (rows["reference"] != "") & bool(route.teachers)
    return Checks(
        "spot_checks", rows, chances, chances * heard, least_chance, int((~answered).sum())
    )


def not_random(scope: Scope, route: Route) -> dict[str, Estimate]:
    """Return how often the labels that nobody drew at random matched. They prove nothing."""
    found = {}
    if route.teachers:
        queued = scope.cases().filter(verdict__gt="", referred=True, reference__gt="")
        found["queue"] = _matching(queued, "reference", "verdict")
    if not route.policy.outcomes_complete:
        reported = _with_first_decision(scope.cases().filter(outcome__gt=""))
        found["outcomes"] = _matching(
            reported.filter(first__isnull=False), "first__label", "outcome"
        )
    return {name: rate for name, rate in found.items() if rate.n}


def _with_first_decision(cases: QuerySet[Case]) -> QuerySet[Any]:
    """A verdict may correct a decision, but the caller has acted on the first."""
    return cases.annotate(first=FilteredRelation("decisions", condition=Q(decisions__number=1)))


def _spot_checks(scope: Scope, route: Route) -> QuerySet[Any]:
    """Return them whether answered or not. A case learns its `spot_rate` only with the answer."""
    sample = scope.cases().filter(sampled=True)
    if not route.teachers:
        return sample.annotate(truth=F("verdict"), chance=F("sample_rate"))
    return sample.annotate(
        item=FilteredRelation("items", condition=Q(items__spot_rate__isnull=False)),
        chance=Coalesce("spot_rate", "item__spot_rate"),
        truth=Switch(When(spot_rate=None, then=Value("")), default="verdict"),
    ).filter(chance__isnull=False)


def _outcomes(scope: Scope, route: Route) -> Checks:
    reported = scope.cases().filter(outcome__gt="")
    rows = _read(reported.annotate(truth=F("outcome"), chance=Value(1.0)), limit=MOST_LABELS)
    # What was answered locally reached the teachers only if it was sampled.
    local = rows["local_label"] != ""
    reaching = np.where(local, rows["sample_rate"] * (rows["draw"] < rows["sample_rate"]), 1)
    heard = (rows["reference"] != "") & bool(route.teachers)
    least_chance = float(rows["sample_rate"][local].min(initial=1))
    return Checks("outcomes", rows, rows["chance"], reaching * heard, least_chance)


def _chances_of_an_answer(rows: NDArray[Any], answered: Mask) -> tuple[NDArray[np.float64], float]:
    """Return each spot check's chance of being drawn and answered, and the least that any had.

    Hard cases are also in the queue, so people reach them sooner or later than the easy ones.
    Each kind's answers therefore stand for its unanswered too, and a kind with no answer at all
    is left to the interval, as one case of unknown result that weighs as much as all of it.
    """
    chances, least = rows["chance"].copy(), 1.0
    kinds = rows["referred"] + 2 * (rows["local_label"] != "")
    for kind in np.unique(kinds):
        alike = kinds == kind
        weights = 1 / chances[alike]
        if answered[alike].any():
            chances[alike] *= np.average(answered[alike], weights=weights)
        else:
            least = min(least, 1 / weights.sum())
    return chances, least


def _read(cases: QuerySet[Any], *, limit: int | None = None) -> NDArray[Any]:
    told = {
        name: Coalesce(f"first__{field}", Value(""))
        for name, field in (("source", "source"), ("told", "label"), ("action", "action"))
    }
    columns: Sequence[Any] = [told.get(name, name) for name in COLUMNS]
    rows = _with_first_decision(cases).order_by("-pk").values_list(*columns)[:limit]
    return np.array(list(rows), dtype=[*COLUMNS.items()])


def _matching(cases: QuerySet[Any], one: str, other: str) -> Estimate:
    newest = cases.annotate(same=Q(**{one: F(other)})).order_by("-pk").values("same")[:MOST_LABELS]
    counts = newest.aggregate(events=Count("same", filter=Q(same=True)), cases=Count("same"))
    return counted_rate(**counts)
