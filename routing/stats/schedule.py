"""When to sample, refit and promote. These choices move coverage; the bound holds under any."""

from routing.stats.certificate import smallest_sample

COLD_RATE = 0.4
GROWING_RATE = 0.15
WARM_RATE = 0.02
BURST_RATE = 0.5
BURST_LENGTH = 30
SHADOW_CASES = 30
FIRST_LABELS = 100
GROWTH = 1.2


def base_rate(*, cases: int, sample: int, coverage: float | None, budget: float) -> float:
    """Return the share of cases to sample while no loss is being looked into.

    `cases` have arrived since the last break, `sample` of them certify, and `coverage` is the
    serving student's, or None if there is none.
    """
    if sample >= 7 * smallest_sample(budget):
        return WARM_RATE
    return COLD_RATE if coverage is None else GROWING_RATE


def sampling_rate(*, base: float, burst_left: int) -> float:
    return max(base, BURST_RATE) if burst_left else base


def next_burst(*, burst_left: int, lost: bool) -> int:
    """Count down the sampled cases that must show no loss before the rate falls again."""
    return BURST_LENGTH if lost else max(burst_left - 1, 0)


def cases_to_release(*, sample: int, training: int, budget: float) -> int:
    """Return how many of the oldest sampled cases leave certification, for good, to train."""
    return max(sample - 25 * smallest_sample(budget), 0)


def refit_due(*, labels: int, labels_at_fit: int, sample: int, budget: float) -> bool:
    """Say whether to fit a new student. `labels` counts sampled cases too."""
    ready = sample >= smallest_sample(budget) and labels - sample >= FIRST_LABELS
    return ready and labels >= GROWTH * labels_at_fit


def recertification_due(*, sample: int, sample_at_last: int, budget: float) -> bool:
    """Say whether the sample has grown enough to certify the latest student anew, unfitted."""
    return sample >= max(smallest_sample(budget), 1.5 * sample_at_last)
