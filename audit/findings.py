"""All that the audit knows of one question. Each part is worked out when first asked for."""

from dataclasses import dataclass
from functools import cached_property

from django.db import models

from audit.accuracy import checks_within, not_random
from audit.agreement import current_agreement
from audit.alerts import open_alerts
from audit.checks import Checks
from audit.models import Alert
from audit.money import Money
from audit.novelty import Novelty, current_novelty
from audit.scope import Scope
from audit.traffic import Traffic, traffic_within
from review.selectors import open_spot_checks
from routing.models import Loop, Question, Source
from routing.pages.tunings import current_contract
from routing.routes import Route, route_of
from routing.stats.agreement import Agreement
from routing.stats.weighted import Estimate
from routing.tuning import ErrorContract
from routing.volume import TIERS


class StudentState(models.TextChoices):
    SERVING = "serving"
    OBSERVING = "observing"
    OFF = "off", "Turned off"
    BROKEN = "broken", "Out of service"
    IN_SHADOW = "in_shadow", "In shadow"
    WAITING = "waiting", "No student yet"
    NOT_NEEDED = "not_needed", "No student"


@dataclass(frozen=True)
class Forecast:
    """A tier's error rate as its own probabilities predicted it, and as people found it."""

    tier: str
    decisions: int
    predicted_errors: float
    observed: Estimate

    @property
    def predicted(self) -> float:
        return self.predicted_errors / self.decisions

    @property
    def overconfident(self) -> bool:
        return self.predicted < self.observed.lower


@dataclass(frozen=True)
class Findings:
    """Agreement and the student are as of now; the other figures are of the scope."""

    loop: Loop
    scope: Scope

    @cached_property
    def route(self) -> Route:
        return route_of(self.loop)

    @property
    def question(self) -> Question:
        return self.route.question

    @cached_property
    def agreement(self) -> Agreement:
        return current_agreement(self.loop)

    @cached_property
    def traffic(self) -> Traffic:
        return traffic_within(self.scope)

    @cached_property
    def checks(self) -> Checks:
        return checks_within(self.scope, self.route)

    @cached_property
    def alerts(self) -> list[Alert]:
        return list(open_alerts(self.route))

    @cached_property
    def open_spot_checks(self) -> int:
        return open_spot_checks(self.loop.pk).count()

    @cached_property
    def not_random(self) -> dict[str, Estimate]:
        return not_random(self.scope, self.route)

    @cached_property
    def money(self) -> Money:
        return Money(self.route, self.traffic, self.checks)

    @cached_property
    def novelty(self) -> Novelty:
        return current_novelty(self.loop.pk, self.traffic)

    @cached_property
    def forecasts(self) -> list[Forecast]:
        traffic, checks = self.traffic, self.checks
        return [
            Forecast(
                tier=tier,
                decisions=decisions,
                predicted_errors=traffic.amount(*TIERS[tier]),
                observed=checks.rate(~checks.right, checks.rows["source"] == tier),
            )
            for tier in (Source.STUDENT.value, Source.TEACHER.value)
            if (decisions := traffic.count(*TIERS[tier]))
        ]

    @property
    def student_state(self) -> StudentState:
        loop, mode = self.loop, self.question.mode
        if self.route.caller:
            return StudentState.NOT_NEEDED
        if mode == Question.Mode.STUDENT_OFF:
            return StudentState.OFF
        if loop.serving_id:
            return StudentState.SERVING if mode == Question.Mode.LIVE else StudentState.OBSERVING
        if loop.broken_at:
            return StudentState.BROKEN
        return StudentState.IN_SHADOW if loop.shadow_id else StudentState.WAITING

    @property
    def waiting_for(self) -> str | None:
        """Why no student serves, if none does."""
        if self.student_state in (StudentState.SERVING, StudentState.OBSERVING):
            return None
        if self.student_state == StudentState.OFF:
            return "An admin has turned the student off."
        if self.student_state == StudentState.NOT_NEEDED:
            return "The caller's own model answers this question, so it has no student."
        return self.loop.waiting_for or "It is waiting for its first labelled cases."

    @property
    def contract(self) -> ErrorContract | None:
        return current_contract(self.loop)

    @property
    def error_limit_proven(self) -> bool:
        return bool(self.contract and self.contract.rung)
