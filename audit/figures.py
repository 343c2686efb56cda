"""The audit's charts. Each function returns None where there is nothing to draw."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from audit.claims import LONG_SHORTLIST, Claims
from audit.history import History
from jevsite.charts import Area, Axis, Layer, Line, Points, Rule, chart, percent
from routing.models import Change
from routing.stats.weighted import Estimate
from routing.volume import TIERS

TIME = Axis("Time of arrival")
CURVE_POINTS = 150
MARKS: dict[str, tuple[str, str]] = {
    Change.Kind.PROMOTION: ("New student", "ok"),
    Change.Kind.POLICY: ("Policy change", "neutral"),
    Change.Kind.SUSPENSION: ("Suspension", "warning"),
    Change.Kind.BREAK: ("Break", "error"),
}


def share_chart(history: History) -> str | None:
    totals = history.decided.sum(axis=1, keepdims=True)
    if not totals.any():
        return None
    shares = np.repeat(history.decided / np.maximum(totals, 1), 2, axis=0)
    times = [edge for edge in history.edges for _ in range(2)][1:-1]
    areas = [
        Area(tier.capitalize(), times, share, tone=tier if tier != "fallback" else "neutral")
        for tier, share in zip(TIERS, shares.T, strict=True)
        if share.any()
    ]
    y = Axis("Share of decided cases", percent, 0, 1)
    return chart("Share by tier over time", [*areas, *_marks(history)], x=TIME, y=y)


def agreement_chart(history: History, *, target: float | None) -> str | None:
    if not history.agreement:
        return None
    times, rates = zip(*history.agreement, strict=True)
    layers: list[Layer] = [_points("Agreement", times, rates), *_marks(history)]
    lowest = min(rate.value or 0 for rate in rates)
    if target:
        layers.append(Rule("Target", y=target, tone="warning"))
    # A step with three cases has an interval that would flatten all the rest.
    floor = min(lowest, target or 1, float(np.median([rate.lower for rate in rates])))
    y = Axis("Agreement, with 95% intervals", percent, max(1 - 1.3 * (1 - floor), 0), 1)
    x = Axis(TIME.name, low=history.edges[0], high=history.edges[-1])
    return chart("Agreement over time", layers, x=x, y=y)


def reliability_chart(claims: Claims) -> str | None:
    if not claims.bins:
        return None
    claimed = [each.claimed for each in claims.bins]
    layers = [
        Line("As claimed", [0, 1], [0, 1], tone="neutral", dashed=True),
        _points("Observed", claimed, [each.observed for each in claims.bins]),
    ]
    x, y = Axis("Claimed chance of being right", percent, 0, 1), Axis("Right", percent, 0, 1)
    return chart("Reliability diagram", layers, x=x, y=y)


def risk_chart(claims: Claims) -> str | None:
    curve, (share, error) = claims.curve, claims.operating_point
    if curve.aurc is None:
        return None
    shown = np.unique(np.linspace(0, len(curve.error) - 1, CURVE_POINTS).round().astype(int))
    # Drawn as steps, like its area: tied answers cannot be taken in part.
    coverage = np.repeat(np.r_[0, curve.coverage[shown]], 2)[1:-1]
    errors = np.repeat(curve.error[shown], 2)
    layers: list[Layer] = [Line("Surest first", coverage, errors)]
    if error.n:
        layers.append(_points("Operating point", [share.value], [error], tone="student"))
    x, y = Axis("Share answered", percent, 0, 1), Axis("Wrong, of those answered", percent, 0)
    return chart("Risk-coverage curve", layers, x=x, y=y)


def shortlist_chart(claims: Claims, *, miss_rate: float) -> str | None:
    if not (lengths := claims.shortlists_by_length):
        return None
    layers: list[Layer] = [
        _points("Held the truth", [*lengths], [*lengths.values()]),
        Rule("Aim", y=1 - miss_rate),
    ]
    name = f"Labels on the shortlist ({LONG_SHORTLIST} or more as {LONG_SHORTLIST})"
    x, y = Axis(name, low=-0.25, high=LONG_SHORTLIST + 0.25), Axis("Held the truth", percent, 0, 1)
    return chart("Shortlist coverage by length", layers, x=x, y=y)


def _points(
    name: str, x: Sequence[Any], rates: Sequence[Estimate], *, tone: str = "info"
) -> Points:
    return Points(
        name,
        x,
        [rate.value for rate in rates],
        lower=[rate.lower for rate in rates],
        upper=[rate.upper for rate in rates],
        cases=[rate.n for rate in rates],
        tone=tone,
    )


def _marks(history: History) -> list[Rule]:
    return [
        Rule(name, x=min(change.created_at, history.edges[-1]), note=change.summary, tone=tone)
        for change in history.changes
        for name, tone in [MARKS[change.kind]]
    ]
