"""A question as a Jev client puts it, and as the cascade would word it."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, TypeAdapter, ValidationError
from pydantic_core import to_json

from jevsite.errors import Refused, TooLarge
from routing.content import MAX_STATE_BYTES, check_content, digest_of
from routing.gateway.errors import Malformed
from routing.specs.base import Key
from routing.specs.question import WordingSpec
from routing.teachers.base import Content


class _Choice(BaseModel):
    type: Literal["choice"]
    instructions: Content | None = None
    criteria: dict[str, Content | None] = Field(min_length=1)


class _Score(BaseModel):
    type: Literal["score"]
    instructions: Content | None = None
    criteria: list[Content | None] = Field(min_length=1)


class _Outcomes(BaseModel):
    true: Content | None = None
    false: Content | None = None


class _Noul(BaseModel):
    type: Literal["noul"]
    instructions: Content | None = None
    criteria: _Outcomes | None = None


_QUESTION: TypeAdapter[Any] = TypeAdapter(
    Annotated[_Choice | _Score | _Noul, Field(discriminator="type")]
)
_KEY = TypeAdapter(Key)


@dataclass(frozen=True)
class Asked:
    """Shared by threads. With one option there is nothing to ask, and so no wording."""

    type: str
    names: dict[str, str]  # the caller's name for each label
    legend: dict[str, Content]
    wording: WordingSpec | None

    @cached_property
    def fingerprint(self) -> str:
        return self.wording.fingerprint if self.wording else ""


def read_question(name: str, question: Any) -> Asked:
    if len(text := to_json(question)) > MAX_STATE_BYTES:
        raise TooLarge(f"questions.{name} is too large: the limit is {MAX_STATE_BYTES // 1024} kB.")
    try:
        return _read(text)
    except ValidationError as error:
        if error.errors()[0]["type"] == "union_tag_invalid":
            raise Refused(f"questions.{name}: the type must be choice, noul or score.") from None
        raise Malformed.of(error, "body", "questions", name) from None
    except Refused as error:
        raise Refused(f"questions.{name}: {error}") from None


# A service sends the same few questions with every call, so each is checked and hashed once.
@lru_cache(256)
def _read(text: bytes) -> Asked:
    fields = _QUESTION.validate_json(text).model_dump()
    check_content(fields, name="It")
    kind, criteria = fields["type"], fields["criteria"]
    names, legend = {"true": "true", "false": "false"}, {}
    if kind == "choice":
        names = {_label_for(name): name for name in criteria}
        fields["criteria"] = {
            label: criteria[name] if label == name else [name, *filter(None, [criteria[name]])]
            for label, name in names.items()
        }
    elif kind == "score":
        legend = {str(n): str(n) if level is None else level for n, level in enumerate(criteria)}
        names = {level: level for level in legend}
    return Asked(kind, names, legend, WordingSpec.parse(fields) if len(names) > 1 else None)


def _label_for(name: str) -> str:
    """Jev takes any text as an option's name. One that cannot be a label gets a stand-in."""
    try:
        return _KEY.validate_python(name)
    except ValidationError:
        return f"{''.join(filter(str.isprintable, name[:60]))}…{digest_of(name)[:12]}"
