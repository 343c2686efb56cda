"""Who is calling, and which questions they may use."""

from typing import Any

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed, NotFound, PermissionDenied
from rest_framework.permissions import BasePermission
from rest_framework.request import Request

from jevsite.accounts.keys import find_key
from jevsite.accounts.models import ApiKey
from routing.models import Loop
from routing.selectors import loops


class KeyAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[None, ApiKey] | None:
        scheme, _, secret = request.META.get("HTTP_AUTHORIZATION", "").partition(" ")
        if scheme.lower() != "bearer":
            return None
        if (key := find_key(secret.strip())) is None:
            raise AuthenticationFailed("The API key is unknown or revoked.")
        return None, key

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class KeyScheme(OpenApiAuthenticationExtension):
    target_class = KeyAuthentication
    name = "key"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


class HasKey(BasePermission):
    def has_permission(self, request: Request, view: Any) -> bool:
        return request.auth is not None


class HasAdminKey(BasePermission):
    message = "This needs an admin's key: jevsite createkey NAME --admin."

    def has_permission(self, request: Request, view: Any) -> bool:
        return request.auth is not None and key_of(request).is_admin


def key_of(request: Request) -> ApiKey:
    assert isinstance(request.auth, ApiKey)
    return request.auth


def loop_for(request: Request, slug: str) -> Loop:
    """Return the loop of a question that this key may use."""
    if not key_of(request).may_use(slug):
        raise PermissionDenied(f"This key may not use the question {slug}.")
    if (loop := next(iter(loops().filter(question__slug=slug)), None)) is None:
        raise NotFound(f"There is no question named {slug}.")
    return loop
