"""Every documented failure, in each vendor's own shape. Each quotes the case and the key."""

import traceback
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest
from anthropic.types import ErrorResponse
from openai.types.shared import ErrorObject
from typesafe_sdk._schemas.models import HTTPValidationError

from routing.teachers import TeacherUnavailable
from tests.loopback import Response
from tests.teachers.support import CASE, KEY, TEAM, URGENT, play

ECHO = f"{CASE} {KEY} \0"


def jev(status, error_type=None):
    detail = {"error_type": error_type, "message": ECHO} if error_type else ECHO
    return [("jev", Response({"detail": detail}, status))]


def jev_invalid():
    body = {"detail": [{"type": "too_short", "loc": ["body"], "msg": "Short", "input": ECHO}]}
    HTTPValidationError.model_validate(body)
    return [("jev", Response(body, 422))]


def openai(status, code, type="invalid_request_error"):
    error = {"message": ECHO, "type": type, "param": None, "code": code}
    ErrorObject.model_validate(error)
    return [(kind, Response({"error": error}, status)) for kind in ("openai", "openai-decisions")]


def anthropic(status, type, code=None, message=""):
    error = {"type": type, "message": message + ECHO}
    error |= {"details": {"error_code": code}} if code else {}
    body = {"type": "error", "error": error, "request_id": "req_1"}
    ErrorResponse.model_validate(body)
    return [("anthropic", Response(body, status))]


def anyone(*response):
    kinds = ("jev", "openai", "openai-decisions", "anthropic")
    return [(kind, Response(*response)) for kind in kinds]


def named(value):
    return str(value.status) if isinstance(value, Response) else None


NEEDS_ADMIN = [
    *jev(401, "authentication_error"),
    *jev(403, "authentication_error"),
    *jev(400, "api_usage_error"),
    *jev(402),
    *jev(404),
    *jev(415),
    *jev(501),
    *openai(401, "invalid_api_key"),
    *openai(404, "model_not_found"),
    *openai(400, "model_not_found"),
    *openai(429, None, "insufficient_quota"),
    *openai(429, None, "billing_not_active"),
    *openai(429, "credit_balance_exhausted"),
    *openai(429, "organization_spend_limit_exceeded"),
    *openai(429, "project_spend_limit_exceeded"),
    *openai(429, "api_key_spend_limit_exceeded"),
    *openai(429, "organization_usage_limit_exceeded"),
    *anthropic(401, "authentication_error"),
    *anthropic(402, "billing_error"),
    *anthropic(403, "permission_error"),
    *anthropic(404, "not_found_error"),
    *anthropic(429, "rate_limit_error", "enforced_spend_limit_reached"),
    *anthropic(429, "rate_limit_error", "contract_spend_limit_reached"),
    *anthropic(400, "invalid_request_error", "organization_on_hold"),
    *anthropic(400, "invalid_request_error", message="Your credit balance is too low. "),
    *anthropic(400, "invalid_request_error", message="'old' does not support output format. "),
    *anyone(b"<html>Sign in</html>", 200, {"Content-Type": "text/html"}),
    *anyone(b"", 307, {"Location": "/elsewhere"}),
]
PASSES_WITH_TIME = [
    *jev(408),
    *jev(429),
    *jev(500),
    *jev(529),
    *openai(429, "rate_limit_exceeded"),
    *openai(429, "slow_down"),
    *openai(409, None),
    *openai(503, "server_is_overloaded"),
    *openai(200, "upstream_failed"),
    *anthropic(429, "rate_limit_error"),
    *anthropic(500, "api_error"),
    *anthropic(529, "overloaded_error"),
    *anyone(b"<html>Bad gateway</html>", 502, {"Content-Type": "text/html"}),
    *anyone({}, 202),
    *anyone(b"not gzip", 200, {"Content-Encoding": "gzip"}),
    ("jev", None),
]
TOO_LONG = [
    *jev(400, "max_tokens_exceeded"),
    *jev(413),
    *openai(400, "context_length_exceeded"),
    *anthropic(400, "invalid_request_error", message="prompt is too long: "),
    *anthropic(413, "invalid_request_error"),
]
BAD_CASE = [
    *jev(400),
    *jev_invalid(),
    ("jev", Response({"error": ECHO}, 400)),
    *openai(400, "content_filter"),
    *anthropic(400, "invalid_request_error"),
    *anyone(b'{"answers": '),
    *anyone(b"[" * 100_000),
    *anyone(b'{"model": "\\ud800"}'),
    *anyone([]),
    *anyone({}),
]


def assert_discreet(text):
    assert not any(secret in text for secret in (CASE, KEY, "\0"))


@pytest.mark.parametrize(
    ("kind", "response", "needs_admin"),
    [(*f, True) for f in NEEDS_ADMIN] + [(*f, False) for f in PASSES_WITH_TIME],
    ids=named,
)
def test_trouble_with_the_teacher_is_raised(kind, response, needs_admin):
    with pytest.raises(TeacherUnavailable) as raised:
        play(kind, response)

    assert raised.value.needs_admin is needs_admin
    assert_discreet("".join(traceback.format_exception(raised.value)))


@pytest.mark.parametrize(("kind", "response"), TOO_LONG + BAD_CASE, ids=named)
def test_trouble_with_the_case_refuses_each_prompt(kind, response):
    reply, requests = play(kind, response, prompts=[TEAM, URGENT])

    assert len(reply.answers) == 2
    assert len(requests) <= 2
    for answer in reply.answers:
        assert ("too long" in answer.reason) == ((kind, response) in TOO_LONG)
        assert_discreet(answer.reason)


def retry_after(headers):
    with pytest.raises(TeacherUnavailable) as raised:
        play("jev", Response({}, 429, headers))
    return raised.value.retry_after


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after": "1.5"}, 1.5),
        ({"retry-after": "9", "retry-after-ms": "250"}, 0.25),
        ({"retry-after": "9", "retry-after-ms": "soon"}, 9),
        ({"retry-after": "-3"}, 0),
        ({"retry-after": "999999"}, 3600),
    ],
)
def test_the_teachers_wait_hint_is_passed_on(headers, seconds):
    assert retry_after(headers) == timedelta(seconds=seconds)


def test_a_wait_hint_can_be_a_date():
    date = format_datetime(datetime.now(UTC) + timedelta(minutes=30), usegmt=True)

    assert timedelta(minutes=25) < retry_after({"retry-after": date}) <= timedelta(minutes=30)


@pytest.mark.parametrize("hint", ["", "soon", "nan", "inf", "1e300"])
def test_a_senseless_wait_hint_is_ignored(hint):
    assert retry_after({"retry-after": hint}) is None
