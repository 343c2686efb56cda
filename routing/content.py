"""Checks and digests for content: text, or a JSON object or array."""

import hashlib
import json
import math
import re
from typing import Any

from jevsite.errors import Refused, TooLarge

MAX_STATE_BYTES = 256 * 1024
MAX_DEPTH = 64

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def check_content(value: Any, *, name: str, depth: int = 0) -> None:
    """Refuse what a database cannot store or a client could not read back."""
    if depth > MAX_DEPTH:
        raise Refused(f"{name} is nested more than {MAX_DEPTH} levels deep.")
    if isinstance(value, str):
        if found := _UNSTORABLE.search(value):
            flaw = "a NUL byte" if found[0] == "\0" else "a lone surrogate"
            raise Refused(f"{name} contains {flaw}.")
    elif isinstance(value, float):
        if not math.isfinite(value):
            raise Refused(f"{name} contains a number that is not finite.")
    elif isinstance(value, dict | list):
        for part in [*value, *value.values()] if isinstance(value, dict) else value:
            check_content(part, name=name, depth=depth + 1)


def content_json(value: Any, *, name: str) -> str:
    """Return a state or a context as it is stored, or refuse it."""
    if not isinstance(value, str | dict | list):
        raise Refused(f"{name} must be text, or a JSON object or array.")
    if not (value.strip() if isinstance(value, str) else value):
        raise Refused(f"{name} is empty.")
    check_content(value, name=name)
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    if len(text.encode()) > MAX_STATE_BYTES:
        raise TooLarge(f"{name} is too large: the limit is {MAX_STATE_BYTES // 1024} kB.")
    return text


def digest_of(value: Any) -> str:
    """Return a digest that ignores the order of keys."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]
