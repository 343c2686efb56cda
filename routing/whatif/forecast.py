"""A draft beside the policy in force, both run over the same recent cases."""

import math
from collections import Counter
from dataclasses import dataclass, replace
from datetime import timedelta

import numpy as np
from django.utils import timezone
from numpy.typing import NDArray

from routing.learning.calibrating import MOST_RECENT
from routing.learning.history import recent_history
from routing.learning.rehearsal import Heard, Rehearsal, as_it_stands, hear, worths_of
from routing.learning.sample import scored_sample
from routing.models import Loop, Student
from routing.router import Router
from routing.routes import Route, route_of
from routing.specs.policy import PolicySpec
from routing.stats.certificate import Sample, certify
from routing.stats.costs import PEOPLE
from routing.stats.ladder import Climb
from routing.stats.risk_coverage import coverage_by_target
from routing.stats.weighted import Estimate, weighted_rate
from routing.volume import cases_a_day
from routing.whatif.estimates import Panel
from routing.whatif.pricing import best_beliefs, cost_by_truth, decisions_of

RECENT = 2000
NAMED_ACTIONS = 6
TARGETS = (0.9, 0.92, 0.94, 0.95, 0.96, 0.97, 0.98, 0.99, 0.995)
VOLUME_PERIOD = timedelta(days=7)


@dataclass(frozen=True)
class Effects:
    """What one policy does. Shares are of all cases, and costs are per case."""

    student: Estimate
    reused: Estimate
    teachers: dict[str, Estimate]
    people: Estimate
    actions: dict[str, Estimate]
    claimed_cost: float  # if the models' probabilities are right
    cost: Estimate
    errors: Estimate  # among the cases that models decide


@dataclass(frozen=True)
class Forecast:
    cases: int
    oldest_case: int
    panel: Panel
    today: Effects
    draft: Effects
    moved: int  # cases that the draft sends elsewhere or acts on otherwise
    extra_cost: Estimate  # the draft's less today's, case by case
    climb: Climb | None = None  # the test of a changed draft's `max_error`


@dataclass(frozen=True)
class WhatIf:
    route: Route  # with the draft for its policy
    forecast: Forecast | None  # None with no recent cases
    coverage_by_target: dict[float, float]
    cases_a_day: float


def what_if(loop: Loop, draft: PolicySpec) -> WhatIf:
    """Run a draft that has today's teachers, as publishing it would set it up."""
    route = route_of(loop)
    drafted, sample = replace(route, policy=draft), _student_sample(loop)
    history = recent_history(loop, most=MOST_RECENT if draft.max_error else RECENT)
    forecast = None
    if len(history):
        today = as_it_stands(hear(history, route.tuning), loop)
        changes = draft != route.policy
        forecast = _forecast(today, _as_published(today, drafted, sample) if changes else today)
    targets = sorted({*TARGETS, draft.target_agreement or TARGETS[0]}) if sample else []
    coverage = coverage_by_target(sample, targets) if sample else []
    daily = cases_a_day(loop.pk, since=timezone.now() - VOLUME_PERIOD)
    return WhatIf(drafted, forecast, dict(zip(targets, coverage, strict=True)), daily)


def _as_published(today: Rehearsal, route: Route, sample: Sample | None) -> Rehearsal:
    serves = sample is not None and math.isfinite(today.threshold)
    evidence = certify(sample, budget=route.policy.budget) if sample and serves else None
    router = Router(route.policy, route.costs, route.tuning, worths_of(route, today.heard.teachers))
    threshold = evidence.threshold if evidence else math.inf
    reuse = today.reuse and route.policy.target_agreement is not None
    return Rehearsal(today.heard, route, router, threshold, reuse)


def _forecast(today: Rehearsal, draft: Rehearsal) -> Forecast:
    if draft is today or not draft.route.policy.max_error:
        return compare(today, draft)
    climb = draft.climb()
    return replace(compare(today, draft.at(climb.rung)), climb=climb)


def compare(today: Rehearsal, draft: Rehearsal) -> Forecast:
    history, panel = draft.heard.history, Panel.of(draft.heard.history)
    before, after = (_Priced.of(each, at=draft.route) for each in (today, draft))
    moved = (today.tier != draft.tier) | (today.asked != draft.asked)
    moved |= before.actions != after.actions
    groups = _action_groups([*before.actions, *after.actions])
    return Forecast(
        cases=len(history),
        oldest_case=history.cases[-1].pk,
        panel=panel,
        today=before.effects(panel, groups),
        draft=after.effects(panel, groups),
        moved=int(moved.sum()),
        extra_cost=_mean_cost(after.table - before.table, draft.heard, panel),
    )


def _action_groups(taken: list[str]) -> dict[str, list[str]]:
    """Name the commonest actions, and put the rest together."""
    ranked = [action for action, _ in Counter(filter(None, taken)).most_common()]
    groups = {action: [action] for action in ranked[:NAMED_ACTIONS]}
    rest = ranked[NAMED_ACTIONS:]
    return groups | {f"{len(rest)} more": rest} if rest else groups


@dataclass(frozen=True)
class _Priced:
    rehearsal: Rehearsal
    actions: NDArray[np.object_]  # blank where a person decides
    table: NDArray[np.float64]

    @classmethod
    def of(cls, rehearsal: Rehearsal, *, at: Route) -> "_Priced":
        labels, actions = decisions_of(rehearsal)
        return cls(rehearsal, actions, cost_by_truth(rehearsal, labels, actions, at=at))

    def effects(self, panel: Panel, groups: dict[str, list[str]]) -> Effects:
        run, heard = self.rehearsal, self.rehearsal.heard
        chances = heard.history.chances
        claimed = np.sum(best_beliefs(heard) * self.table, axis=1)
        (_, by_student), *by_teachers = run.deciders()
        return Effects(
            student=weighted_rate(by_student, chances),
            reused=weighted_rate(run.reused, chances),
            teachers={
                str(said.teacher): weighted_rate(rows & ~run.reused, chances)
                for said, rows in by_teachers
            },
            people=weighted_rate(run.tier == PEOPLE, chances),
            actions={
                title: weighted_rate(np.isin(self.actions, names), chances)
                for title, names in groups.items()
            },
            claimed_cost=float(np.average(claimed, weights=1 / chances)),
            cost=_mean_cost(self.table, heard, panel),
            errors=panel.rate(run.wrong, among=run.tier != PEOPLE),
        )


def _mean_cost(table: NDArray[np.float64], heard: Heard, panel: Panel) -> Estimate:
    """Its interval allows for the worst that any label could have made of any recent case."""
    costs = table[np.arange(len(table)), heard.history.truth]
    return panel.mean(costs, low=float(table.min()), high=float(table.max()))


def _student_sample(loop: Loop) -> Sample | None:
    """Return the sample as the serving student sees it, or with none the newest one."""
    students = Student.objects.filter(question_id=loop.pk).values_list("pk", flat=True)
    student = loop.serving.student_id if loop.serving else students.last()
    return scored_sample(loop, student)[1] if student else None
