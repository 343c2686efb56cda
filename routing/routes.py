"""A question's configuration, loaded once per process and again whenever it changes."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import repeat
from typing import Literal, cast
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

from routing.models import Answer, Calibration, Loop, Question, Teacher
from routing.router import Router, Said
from routing.specs.policy import PolicySpec
from routing.stats.costs import Costs
from routing.teachers.base import Prompt
from routing.tuning import Tuning


@dataclass(frozen=True)
class Route:
    """Shared by threads: treat the rows in it as read-only, and as stale but for their settings."""

    question: Question
    prompt: Prompt
    policy: PolicySpec
    policy_version: int
    teachers: tuple[Teacher, ...]
    tuning: Tuning

    @cached_property
    def labels(self) -> tuple[str, ...]:
        return tuple(self.prompt.options)

    @cached_property
    def caller(self) -> Teacher | None:
        """The teacher whose probabilities arrive with the case. Such a question has no student."""
        return next((each for each in self.teachers if each.spec.kind == "caller"), None)

    @cached_property
    def costs(self) -> Costs:
        return self.policy.costs.build(self.labels)

    def router(self, loop: Loop) -> Router:
        rung = None
        if contract := self.tuning.contract:
            in_force = (self.policy_version, loop.serving and loop.serving.student_version)
            if (contract.policy_version, contract.student_version) == in_force:
                rung = contract.rung
        worths = [math.inf if worth is None else worth for worth in loop.worths]
        return Router(self.policy, self.costs, self.tuning, worths, rung)

    def vector(self, probabilities: Mapping[str, float]) -> NDArray[np.float64]:
        """Return stored probabilities over today's labels, which may be fewer than they were."""
        mass = np.fromiter(map(probabilities.get, self.labels, repeat(0.0)), dtype=float)
        return mass / total if (total := mass.sum()) else np.full(len(mass), 1 / len(mass))

    def sparse(self, probabilities: NDArray[np.float64], *, digits: int = 12) -> dict[str, float]:
        rounded = probabilities.round(digits)
        return {self.labels[i]: float(rounded[i]) for i in np.flatnonzero(rounded)}

    def hear(
        self, router: Router, teacher: Teacher, answer: Answer, student: Answer | None = None
    ) -> Said:
        """Return a teacher's stored answer, calibrated. A retired label is no answer."""
        answered = answer.label in self.labels
        return router.hear_teacher(
            teacher.slug,
            self.labels.index(answer.label) if answered else 0,
            self.vector(answer.probabilities) if answer.probabilities else None,
            student=self.vector(student.probabilities or {}) if student else None,
            answered=answered,
        )


def route_of(loop: Loop) -> Route:
    return _load(loop.pk, loop.calibration_id, loop.stamp)


@lru_cache(1024)
def _load(question_id: int, calibration_id: int | None, _stamp: UUID) -> Route:
    question = Question.objects.select_related("policy").get(pk=question_id)
    assert question.policy
    policy = question.policy.spec
    teachers = Teacher.objects.in_bulk(policy.teachers, field_name="slug")
    options = question.options.filter(retired=False).values_list("key", "description")
    calibration = Calibration.objects.filter(pk=calibration_id or 0).first()
    kind = cast(Literal["choice", "noul", "score"], question.type)
    return Route(
        question=question,
        prompt=Prompt(kind, question.instructions, dict(options)),
        policy=policy,
        policy_version=question.policy.version,
        teachers=tuple(teachers[slug] for slug in policy.teachers),
        tuning=Tuning.model_validate(calibration.tuning if calibration else {}),
    )
