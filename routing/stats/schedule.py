"""When to sample, refit and promote. These choices move coverage; the bound holds under any."""

from routing.stats.certificate import smallest_sample

# Until a student serves, the teachers are asked anyway: the rate only splits their answers
# between certifying and training.
COLD_RATE = 0.5
WARM_RATE = 0.02
# Sizes of sample, as multiples of the smallest that can certify anything.
SAMPLE_AIMED_AT = 7
SAMPLE_KEPT = 25
BURST_RATE = 0.5
BURST_LENGTH = 30
# At the warm rate, each of these keeps a better student waiting for fifty cases.
SHADOW_CASES = 10
FIRST_LABELS = 100
GROWTH = 1.2
SAMPLE_GROWTH = 1.25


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


def cases_to_release(*, sample: int, budget: float) -> int:
    """Return how many of the oldest sampled cases leave certification, for good, to train."""
    return max(sample - SAMPLE_KEPT * smallest_sample(budget), 0)


def refit_due(*, labels: int, labels_at_fit: int, sample: int, budget: float) -> bool:
    """Say whether to fit a new student. `labels` counts sampled cases too."""
    ready = sample >= smallest_sample(budget) and labels - sample >= FIRST_LABELS
    return ready and labels >= GROWTH * labels_at_fit


def recertification_due(*, sample: int, sample_at_last: int, budget: float) -> bool:
    """Say whether the sample has grown enough to certify the latest student anew, unfitted."""
    return sample >= max(smallest_sample(budget), SAMPLE_GROWTH * sample_at_last)
