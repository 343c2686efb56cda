from typing import Any

from django.http import HttpResponse
from prometheus_client.exposition import choose_encoder
from rest_framework.request import Request
from rest_framework.views import APIView

from jevsite.operations.metrics import SiteMetrics
from routing.api.access import key_of


class MetricsView(APIView):
    schema = None

    def get(self, request: Request) -> HttpResponse:
        encode, content_type = choose_encoder(request.headers.get("Accept", ""))
        return HttpResponse(encode(SiteMetrics(key_of(request))), content_type=content_type)

    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        """A scraper does not accept JSON, which only errors are written in."""
        return super().perform_content_negotiation(request, force=True)
