"""What every teacher is asked and what it gives back, whatever its protocol."""

from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any, Literal

Content = str | dict[str, Any] | list[Any]


@dataclass(frozen=True)
class Prompt:
    """One question. `options` maps each label to its description, in order.

    The labels of a noul are "true" and "false"; those of a score are "0", "1", ...
    """

    type: Literal["choice", "noul", "score"]
    instructions: Content | None
    options: dict[str, Content | None]


@dataclass(frozen=True)
class Endpoint:
    """Where a teacher is and how long all of one `ask` may take."""

    kind: str
    base_url: str = ""
    model: str = ""
    api_key: str = field(default="", repr=False)
    path: str = ""
    timeout: timedelta = timedelta(seconds=30)


@dataclass(frozen=True)
class Opinion:
    """A label with a distribution over all of the prompt's labels, or None for a hard label."""

    label: str
    probabilities: dict[str, float] | None


@dataclass(frozen=True)
class Refusal:
    """Trouble with this one case. Asking again would not help."""

    reason: str


@dataclass(frozen=True)
class Reply:
    """One answer for each prompt, and the model that the teacher reported ("" if it did not)."""

    answers: list[Opinion | Refusal]
    model: str = ""
    input_tokens: int = 0
    output_tokens: int = 0


class TeacherUnavailable(Exception):
    """Trouble with the teacher. The message holds no case text and no key.

    `retry_after` is the teacher's own hint. `needs_admin` means that waiting will not help.
    """

    def __init__(
        self, message: str, *, retry_after: timedelta | None = None, needs_admin: bool = False
    ) -> None:
        super().__init__(message)
        self.retry_after = retry_after
        self.needs_admin = needs_admin
