"""Changes to API keys, each logged under its author."""

from collections.abc import Sequence

from django.utils import timezone

from jevsite.accounts import keys
from jevsite.accounts.models import ApiKey
from jevsite.db import writing
from jevsite.errors import Conflict
from routing.changes import Author, log_change
from routing.models import Change


@writing()
def issue_key(
    *,
    name: str,
    questions: Sequence[str],
    is_admin: bool,
    requests_per_minute: int | None,
    by: Author,
) -> str:
    """Return the new key, which cannot be read again."""
    secret = keys.create_key(
        name=name, questions=questions, is_admin=is_admin, requests_per_minute=requests_per_minute
    )
    kind = "admin's key" if is_admin else "key"
    summary = f"Created the {kind} {name}: {_limits(questions, requests_per_minute)}."
    log_change(Change.Kind.ACCESS, summary, by=by)
    return secret


@writing()
def limit_key(
    *, key_id: int, questions: Sequence[str], requests_per_minute: int | None, by: Author
) -> None:
    key = _locked_key(key_id)
    if (set(key.questions), key.requests_per_minute) == (set(questions), requests_per_minute):
        return
    key.questions, key.requests_per_minute = list(questions), requests_per_minute
    # What was spent under the old limit says nothing about the new one.
    key.refilled_at = key.created_at
    key.save()
    summary = f"Set the limits of the key {key.name}: {_limits(questions, requests_per_minute)}."
    log_change(Change.Kind.ACCESS, summary, by=by)


@writing()
def revoke_key(*, key_id: int, by: Author) -> None:
    key = _locked_key(key_id)
    key.revoked_at = timezone.now()
    key.save()
    log_change(Change.Kind.ACCESS, f"Revoked the key {key.name}.", by=by)


def _locked_key(key_id: int) -> ApiKey:
    key = ApiKey.objects.select_for_update().get(pk=key_id)
    if key.revoked_at:
        raise Conflict(f"The key {key.name} is already revoked.")
    return key


def _limits(questions: Sequence[str], requests_per_minute: int | None) -> str:
    rate = f"at most {requests_per_minute} a minute" if requests_per_minute else "no rate limit"
    return f"{', '.join(questions) or 'all questions'}; {rate}"
