"""Who is calling, and which questions they may use."""

from collections.abc import Mapping
from typing import Any

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed, NotFound, PermissionDenied
from rest_framework.permissions import BasePermission
from rest_framework.request import Request

from jevsite.accounts.keys import find_key
from jevsite.accounts.models import ApiKey
from routing.models import Loop
from routing.routes import route_of
from routing.selectors import find_loop

NO_SUCH_KEY = "The API key is missing, unknown or revoked. Send it as Authorization: Bearer KEY."


def presented_key(environ: Mapping[str, Any]) -> ApiKey | None:
    scheme, _, secret = environ.get("HTTP_AUTHORIZATION", "").partition(" ")
    return find_key(secret.strip()) if scheme.lower() == "bearer" else None


class KeyAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[None, ApiKey]:
        if (key := presented_key(request.META)) is None:
            raise AuthenticationFailed(NO_SUCH_KEY)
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
    loop = find_loop(slug)
    if loop is None or route_of(loop).question.provisional:
        raise NotFound(f"There is no question named {slug}.")
    return loop
