from pydantic import Field

from routing.specs.base import Spec


class ReviewSpec(Spec):
    """How people work a question."""

    standing_verdict_days: float | None = Field(None, gt=0, le=3650)
