"""Issuing and checking API keys."""

import hashlib
import secrets
from collections.abc import Sequence

from django.db import IntegrityError

from jevsite.accounts.models import ApiKey
from jevsite.db import writing
from jevsite.errors import Conflict, Refused
from jevsite.rows import select


def create_key(
    *,
    name: str,
    questions: Sequence[str] = (),
    is_admin: bool = False,
    requests_per_minute: int | None = None,
) -> str:
    if not (name.strip() and name.isprintable() and len(name) <= 100):
        raise Refused("A key's name must be 1 to 100 printable characters.")
    if requests_per_minute is not None and not 0 < requests_per_minute < 2**31:
        raise Refused("A key's requests per minute must be a positive number.")
    key = f"jvs_{secrets.token_hex(24)}"
    try:
        with writing():
            ApiKey.objects.create(
                name=name,
                digest=_digest(key),
                hint=key[:10],
                questions=list(questions),
                is_admin=is_admin,
                requests_per_minute=requests_per_minute,
            )
    except IntegrityError:
        raise Conflict(f"A key named {name!r} exists. Revoke it or pick another name.") from None
    return key


def find_key(key: str) -> ApiKey | None:
    return next(iter(select(ApiKey, "digest = %s AND revoked_at IS NULL", _digest(key))), None)


def _digest(key: str) -> str:
    # A key is 192 random bits, so a slow password hash would add time and no safety.
    return hashlib.sha256(key.encode()).hexdigest()
