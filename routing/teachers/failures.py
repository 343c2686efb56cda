"""Decide whether a failed call is trouble with the case or with the teacher.

A server's own message can quote the case or the key. It is read here and never passed on.
"""

import re
from collections.abc import Mapping
from typing import Any

from routing.outbound import read_retry_after

from .base import TeacherUnavailable
from .replies import TOO_LONG, text_at

NO_CREDIT = "The teacher's account is out of credit or over its spending limit"
BAD_MODEL = "The teacher does not know this model, or cannot use it for questions"
BLOCKED = "The teacher's account is on hold or not set up for this"
BAD_URL = "The teacher's base_url or model is wrong"

ADMIN_STATUSES = {
    401: "The teacher did not accept the API key",
    402: NO_CREDIT,
    403: "The API key is missing or may not do this",
    404: BAD_URL,
    405: BAD_URL,
    407: "The proxy wants credentials",
    410: BAD_URL,
    415: BAD_URL,
    501: BAD_MODEL,
}
# Codes that need an admin although their status (400 or 429) says otherwise.
ADMIN_CODES = {
    re.compile(r"insufficient_quota|billing_\w+|credit_balance_\w+"): NO_CREDIT,
    re.compile(r"\w+_(spend|usage)_limit_(exceeded|reached)"): NO_CREDIT,
    re.compile(r"model_not_found|api_usage_error"): BAD_MODEL,
    re.compile(r"organization_\w+|cmek_\w+|(inference_geo|linked_billing)_required"): BLOCKED,
}
# Anthropic has 400s with no code. Only their start is matched, as the rest may quote the case.
NO_CREDIT_MESSAGES = ("Your credit balance is too low", "You have reached your specified")
CASE_STATUSES = {400, 413, 422}
TOO_LONG_SIGNS = re.compile(r"max_tokens_exceeded|context[ _](length|size|window)|too[ _]long")
CODE_PATHS = [
    ("error", "details", "error_code"),
    ("error", "code"),
    ("error", "type"),
    ("detail", "error_type"),
]


class Rejected(Exception):
    """The teacher works, but not for this request. `complaint` is not safe to show or log."""

    def __init__(self, reason: str, *, complaint: str = "") -> None:
        super().__init__(reason)
        self.complaint = complaint


def raise_for_failure(status: int, headers: Mapping[str, str], document: dict[str, Any]) -> None:
    if status == 200 and not document and "html" in headers.get("content-type", ""):
        raise TeacherUnavailable(f"{BAD_URL}: it answered with a web page.", needs_admin=True)
    # Some gateways report the failure of the model behind them inside a 200.
    if status == 200 and not document.get("error"):
        return
    found = (text_at(document, *path) for path in CODE_PATHS)
    codes = [code for code in found if re.fullmatch(r"[a-z_]{1,60}", code)]
    detail = ", ".join([f"HTTP {status}", *codes[:1]])
    if cause := _admin_cause(status, codes, document):
        raise TeacherUnavailable(f"{cause} ({detail}).", needs_admin=True)
    if status not in CASE_STATUSES:
        cause = "is limiting our calls" if status == 429 else "is not answering"
        raise TeacherUnavailable(
            f"The teacher {cause} ({detail}).", retry_after=read_retry_after(headers)
        )
    if status == 413 or TOO_LONG_SIGNS.search(" ".join([*codes, _message(document)])):
        raise Rejected(TOO_LONG.reason)
    raise Rejected(
        f"The teacher rejected the request ({detail}).",
        complaint=text_at(document, "error", "param") or _message(document),
    )


def _admin_cause(status: int, codes: list[str], document: dict[str, Any]) -> str | None:
    for pattern, cause in ADMIN_CODES.items():
        if any(map(pattern.fullmatch, codes)):
            return cause
    if _message(document).startswith(NO_CREDIT_MESSAGES):
        return NO_CREDIT
    if 300 <= status < 400:
        return "The teacher's base_url redirects, and redirects are not followed"
    if status == 400 and text_at(document, "error", "param") == "model":
        return BAD_MODEL
    return ADMIN_STATUSES.get(status)


def _message(document: dict[str, Any]) -> str:
    paths = [("error",), ("error", "message"), ("message",), ("detail",), ("detail", "message")]
    return " ".join(text_at(document, *path)[:1000] for path in paths).strip()
