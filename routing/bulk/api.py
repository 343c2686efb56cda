from datetime import timedelta
from typing import Any

from django.db.models import prefetch_related_objects
from django.http import StreamingHttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from jevsite.errors import Refused, TooLarge
from routing.api.access import HasAdminKey, key_of, loop_for
from routing.api.errors import Problem, describe, error_body
from routing.api.serializers import CaseInput, CaseOutput, StrictInput, WaitInput
from routing.api.views import ERRORS, idempotency_key, validated
from routing.bulk.batches import MOST_CASES, submit_batch
from routing.bulk.exports import FORMATS, TABLES, Export
from routing.content import digest_of
from routing.models import Case
from routing.replies import case_reply
from routing.routes import Route, route_of
from routing.submissions import Submission
from routing.waiting import wait_for_teachers


class BatchCaseInput(CaseInput):
    idempotency_key = serializers.CharField(required=False, max_length=255, trim_whitespace=False)


@extend_schema_field(BatchCaseInput)
class UncheckedCase(serializers.Field):
    """Checked afterwards, so that one bad case does not refuse the rest."""

    def run_validation(self, data: Any = None) -> Any:
        return data


class BatchInput(StrictInput):
    cases = serializers.ListField(child=UncheckedCase(), min_length=1, max_length=MOST_CASES)

    def to_internal_value(self, data: Any) -> Any:
        cases = data.get("cases") if isinstance(data, dict) else None
        if isinstance(cases, list) and len(cases) > MOST_CASES:
            raise TooLarge(f"A batch has at most {MOST_CASES} cases, and this has {len(cases)}.")
        return super().to_internal_value(data)


class BatchResult(serializers.Serializer):
    status = serializers.IntegerField(help_text="What a call for this case alone would return.")
    case = CaseOutput(required=False)
    error = Problem(required=False)


class BatchOutput(serializers.Serializer):
    results = BatchResult(many=True, help_text="One for each case, in order.")


class BatchView(APIView):
    @extend_schema(
        summary="Submit many cases",
        request=BatchInput,
        parameters=[WaitInput, OpenApiParameter("Idempotency-Key", location="header")],
        responses={200: BatchOutput, **ERRORS},
    )
    def post(self, request: Request, slug: str) -> Response:
        loop = loop_for(request, slug)
        wait = timedelta(seconds=validated(WaitInput, request.query_params)["wait"])
        items = validated(BatchInput, request.data)["cases"]
        submissions = _submissions(items, key=idempotency_key(request))
        results = submit_batch(loop=loop, submissions=submissions)
        cases = [result for result in results if isinstance(result, Case)]
        wait_for_teachers(cases, timeout=wait)
        unread = [case for case in cases if "decision" not in vars(case)]
        prefetch_related_objects(unread, "decisions__person")
        return Response({"results": [_result(route_of(loop), result) for result in results]})


def _submissions(items: list[Any], *, key: str) -> list[Submission | Refused]:
    """The batch's key stands in, with its place in the batch, for a case that has none."""
    form, submissions = BatchCaseInput(), list[Submission | Refused]()
    for place, item in enumerate(items):
        try:
            fields = form.run_validation(item)
        except serializers.ValidationError as error:
            submissions.append(Refused(" ".join(describe(error.detail))))
        else:
            fields.setdefault("idempotency_key", key and f"batch:{digest_of(key)}:{place}")
            submissions.append(Submission(**fields, origin=Case.Origin.BULK))
    return submissions


def _result(route: Route, result: Case | Refused) -> dict[str, Any]:
    if isinstance(result, Refused):
        return {"status": result.status, **error_body(result.code, str(result))}
    return {"status": 201 if result.decision else 202, "case": case_reply(route, result)}


class ExportInput(serializers.Serializer):
    table = serializers.ChoiceField(list(TABLES), default="decisions")
    format = serializers.ChoiceField(list(FORMATS), default="csv")
    since = serializers.DateField(required=False, help_text="The first day of arrival.")
    until = serializers.DateField(required=False, help_text="The last day of arrival.")


class ExportView(APIView):
    # An export holds the text of every case, which no other call returns.
    permission_classes = [HasAdminKey]

    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        """Serve a client that accepts only CSV; errors are JSON regardless."""
        return super().perform_content_negotiation(request, force=True)

    @extend_schema(
        summary="Export decisions or labels",
        parameters=[ExportInput],
        responses={**{(200, media): OpenApiTypes.STR for media in FORMATS.values()}, **ERRORS},
    )
    def get(self, request: Request, slug: str) -> StreamingHttpResponse:
        question = route_of(loop_for(request, slug)).question
        export = Export(question, **validated(ExportInput, request.query_params))
        return export.response(by=key_of(request))
