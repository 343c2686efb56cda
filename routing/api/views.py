from datetime import timedelta
from functools import cache
from typing import Any
from uuid import UUID

from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from jevsite.errors import Refused
from routing.api.access import HasAdminKey, key_of, loop_for
from routing.api.errors import ErrorOutput
from routing.api.serializers import CaseInput, CaseOutput, ModeInput, OutcomeInput, WaitInput
from routing.configuring.policies import set_mode
from routing.erasure.requests import erase_cases
from routing.intake import submit_case
from routing.models import Case, Loop
from routing.outcomes import record_outcome
from routing.replies import case_reply
from routing.routes import Route, route_of
from routing.submissions import Submission
from routing.waiting import wait_for_teachers

ERRORS = {"4XX": ErrorOutput, "503": ErrorOutput}


class CasesView(APIView):
    @extend_schema(
        summary="Submit a case",
        request=CaseInput,
        parameters=[WaitInput, OpenApiParameter("Idempotency-Key", location="header")],
        responses={201: CaseOutput, 202: CaseOutput, **ERRORS},
    )
    def post(self, request: Request, slug: str) -> Response:
        loop = loop_for(request, slug)
        wait = timedelta(seconds=validated(WaitInput, request.query_params)["wait"])
        fields = validated(CaseInput, request.data)
        submission = Submission(**fields, idempotency_key=idempotency_key(request))
        case = submit_case(loop=loop, submission=submission)
        wait_for_teachers([case], timeout=wait)
        return Response(case_reply(route_of(loop), case), status=201 if case.decision else 202)


class CaseView(APIView):
    @extend_schema(summary="Read a case", responses={200: CaseOutput, **ERRORS})
    def get(self, request: Request, id: UUID) -> Response:
        return Response(case_reply(*_case_for(request, id)))

    @extend_schema(summary="Erase a case", responses={204: None, **ERRORS})
    def delete(self, request: Request, id: UUID) -> Response:
        _, case = _case_for(request, id)
        erase_cases(question_id=case.question_id, public_ids=[id], by=key_of(request))
        return Response(status=204)


class OutcomeView(APIView):
    @extend_schema(
        summary="Report the truth", request=OutcomeInput, responses={200: CaseOutput, **ERRORS}
    )
    def post(self, request: Request, id: UUID) -> Response:
        route, case = _case_for(request, id)
        record_outcome(case=case, **validated(OutcomeInput, request.data))
        return Response(case_reply(route, case))


class ModeView(APIView):
    permission_classes = [HasAdminKey]

    @extend_schema(summary="Set the mode", request=ModeInput, responses={200: ModeInput, **ERRORS})
    def put(self, request: Request, slug: str) -> Response:
        loop, fields = loop_for(request, slug), validated(ModeInput, request.data)
        set_mode(question_id=loop.pk, by=key_of(request), **fields)
        return Response(fields)


def validated(form: type[serializers.Serializer], data: Any) -> dict[str, Any]:
    if data is None:
        raise Refused("No data provided.")
    return _validator(form).run_validation(data)


@cache
def _validator(form: type[serializers.Serializer]) -> serializers.Serializer:
    """Copying a serializer's fields costs more than checking them, and checking keeps no state."""
    return form()


def idempotency_key(request: Request) -> str:
    key = request.META.get("HTTP_IDEMPOTENCY_KEY", "")
    if len(key) > 255 or not key.isprintable():
        raise Refused("Idempotency-Key must be at most 255 printable characters.")
    return key


def _case_for(request: Request, public_id: UUID) -> tuple[Route, Case]:
    """Another question's case is not found, rather than forbidden, so ids cannot be probed."""
    if case := Case.objects.filter(public_id=public_id).first():
        route = route_of(Loop.objects.get(pk=case.question_id))
        if key_of(request).may_use(route.question.slug):
            return route, case
    raise NotFound(f"There is no case {public_id}.")
