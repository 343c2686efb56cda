"""The reply to a request that raised."""

import sys

from django.db import OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string

from routing.api.errors import error_body


def server_error(request: HttpRequest) -> HttpResponse:
    """Tell an outage from a fault. Drawn with no request, whose session would need the database."""
    if request.path_info.startswith("/api/"):
        return JsonResponse(error_body("server_error", "The site failed; see its log."), status=500)
    if isinstance(sys.exception(), OperationalError):
        return HttpResponse(render_to_string("503.html"), status=503, headers={"Retry-After": "5"})
    return HttpResponse(render_to_string("500.html"), status=500)
