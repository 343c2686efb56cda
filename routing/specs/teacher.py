from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from routing.outbound import parse_address
from routing.specs.base import Money, Spec

LOCAL_KINDS = ("recorded", "caller")
KEY_PREFIX = "JEVSITE_TEACHER_"


def _key_variable(name: str) -> str:
    if name and not (name.startswith(KEY_PREFIX) and name.isidentifier()):
        raise ValueError(f"must name a variable that starts with {KEY_PREFIX}")
    return name


def _base_url(url: str) -> str:
    if not url:
        return url
    if not (address := parse_address(url)):
        raise ValueError("must be a URL that starts with http:// or https://")
    if "@" in address.raw_authority or address.raw_query_string:
        raise ValueError("must hold no credentials or query; name the key in api_key_env")
    return url


class TeacherSpec(Spec):
    kind: Literal["jev", "openai", "openai-decisions", "anthropic", "recorded", "caller"]
    base_url: Annotated[str, AfterValidator(_base_url)] = ""
    model: str = Field("", max_length=200)
    # Only these names can be read, so that no other secret can be sent to a teacher.
    api_key_env: Annotated[str, AfterValidator(_key_variable)] = ""
    path: str = ""
    training_permitted: bool | None = None
    default: bool = False
    timeout_seconds: float = Field(30, gt=0, le=600)
    requests_per_minute: float | None = Field(None, ge=0.01)
    concurrency: int = Field(32, ge=1, le=1000)
    daily_cap: Money | None = None
    input_price: Money = 0
    output_price: Money = 0

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.kind == "recorded" and not self.path:
            raise ValueError("a recorded teacher needs a path")
        if self.kind == "caller" and self.default:
            raise ValueError("a caller teacher cannot be the default")
        if self.daily_cap and not (self.input_price or self.output_price):
            raise ValueError("daily_cap needs input_price or output_price to count spending")
        if self.kind not in LOCAL_KINDS:
            if not self.base_url:
                raise ValueError(f"a teacher of kind {self.kind} needs a base_url")
            if self.kind in ("openai", "anthropic") and not self.model:
                raise ValueError(f"a teacher of kind {self.kind} needs a model")
            if self.training_permitted is None:
                raise ValueError(
                    "training_permitted must be stated for a remote teacher, "
                    "since its vendor's terms may forbid training on its answers"
                )
        return self

    @property
    def trains(self) -> bool:
        return self.training_permitted is not False

    def cost(self, *, input_tokens: int, output_tokens: int) -> float:
        """Prices are per million tokens."""
        return (input_tokens * self.input_price + output_tokens * self.output_price) / 1e6
