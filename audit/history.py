"""Share by tier and agreement, over time."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import numpy as np
from django.db.models import Case as Switch
from django.db.models import Min, Q, QuerySet, Sum, When
from django.utils import timezone
from numpy.typing import NDArray

from audit.agreement import COUNTS, LABEL_GIVEN, audited
from audit.rates import counted_rate
from audit.scope import HOUR, Scope
from routing.models import Change
from routing.stats.weighted import Estimate
from routing.volume import TIERS

SHARE_STEPS = 48
# Agreement takes fewer steps where each would hold too few cases to say anything.
FEWEST_STEPS, MOST_STEPS, CASES_PER_STEP = 4, 12, 150
# Hourly tallies would show a new question as one block, so its few cases are read instead.
YOUNG, YOUNG_CASES = 12 * HOUR, 20_000
MARKED = (Change.Kind.PROMOTION, Change.Kind.POLICY, Change.Kind.SUSPENSION, Change.Kind.BREAK)
MOST_MARKS = 20
# What the last cases brought about, such as a break, is marked at the end of the chart.
AFTERMATH = timedelta(minutes=1)


@dataclass(frozen=True)
class History:
    edges: list[datetime]
    decided: NDArray[np.int64]  # shape (steps, TIERS)
    agreement: list[tuple[datetime, Estimate]]  # at the middle of each step that has a sample
    changes: list[Change]


def history_within(scope: Scope, *, label: str = "") -> History | None:
    """Return the history from the first case of the scope to its last, if it has any.

    `label` narrows the agreement alone, as tallies know no labels.
    """
    sums = {
        tier: Sum("count", filter=Q(kind__in=kinds), default=0) for tier, kinds in TIERS.items()
    }
    rows = list(scope.tallies().values_list("hour").annotate(**sums).order_by("hour"))
    if not rows:
        return None
    start, end, grain = rows[0][0], rows[-1][0] + HOUR, HOUR
    if end - start < YOUNG and (cases := _few_cases(scope, sum(sum(row[1:]) for row in rows))):
        rows, grain = cases, timedelta(milliseconds=1)
        start, end = min(rows)[0], max(rows)[0]
    end = max(min(end, timezone.now()), max(rows)[0] + timedelta(seconds=1))
    edges = _edges(start, end, steps=SHARE_STEPS, grain=grain)
    decided = np.zeros((len(edges) - 1, len(TIERS)), dtype=np.int64)
    np.add.at(decided, [bisect_right(edges, row[0]) - 1 for row in rows], [row[1:] for row in rows])
    sample = audited(scope).alias(given=LABEL_GIVEN).filter(Q(given=label) if label else Q())
    steps = max(sample[: MOST_STEPS * CASES_PER_STEP].count() // CASES_PER_STEP, FEWEST_STEPS)
    agreement = _agreement(sample, _edges(start, end, steps=steps, grain=grain))
    return History(edges, decided, agreement, _changes(scope.question_id, start, end + AFTERMATH))


def _few_cases(scope: Scope, decided: int) -> list[tuple[Any, ...]]:
    """Return rows like the tallies', if the scope's cases are all among the question's newest."""
    if decided > YOUNG_CASES:
        return []
    newest = scope.question_cases().order_by("-pk").values("pk")[:YOUNG_CASES]
    cases = scope.cases().filter(pk__in=newest, source__gt="").values_list("created_at", "source")
    rows = [(at, *(int(source == tier) for tier in TIERS)) for at, source in cases]
    return rows if len(rows) >= decided else []


def _edges(start: datetime, end: datetime, *, steps: int, grain: timedelta) -> list[datetime]:
    step = grain * math.ceil((end - start) / grain / steps)
    return [*(start + i * step for i in range(math.ceil((end - start) / step))), end]


def _agreement(sample: QuerySet[Any], edges: Sequence[datetime]) -> list[tuple[datetime, Estimate]]:
    """Each step counts only what its own lowest sampling rate would have drawn."""

    def by_step(values: Iterable[float]) -> Switch:
        steps = zip(edges[1:], values, strict=True)
        return Switch(*(When(created_at__lt=edge, then=value) for edge, value in steps))

    steps = range(len(edges) - 1)
    sample = sample.filter(created_at__lt=edges[-1]).annotate(step=by_step(steps))
    rates = dict(sample.values_list("step").annotate(Min("sample_rate")))
    uniform = sample.filter(draw__lt=by_step(rates.get(step, 0.0) for step in steps))
    return [
        (edges[step] + (edges[step + 1] - edges[step]) / 2, counted_rate(cases - losses, cases))
        for step, losses, cases in uniform.values_list("step").annotate(**COUNTS).order_by("step")
    ]


def _changes(question_id: int, start: datetime, end: datetime) -> list[Change]:
    """Return the latest of each kind, so that many promotions cannot crowd out a break."""
    changes = Change.objects.filter(question_id=question_id, created_at__range=(start, end))
    latest = (changes.filter(kind=kind).order_by("-created_at")[:MOST_MARKS] for kind in MARKED)
    return [change for of_kind in latest for change in of_kind]
