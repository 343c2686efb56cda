"""Who may do what on the pages."""

from collections.abc import Callable, Collection
from functools import wraps
from typing import Any, TypeVar

from django.core.exceptions import PermissionDenied
from django.db import models
from django.http import HttpRequest, HttpResponseBase

View = TypeVar("View", bound=Callable[..., HttpResponseBase])


class Role(models.TextChoices):
    REVIEWER = "reviewer"
    LEAD = "lead"
    ADMIN = "admin"
    AUDITOR = "auditor"


ADMINS = frozenset({Role.ADMIN})
LEADS = ADMINS | {Role.LEAD}
REVIEWERS = LEADS | {Role.REVIEWER}
# An auditor sees what a lead sees and changes nothing.
OVERSEERS = LEADS | {Role.AUDITOR}


def allow(roles: Collection[str], *, post: Collection[str] | None = None) -> Callable[[View], View]:
    """Open a view to these roles. `post` narrows who may do more than read."""

    def decorate(view: View) -> Any:
        @wraps(view)
        def guarded(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
            reading = request.method in ("GET", "HEAD")
            if getattr(request.user, "role", None) not in (roles if reading else post or roles):
                raise PermissionDenied
            return view(request, *args, **kwargs)

        return guarded

    return decorate
