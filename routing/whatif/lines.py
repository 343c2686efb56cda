"""The cost lines of a yes/no question, and the probabilities at which its decision changes."""

import math
from dataclasses import dataclass
from itertools import combinations, groupby, pairwise

import numpy as np

from routing.router import Router
from routing.routes import Route
from routing.specs.policy import PolicySpec
from routing.stats.costs import PEOPLE
from routing.tuning import Tuning


@dataclass(frozen=True)
class Line:
    """The expected cost of an action, or with none of a review, as yes goes from 0 to certain."""

    action: str | None
    if_no: float
    if_yes: float


@dataclass(frozen=True)
class Band:
    """The probabilities of yes that lead to one action, or with none to a person."""

    action: str | None
    start: float
    end: float


def cost_lines(route: Route) -> list[Line]:
    costs = route.costs
    cells = costs.matrix[:, [costs.labels.index("false"), costs.labels.index("true")]].tolist()
    lines = [Line(action, *row) for action, row in zip(costs.actions, cells, strict=True)]
    return [*lines, Line(None, costs.review, costs.review)] if costs.review < math.inf else lines


def decision_bands(route: Route) -> list[Band]:
    """Return what the costs and the rules on labels do with the last model's answer."""
    rules = route.policy.always_review
    policy = PolicySpec(teachers=["last"], always_review=rules)
    router = Router(policy, route.costs, Tuning(), worths=[route.costs.review] * 2)
    limits = [limit if label == "true" else 1 - limit for label, limit in rules.labels.items()]
    edges = np.unique(np.round([0, 1, *limits, *_crossings(cost_lines(route))], 12))
    pieces = [Band(_action(router, (a + b) / 2), a, b) for a, b in pairwise(edges.tolist())]
    runs = [list(run) for _, run in groupby(pieces, key=lambda piece: piece.action)]
    return [Band(run[0].action, run[0].start, run[-1].end) for run in runs]


def _crossings(lines: list[Line]) -> list[float]:
    """Return the corners of the lowest line."""
    ends, found = np.array([(line.if_no, line.if_yes) for line in lines]), []
    for (no, yes), (other_no, other_yes) in combinations(ends.tolist(), 2):
        if (no - other_no) * (yes - other_yes) < 0:
            at = (no - other_no) / ((no - other_no) - (yes - other_yes))
            if math.isclose(no + at * (yes - no), (ends @ (1 - at, at)).min()):
                found.append(at)
    return found


def _action(router: Router, yes: float) -> str | None:
    raw = np.array([yes if label == "true" else 1 - yes for label in router.labels])
    said = router.hear_teacher("last", raw.argmax(), raw)
    if router.settle([said]) == PEOPLE or router.objected(said):
        return None
    return router.costs.best_action(raw, label=router.labels[raw.argmax()])
