from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
    model_validator,
)

from jevsite.errors import Refused
from routing.content import check_content


def _printable(text: str) -> str:
    if not text.strip() or any(ord(character) < 32 for character in text):
        raise ValueError("must not be blank or hold control characters")
    return text


Slug = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$", max_length=64)]
Key = Annotated[str, StringConstraints(max_length=200), AfterValidator(_printable)]
Money = Annotated[float, Field(ge=0, le=1e12)]
Share = Annotated[float, Field(ge=0, le=1)]
Rate = Annotated[float, Field(gt=0, lt=1)]


class Spec(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _storable(cls, data: Any) -> Any:
        check_content(data, name="The configuration")
        return data

    @classmethod
    def parse(cls, data: Any) -> Self:
        """Validate, or raise `Refused` with a line for each problem."""
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            raise Refused("\n".join(_describe(problem) for problem in error.errors())) from None


def _describe(problem: Any) -> str:
    place = ".".join(map(str, problem["loc"]))
    message = problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "extra_forbidden":
        message = "unknown key"
    return f"{place}: {message}" if place else message
