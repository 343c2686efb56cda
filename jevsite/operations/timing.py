"""How long this process takes over its requests."""

import time

from django.http import HttpRequest, HttpResponse
from prometheus_client import Histogram

from jevsite.operations.probes import Handler

REQUEST_SECONDS = Histogram(
    "jevsite_request_seconds",
    "Time to answer, in this process. It includes any wait for a teacher.",
    ["route", "status"],
    buckets=(0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10),
    registry=None,
)


def timed(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        start = time.perf_counter()
        response = get_response(request)
        # The pattern, not the path: a stranger could make up paths without end.
        route = request.resolver_match.route if request.resolver_match else "other"
        REQUEST_SECONDS.labels(route, response.status_code).observe(time.perf_counter() - start)
        return response

    return middleware
