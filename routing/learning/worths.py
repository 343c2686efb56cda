"""What asking each teacher is worth, from how risky its answers to the sample were."""

import math

import numpy as np
from numpy.typing import NDArray

from routing.learning.sample import sample_cases
from routing.models import Answer, Loop, Teacher
from routing.router import Router
from routing.routes import route_of
from routing.stats.costs import tier_worths

NEWEST = 1000


def current_worths(loop: Loop) -> list[float | None]:
    """Return `Loop.worths`, in which None stands for infinity."""
    route = route_of(loop)
    prices = [route.policy.costs.teachers.get(teacher.slug) for teacher in route.teachers]
    risks = [
        np.empty(0) if price is None else _risks(loop, teacher)
        for teacher, price in zip(route.teachers, prices, strict=True)
    ]
    worths = tier_worths(prices, risks, review=route.costs.review)
    return [worth if math.isfinite(worth) else None for worth in worths]


def _risks(loop: Loop, teacher: Teacher) -> NDArray[np.float64]:
    route = route_of(loop)
    router = Router(route.policy, route.costs, route.tuning, worths=())
    ids = list(sample_cases(loop).reverse().values_list("pk", flat=True)[:NEWEST])
    answers = Answer.objects.filter(case_id__in=ids)
    students = {answer.case_id: answer for answer in answers.filter(teacher=None)}
    heard = [
        route.hear(router, teacher, answer, students.get(answer.case_id))
        for answer in answers.filter(teacher=teacher)
    ]
    # A failure costs whatever the next tier does, as the worst possible answer would.
    worst = route.costs.matrix.max()
    return np.array([route.costs.risk(s.probabilities) if s.answered else worst for s in heard])
