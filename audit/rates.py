"""Rates from plain counts."""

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
