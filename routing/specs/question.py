from typing import Literal, Self

from pydantic import Field, JsonValue, model_validator

from routing.content import digest_of
from routing.specs.base import Key, Slug, Spec
from routing.specs.policy import PolicySpec
from routing.specs.teacher import TeacherSpec
from routing.teachers.base import Content, Prompt

MAX_OPTIONS = 255
MAX_LEVELS = 10

Description = str | dict[str, JsonValue] | list[JsonValue] | None


class WordingSpec(Spec):
    """What is asked."""

    type: Literal["choice", "noul", "score"]
    instructions: Description = None
    criteria: dict[Key, Description] | list[Description] | None = None
    guidelines: str = Field("", max_length=50_000)

    @model_validator(mode="after")
    def _fits_type(self) -> Self:
        criteria = self.criteria
        if self.type == "choice":
            if not (isinstance(criteria, dict) and 2 <= len(criteria) <= MAX_OPTIONS):
                raise ValueError(f"criteria must describe 2 to {MAX_OPTIONS} options by key")
        elif self.type == "score":
            if not (isinstance(criteria, list) and 2 <= len(criteria) <= MAX_LEVELS):
                raise ValueError(f"criteria must list 2 to {MAX_LEVELS} levels, lowest first")
        elif isinstance(criteria, list) or set(criteria or {}) - {"true", "false"}:
            raise ValueError("the criteria of a noul question may describe only true and false")
        elif not (self.instructions or any((criteria or {}).values())):
            raise ValueError("a noul question needs instructions or criteria")
        return self

    @property
    def options(self) -> dict[str, Content | None]:
        if isinstance(self.criteria, list):
            return {str(level): description for level, description in enumerate(self.criteria)}
        blank = {"true": None, "false": None} if self.type == "noul" else {}
        return {key: text or None for key, text in {**blank, **(self.criteria or {})}.items()}

    @property
    def prompt(self) -> Prompt:
        return Prompt(self.type, self.instructions, self.options)

    @property
    def fingerprint(self) -> str:
        return digest_of([self.type, self.instructions or None, self.options])


class QuestionSpec(WordingSpec, PolicySpec):
    """A question as a file declares it: its wording and its policy, side by side."""


class SiteSpec(Spec):
    teachers: dict[Slug, TeacherSpec] = {}
    questions: dict[Slug, QuestionSpec] = {}
