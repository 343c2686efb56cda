"""Reading a call to /v1/systemone."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

from pydantic import BaseModel, Field, ValidationError

from jevsite.errors import Refused
from routing.api.serializers import MOST_WAIT_SECONDS
from routing.gateway.errors import Malformed
from routing.gateway.questions import Asked, read_question
from routing.models import Case, Teacher
from routing.submissions import Submission
from routing.teachers.base import Content

Shape = TypeVar("Shape", bound=BaseModel)

ALIASES = ("jev-latest", "jev-preview")
LOCAL_MODEL = "jevsite"
# The reply names each question's case in its headers, which clients limit to 16 kB.
MOST_QUESTIONS = 200

_JEV_VERSION = re.compile(r"jev-\d+(\.\d+)*")
_ASCII = "^[ -~]*$"


class _Body(BaseModel):
    model: str
    state: Content
    questions: dict[str, Any] = Field(min_length=1, max_length=MOST_QUESTIONS)
    assets: Any = None


class _Headers(BaseModel):
    external_id: str = Field("", alias="Jevsite-External-Id", max_length=255, pattern=_ASCII)
    segment: str = Field("", alias="Jevsite-Segment", max_length=100, pattern=_ASCII)
    # The SDKs give up on an attempt after 10 seconds.
    wait: float = Field(8, alias="Jevsite-Wait", ge=0, le=MOST_WAIT_SECONDS)
    retries: int = Field(0, alias="X-TypeSafe-Retry-Count")


_VARIABLES = {
    str(field.alias): f"HTTP_{field.alias}".upper().replace("-", "_")
    for field in _Headers.model_fields.values()
}


@dataclass(frozen=True)
class Call:
    submission: Submission
    questions: dict[str, Asked]  # by the caller's names
    wait: timedelta
    is_retry: bool


def read_call(document: Any, environ: Mapping[str, Any]) -> Call:
    """Unknown fields are ignored, as Jev's SDKs let callers add their own."""
    body = _validated(_Body, document, "body")
    sent = {name: environ[variable] for name, variable in _VARIABLES.items() if variable in environ}
    headers = _validated(_Headers, sent, "header")
    if body.assets:
        raise Refused("Images are not supported: send no assets.")
    if not _is_known(body.model):
        raise Refused(f"There is no model {body.model[:100]!r}. GET /v1/models lists them.")
    return Call(
        submission=Submission(
            body.state,
            external_id=headers.external_id,
            segment=headers.segment,
            origin=Case.Origin.GATEWAY,
        ),
        questions={name: read_question(name, each) for name, each in body.questions.items()},
        wait=timedelta(seconds=headers.wait),
        is_retry=headers.retries > 0,
    )


def _validated(shape: type[Shape], data: Any, place: str) -> Shape:
    try:
        return shape.model_validate(data)
    except ValidationError as error:
        raise Malformed.of(error, place) from None


def _is_known(model: str) -> bool:
    """The name picks nothing, since a question's policy does. A misspelt one is still an error."""
    if model in (*ALIASES, LOCAL_MODEL) or _JEV_VERSION.fullmatch(model):
        return True
    return any(model and teacher.spec.model == model for teacher in Teacher.objects.all())
