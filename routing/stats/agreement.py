"""The running audit: does what was served agree with the reference as often as promised?"""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from routing.stats.bounds import lower_bound, upper_bound

# Short windows keep a long good history from hiding a break.
WINDOWS = (30, 100, 500)
# The audit looks again and again; at 95% it would sooner or later break a healthy student.
BREAK_CONFIDENCE = 0.9999
# Even so, looking after every audited case would break over 1% of healthy students in a long
# life. Looking less often costs a real break a handful of cases.
LOOK_EVERY = 10


class Status(StrEnum):
    OK = "OK"
    INCONCLUSIVE = "inconclusive"
    BROKEN = "BROKEN"


@dataclass(frozen=True)
class Agreement:
    """An agreement rate with its one-sided 95% bounds. With no cases there is no estimate."""

    status: Status
    estimate: float | None
    lower: float
    upper: float
    n: int


def look_due(*, audited: int, burst_left: int) -> bool:
    """Say whether to test for a break after this many audited cases. Only a loss can bring one."""
    return burst_left > 0 and audited % LOOK_EVERY == 0


def is_broken(lost: NDArray[np.bool_], inputs: NDArray, *, target: float) -> bool:
    """Say whether agreement is surely below target, lately or since the last break.

    Both arrays have one entry per audited case, oldest first. Only the latest case of each
    input counts, so one input repeated cannot break a student.
    """
    newest_first = np.sort(np.unique(inputs[::-1], return_index=True)[1])
    losses = np.cumsum(np.r_[0, lost[::-1][newest_first]])
    sizes = np.minimum([*WINDOWS, len(newest_first)], len(newest_first))
    return bool(np.any(1 - lower_bound(losses[sizes], sizes, confidence=BREAK_CONFIDENCE) < target))


def measure_agreement(*, losses: int, cases: int, target: float) -> Agreement:
    """Return OK or inconclusive, from cases that were all sampled at one rate.

    The rate rises after a loss, so pooling every sampled case would overweigh bad spells:
    count only those whose draw is below the period's lowest rate.
    """
    lower = 1 - float(upper_bound(losses, cases))
    return Agreement(
        status=Status.OK if lower >= target else Status.INCONCLUSIVE,
        estimate=1 - losses / cases if cases else None,
        lower=lower,
        upper=1 - float(lower_bound(losses, cases)),
        n=cases,
    )
