"""Rates from plain counts, and how any rate is put into words."""

import math

from routing.stats.agreement import Agreement
from routing.stats.bounds import CONFIDENCE, lower_bound, upper_bound
from routing.stats.weighted import Estimate


def counted_rate(events: int, cases: int, *, confidence: float = CONFIDENCE) -> Estimate:
    """Return `events` / `cases` with its exact two-sided interval."""
    # Counts read by separate queries can be a moment apart.
    events, level = min(events, cases), (1 + confidence) / 2
    return Estimate(
        value=events / cases if cases else None,
        lower=float(lower_bound(events, cases, confidence=level)),
        upper=float(upper_bound(events, cases, confidence=level)),
        n=cases,
        effective_n=cases,
    )


def ends(rate: Estimate | Agreement) -> tuple[str, str]:
    """Ends are rounded outwards, so that a bound just short of a target never seems to reach it."""
    lower = math.floor(round(1000 * rate.lower, 6)) / 10
    upper = math.ceil(round(1000 * rate.upper, 6)) / 10
    return f"{lower:g}%", f"{upper:g}%"


def interval(rate: Estimate | Agreement) -> str:
    """Cases of unequal weight say less than their number suggests, so then it gives their worth."""
    text = f"{' to '.join(ends(rate))}, n = {rate.n:,}"
    if isinstance(rate, Estimate) and rate.effective_n < 0.8 * rate.n:
        return f"{text} (worth {rate.effective_n:,.0f})"
    return text
