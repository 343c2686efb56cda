"""A what-if in words, rows and charts."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property, lru_cache
from itertools import cycle

import numpy as np

from jevsite.charts import Axis, Line, Points, Rule, chart, number, percent
from routing.models import Case
from routing.stats.weighted import Estimate
from routing.templatetags.figures import amount, share
from routing.whatif.estimates import FEWEST_LABELS
from routing.whatif.forecast import Effects, Forecast, WhatIf
from routing.whatif.lines import Band, cost_lines, decision_bands

PER = 1000
ACTION_TONES = ("info", "student", "teacher", "ok", "error", "warning")


@dataclass(frozen=True)
class Figure:
    value: str
    interval: str = ""
    cases: int = 0


@dataclass(frozen=True)
class Comparison:
    name: str
    today: Figure
    draft: Figure
    tone: str = ""


def probability(value: float) -> str:
    """Write two decimals, or as many more as it takes to tell the value from 0 and from 1."""
    digits = max(3, 2 - int(np.log10(min(value, 1 - value) or 1)))
    return np.format_float_positional(round(value, digits), min_digits=2)


def _figure(estimate: Estimate, write: Callable[[float], str], *, scale: float = 1) -> Figure:
    if estimate.value is None:
        return Figure("–")
    lower, upper = write(estimate.lower * scale), write(estimate.upper * scale)
    return Figure(write(estimate.value * scale), f"{lower} to {upper}")


@dataclass(frozen=True)
class Replay:
    """What the draft would have done to recent cases."""

    forecast: Forecast
    cases_a_day: float
    minutes: float  # that a review takes
    fewest_labels = FEWEST_LABELS

    @property
    def since(self) -> datetime:
        return Case.objects.values_list("created_at", flat=True).get(pk=self.forecast.oldest_case)

    def _compare(self, name: str, read: Callable[[Effects], Figure], tone: str = "") -> Comparison:
        return Comparison(name, read(self.forecast.today), read(self.forecast.draft), tone)

    @property
    def headline(self) -> str:
        moved, extra = self.forecast.moved, self.forecast.extra_cost
        if not moved:
            return "This draft would have handled these cases just as today's policy does."
        start = f"This draft would have handled {moved:,} of these cases differently"
        if not self.forecast.panel.is_enough or extra.value is None:
            return f"{start}."
        low, high = extra.lower * PER, extra.upper * PER
        if high < 0:
            return f"{start}, and saved {amount(-high)} to {amount(-low)} per {PER:,} cases."
        if low > 0:
            return f"{start}, and cost {amount(low)} to {amount(high)} more per {PER:,} cases."
        return (
            f"{start}. It is too close to call: from {amount(abs(low))} cheaper "
            f"to {amount(high)} dearer per {PER:,} cases."
        )

    @cached_property
    def tiers(self) -> list[Comparison]:
        before, after = _tiers(self.forecast.today), _tiers(self.forecast.draft)
        return [
            Comparison(name, _figure(today, share), _figure(draft, share), tone)
            for (name, tone, today), (_, _, draft) in zip(before, after, strict=True)
            if today.value or draft.value or tone == "reviewer"
        ]

    @property
    def bar(self) -> list[tuple[str, Estimate]]:
        return [(tone, part) for _, tone, part in _tiers(self.forecast.draft)]

    @property
    def consequences(self) -> list[Comparison]:
        daily = self.cases_a_day
        hours = daily * self.minutes / 60
        rows = [
            self._compare("Reviews a day", lambda e: _figure(e.people, amount, scale=daily)),
            self._compare("Reviewer hours a day", lambda e: _figure(e.people, amount, scale=hours)),
            self._compare(
                f"Cost per {PER:,} cases, as the models expect",
                lambda e: Figure(amount(e.claimed_cost * PER)),
            ),
        ]
        if not self.forecast.panel.is_enough:
            return rows
        return [
            *rows,
            self._compare(
                f"Cost per {PER:,} cases, by people's labels",
                lambda e: _figure(e.cost, amount, scale=PER),
            ),
            self._compare("Automated decisions that are wrong", _errors),
        ]

    @cached_property
    def actions(self) -> list[Comparison]:
        today, draft = self.forecast.today.actions, self.forecast.draft.actions
        return [
            Comparison(name, _figure(today[name], share), _figure(draft[name], share))
            for name in draft
        ]


@dataclass(frozen=True)
class Presented:
    result: WhatIf
    minutes: float

    @property
    def replay(self) -> Replay | None:
        forecast = self.result.forecast
        return Replay(forecast, self.result.cases_a_day, self.minutes) if forecast else None

    @cached_property
    def _bands(self) -> list[Band]:
        route = self.result.route
        return decision_bands(route) if route.prompt.type == "noul" else []

    @property
    def bands(self) -> list[tuple[str | None, str, str]]:
        return [(b.action, probability(b.start), probability(b.end)) for b in self._bands]

    @property
    def lines_chart(self) -> str:
        route = self.result.route
        lines = [
            Line(line.action, [0, 1], [line.if_no, line.if_yes], tone=tone)
            if line.action
            else Line("Review", [0, 1], [line.if_no, line.if_yes], tone="reviewer", dashed=True)
            for line, tone in zip(cost_lines(route), cycle(ACTION_TONES), strict=False)
        ]
        edges = [band.start for band in self._bands[1:]]
        # Steep lines would flatten the part that matters, where the cheapest ones cross.
        chances = np.array([[1 - at, at] for at in (0, 0.5, 1, *edges)])
        highest = route.costs.risk(np.vstack([chances, chances[:, ::-1]])).max()
        review = route.policy.costs.review
        return chart(
            "The expected cost of each action, and of a review, by the chance that it is true",
            [*lines, *(Rule("", x=edge, label=probability(edge)) for edge in edges)],
            x=Axis("Chance that it is true", low=0, high=1),
            y=Axis("Expected cost", number, low=0, high=2 * max(highest, review or 0) or 1),
        )

    @property
    def certified(self) -> str:
        """The share that the draft's own target certifies, if it has one."""
        target = self.result.route.policy.target_agreement
        return share(self.result.coverage_by_target[target]) if target else ""

    @property
    def coverage_chart(self) -> str:
        curve = tuple(self.result.coverage_by_target.items())
        return _coverage_chart(curve, self.result.route.policy.target_agreement)


# It is the same from one keystroke to the next, and slow to draw.
@lru_cache(16)
def _coverage_chart(points: tuple[tuple[float, float], ...], target: float | None) -> str:
    curve = dict(points)
    chosen = [Points("This draft", [target], [curve[target]], tone="info")] if target else []
    return chart(
        "The share of cases that the student may answer under each agreement target",
        [Line("Certified", list(curve), list(curve.values()), tone="student"), *chosen],
        x=Axis("Agreement target", percent),
        y=Axis("Share of cases", percent, low=0, high=1),
    )


def _tiers(effects: Effects) -> list[tuple[str, str, Estimate]]:
    return [
        ("Student", "student", effects.student),
        ("A teacher's earlier answer", "neutral", effects.reused),
        *((f"Teacher {slug}", "teacher", each) for slug, each in effects.teachers.items()),
        ("People", "reviewer", effects.people),
    ]


def _errors(effects: Effects) -> Figure:
    return replace(_figure(effects.errors, share), cases=effects.errors.n)
