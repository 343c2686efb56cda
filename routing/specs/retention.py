from typing import Self

from pydantic import Field, model_validator

from routing.specs.base import Spec

MOST_DAYS = 36_500


class RetentionSpec(Spec):
    """How long a question's cases are kept, counted from their arrival."""

    text_days: int | None = Field(
        None,
        ge=1,
        le=MOST_DAYS,
        title="Days to keep text",
        description="Then a case's text, context and notes are erased, and it no longer trains "
        "a student. Leave this empty to keep text for as long as the case.",
    )
    case_days: int | None = Field(
        None,
        ge=1,
        le=MOST_DAYS,
        title="Days to keep cases",
        description="Then the case is deleted with its decisions and verdicts; totals stay. "
        "Leave this empty to keep cases for ever.",
    )

    @model_validator(mode="after")
    def _text_goes_first(self) -> Self:
        if self.text_days and self.case_days and self.text_days > self.case_days:
            raise ValueError("text cannot be kept longer than its case")
        return self

    @property
    def statement(self) -> str:
        """The rule in words, for the pages."""
        if not (days := self.text_days or self.case_days):
            return "Text is kept until it is erased on request: no retention rule is set."
        rest = f"deleted after {_days(self.case_days)}" if self.case_days else "kept"
        return f"Text is erased after {_days(days)}. Cases and verdicts are {rest}."


def _days(count: int) -> str:
    return "1 day" if count == 1 else f"{count:,} days"
