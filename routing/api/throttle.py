"""Each key's rate limit. Its state is a column of the key, so it holds across all processes."""

from datetime import timedelta
from typing import Any

from django.db.models import F
from django.db.models.functions import Greatest
from django.utils import timezone
from rest_framework.request import Request
from rest_framework.throttling import BaseThrottle

from jevsite.accounts.models import ApiKey
from jevsite.db import writing


def spend_request(*, key: ApiKey) -> timedelta | None:
    """Take one request from the key's allowance, or return how long to wait for one.

    The allowance is a minute's requests, refilled evenly (the generic cell rate algorithm).
    A key with no limit, or with nothing left, costs no query.
    """
    if not key.requests_per_minute:
        return None
    now, step = timezone.now(), timedelta(minutes=1) / key.requests_per_minute
    horizon = now + step * (key.requests_per_minute - 1)
    if key.refilled_at > horizon:
        return key.refilled_at - horizon
    with writing(flush=False):
        unspent = ApiKey.objects.filter(pk=key.pk, refilled_at__lte=horizon)
        return None if unspent.update(refilled_at=Greatest(F("refilled_at"), now) + step) else step


class KeyThrottle(BaseThrottle):
    def allow_request(self, request: Request, view: Any) -> bool:
        key = request.auth
        self._delay = spend_request(key=key) if isinstance(key, ApiKey) else None
        return self._delay is None

    def wait(self) -> float | None:
        return self._delay.total_seconds() if self._delay else None
