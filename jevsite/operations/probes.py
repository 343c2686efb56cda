"""/healthz and /readyz.

They are middleware so as to come before the checks of host and scheme: a load balancer probes a
bare address over plain HTTP.
"""

import logging
from collections.abc import Callable

from django.db import Error
from django.http import HttpRequest, HttpResponse, JsonResponse

from jevsite.background import stopping
from routing.models import Loop

logger = logging.getLogger(__name__)

Handler = Callable[[HttpRequest], HttpResponse]


def probes(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        if request.path_info == "/healthz":
            return _reply("ok")
        if request.path_info == "/readyz":
            return _reply(_readiness())
        return get_response(request)

    return middleware


def _readiness() -> str:
    """Redis and the teachers have no say, since local answers go on without them."""
    if stopping.is_set():
        return "stopping"
    try:
        Loop.objects.exists()
    except Error as error:
        logger.warning("Not ready: %s", error)
        return "database unavailable"
    return "ok"


def _reply(status: str) -> HttpResponse:
    code, headers = 200 if status == "ok" else 503, {"Cache-Control": "no-store"}
    return JsonResponse({"status": status}, status=code, headers=headers)
