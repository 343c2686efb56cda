"""Refusals, with the statuses from which Jev's SDKs choose an exception and whether to retry."""

from datetime import timedelta
from typing import Any, Self

from pydantic import ValidationError

from jevsite.errors import Refused

MOST_PROBLEMS = 20


class Unauthenticated(Refused):
    code = "authentication_error"
    status = 401


class Forbidden(Refused):
    code = "permission_error"
    status = 403


class NoSuchCall(Refused):
    code = "not_found_error"
    status = 404


class WrongMethod(Refused):
    code = "method_not_allowed"
    status = 405


class Malformed(Refused):
    """The request does not have the protocol's shape."""

    status = 422

    def __init__(self, problems: list[dict[str, Any]]) -> None:
        self.problems = problems

    @classmethod
    def of(cls, error: ValidationError, *place: str) -> Self:
        """List the problems without the input, which clients would copy into their logs."""
        return cls(
            [
                {"type": problem["type"], "loc": [*place, *problem["loc"]], "msg": problem["msg"]}
                for problem in error.errors()[:MOST_PROBLEMS]
            ]
        )


class RateLimited(Refused):
    code = "rate_limit_error"
    status = 429

    def __init__(self, message: str, *, retry_after: timedelta) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class NoAnswer(Refused):
    code = "no_answer_yet"
    status = 503


def error_detail(error: Refused) -> Any:
    if isinstance(error, Malformed):
        return error.problems
    kind = "api_usage_error" if error.code == Refused.code else error.code
    return {"error_type": kind, "message": str(error)}
