"""When to sample, refit and promote. A certificate holds under any of these choices."""

import math

from routing.stats.certificate import losses_allowed, smallest_sample

# Until a student serves, the teachers are asked anyway: the rate only splits their answers
# between certifying and training.
COLD_RATE = 0.6
WARM_RATE = 0.02
# Sizes of sample, as multiples of the smallest that can certify anything.
SAMPLE_AIMED_AT = 4
SAMPLE_KEPT = 25
BURST_RATE = 0.5
BURST_LENGTH = 30
SHADOW_CASES = 10
FIRST_LABELS = 75
GROWTH = 1.2
SAMPLE_GROWTH = 1.05
# The alternative to the student's view of its teachers: that this share of their labels is random.
CHANGED_SHARE = 0.2
# No one label counts for more than this likelihood ratio, so an alarm takes at least four.
MOST_SURPRISING = 5
ALARM = 5.0


def base_rate(*, sample: int, serving: bool, budget: float) -> float:
    """Return the share of cases to sample while no loss is being looked into.

    `sample` cases have been drawn to certify, and `serving` says whether a student serves.
    The rate falls as the sample fills, so it is bought early: a sampled case costs a call only
    if the student would have answered it, and each one tightens the bound less than the last.
    """
    unfilled = 1 - sample / (SAMPLE_AIMED_AT * smallest_sample(budget))
    if not serving and unfilled > 0:
        return COLD_RATE
    return max(COLD_RATE * unfilled, WARM_RATE)


def sampling_rate(*, base: float, burst_left: int) -> float:
    return max(base, BURST_RATE) if burst_left else base


def next_burst(*, burst_left: int, lost: bool) -> int:
    """Count down the sampled cases that must show no loss before the rate falls again."""
    return BURST_LENGTH if lost else max(burst_left - 1, 0)


def next_surprise(*, surprise: float, chance: float, options: int) -> float:
    """Add a reference, to which the student gave `chance`, to the evidence that teachers changed.

    It is a CUSUM (Page, 1954) that calls for a burst above ALARM. Teachers answer the cases that
    the student declines anyway, so those show a change long before a 2% sample does. They are
    no random draw, which is why they may raise the rate but never break a student.
    """
    ratio = 1 - CHANGED_SHARE + CHANGED_SHARE / (options * chance) if chance else math.inf
    return max(surprise + math.log(min(ratio, MOST_SURPRISING)), 0)


def cases_to_release(*, sample: int, budget: float) -> int:
    """Return how many of the oldest sampled cases leave certification, for good, to train."""
    return max(sample - SAMPLE_KEPT * smallest_sample(budget), 0)


def refit_due(*, labels: int, labels_at_fit: int, sample: int, budget: float) -> bool:
    """Say whether to fit a new student, given how many labels there are outside the sample."""
    return sample >= smallest_sample(budget) and labels >= max(FIRST_LABELS, GROWTH * labels_at_fit)


def recertification_due(*, sample: int, sample_at_last: int, budget: float) -> bool:
    """Say whether to certify the latest student anew: the sample now has room for another loss."""
    before, now = (losses_allowed(cases, budget=budget) for cases in (sample_at_last, sample))
    return now > before and sample >= SAMPLE_GROWTH * sample_at_last
