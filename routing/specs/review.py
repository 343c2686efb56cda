from datetime import timedelta
from typing import Literal, Self

from pydantic import Field, model_validator

from routing.specs.base import Spec


class ReviewSpec(Spec):
    """How people work a question."""

    overlap: int = Field(
        1,
        ge=1,
        le=10,
        title="People per case",
        description="Exactly this many different people answer. If they differ, a lead decides.",
    )
    overlap_share: float = Field(
        1,
        ge=0,
        le=1,
        title="Share of cases with overlap",
        description="The other cases get one verdict.",
    )
    lease_minutes: float = Field(
        5,
        ge=1,
        le=240,
        title="Lease, in minutes",
        description="A case returns to the queue once its page has been idle for this long.",
    )
    ageing_hours: float = Field(
        6,
        ge=0.01,
        le=720,
        title="Ageing, in hours",
        description="A case that has waited this long ranks with a new one of twice the risk.",
    )
    daily_capacity: int | None = Field(
        None,
        ge=1,
        le=10_000_000,
        title="Daily capacity",
        description="Cases that people can review in a day. The least risky beyond it overflow.",
    )
    deadline_minutes: float | None = Field(
        None,
        gt=0,
        le=525_600,
        title="Deadline, in minutes",
        description="A case still with a teacher or a reviewer this long after arrival is overdue.",
    )
    fallback: Literal["wait", "best-answer", "action"] = Field(
        "wait",
        title="Overdue and overflow cases",
        description="They keep waiting, get the best model answer, or get the fallback action.",
    )
    fallback_action: str = Field(
        "",
        max_length=200,
        title="Fallback action",
        description="Also given in place of the best model answer where there is none.",
    )
    follow_up_days: float = Field(
        7,
        gt=0,
        le=365,
        title="Follow-ups expire, in days",
        description="A case whose caller already has an answer leaves the queue after this long.",
    )
    open_spot_checks: int = Field(
        50,
        ge=0,
        le=1000,
        title="Open spot checks",
        description="No more are opened while this many wait. 0 turns spot checks off.",
    )
    spot_check_days: float = Field(
        7,
        gt=0,
        le=365,
        title="Spot checks expire, in days",
        description="Counted from the arrival of the case.",
    )
    sample_share: float = Field(
        0.2,
        ge=0,
        le=0.5,
        title="Share of turns for spot checks",
        description="Kept for spot checks and other sampled cases, however long the backlog.",
    )
    gold_share: float = Field(
        0.05,
        ge=0,
        le=0.5,
        title="Share of turns for gold cases",
        description="Gold cases have a known answer. Each person sees each one once.",
    )
    blind_share: float = Field(
        0.2,
        ge=0,
        le=1,
        title="Share of ordinary cases served blind",
        description="These hide the model's answer too, so that checks do not stand out.",
    )
    standing_verdict_days: float | None = Field(
        None,
        gt=0,
        le=3650,
        title="Verdicts stand, in days",
        description="For this long, an identical input gets the same verdict without a review.",
    )

    @model_validator(mode="after")
    def _names_its_action(self) -> Self:
        if self.fallback == "action" and not self.fallback_action:
            raise ValueError('fallback = "action" needs a fallback_action')
        return self

    @property
    def lease(self) -> timedelta:
        return timedelta(minutes=self.lease_minutes)

    @property
    def deadline(self) -> timedelta | None:
        return timedelta(minutes=self.deadline_minutes) if self.deadline_minutes else None

    @property
    def follow_up_life(self) -> timedelta:
        return timedelta(days=self.follow_up_days)

    @property
    def spot_check_life(self) -> timedelta:
        return timedelta(days=self.spot_check_days)
