"""The reply to a request that raised."""

import sys

from django.db import OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string

from routing.api.errors import StoreUnavailable, error_body


def server_error(request: HttpRequest) -> HttpResponse:
    """Tell an outage from a fault. Drawn with no request, whose session would need the database."""
    status, code, message = 500, "server_error", "The site failed. Its log has the details."
    if isinstance(cause := sys.exception(), OperationalError):
        outage = StoreUnavailable(cause)
        status, code, message = outage.status, outage.code, str(outage)
    if request.path_info.startswith(("/api/", "/v1/")):
        return JsonResponse(error_body(code, message), status=status)
    return HttpResponse(render_to_string(f"{status}.html"), status=status)
