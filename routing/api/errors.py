"""The one shape of an error: {"error": {"code", "message"}}."""

import logging
from collections.abc import Iterator
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.core.exceptions import RequestDataTooBig, TooManyFieldsSent
from django.db import OperationalError
from django.http import HttpRequest, JsonResponse
from django.views.decorators.csrf import csrf_exempt
from rest_framework import serializers
from rest_framework.exceptions import ValidationError
from rest_framework.response import Response
from rest_framework.views import exception_handler

from jevsite.errors import Refused, TooLarge

logger = logging.getLogger(__name__)


class StoreUnavailable(Refused):
    code = "unavailable"
    status = 503

    def __init__(self, cause: OperationalError) -> None:
        super().__init__("The site cannot reach its database just now. Try again.")
        logger.error("The database is unavailable: %s", cause)


class Problem(serializers.Serializer):
    code = serializers.CharField()
    message = serializers.CharField()


class ErrorOutput(serializers.Serializer):
    error = Problem()


def error_body(code: str, message: str) -> dict[str, Any]:
    return {"error": {"code": code, "message": message}}


@csrf_exempt
@login_not_required
def no_such_call(request: HttpRequest) -> JsonResponse:
    message = "There is no such call. Paths have no trailing slash, and case ids are UUIDs."
    return JsonResponse(error_body("not_found", message), status=404)


def error_response(error: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(error, RequestDataTooBig):
        error = TooLarge("The body is too large.")
    elif isinstance(error, TooManyFieldsSent):
        error = Refused("The query has too many parameters.")
    elif isinstance(error, OperationalError):
        error = StoreUnavailable(error)
    if isinstance(error, Refused):
        return Response(error_body(error.code, str(error)), status=error.status)
    if (response := exception_handler(error, context)) is None:
        return None
    if isinstance(error, ValidationError):
        response.data = error_body(Refused.code, " ".join(describe(error.detail)))
    else:
        response.data = error_body(response.data["detail"].code, response.data["detail"])
    return response


def describe(detail: Any, place: tuple[str, ...] = ()) -> Iterator[str]:
    """Yield a sentence for each of a serializer's errors, naming its field."""
    if isinstance(detail, dict):
        for name, inner in detail.items():
            yield from describe(inner, place if name == "non_field_errors" else (*place, str(name)))
    elif isinstance(detail, list):
        for inner in detail:
            yield from describe(inner, place)
    else:
        yield f"{'.'.join(place)}: {detail}" if place else str(detail)
