from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from audit.status import StatusOutput, question_status
from routing.api.access import loop_for
from routing.api.views import ERRORS
from routing.routes import route_of


class StatusView(APIView):
    @extend_schema(summary="Read the audit's report", responses={200: StatusOutput, **ERRORS})
    def get(self, request: Request, slug: str) -> Response:
        return Response(question_status(route_of(loop_for(request, slug)).question))
