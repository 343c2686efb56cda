"""What asking each teacher is worth, from how risky its answers to the sample were."""

import math

from routing.learning.history import recent_history
from routing.learning.rehearsal import WORTH_CASES, hear, worths_of
from routing.models import Loop
from routing.routes import route_of


def current_worths(loop: Loop) -> list[float | None]:
    """Return `Loop.worths`, in which None stands for infinity."""
    route = route_of(loop)
    history = recent_history(loop, most=WORTH_CASES if route.policy.costs.teachers else 0)
    worths = worths_of(route, hear(history, route.tuning).teachers)
    return [worth if math.isfinite(worth) else None for worth in worths]
