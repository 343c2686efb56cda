"""Finding questions and cases."""

from functools import cache
from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from routing.api.access import key_of, loop_for
from routing.api.pagination import PageInput, PageOutput, page_reply
from routing.api.serializers import CaseOutput, ContentField, StrictInput
from routing.api.views import ERRORS, validated
from routing.erasure.requests import erase_external_id
from routing.models import Case, Loop, Question
from routing.replies import case_reply
from routing.routes import Route, route_of


class QuestionOutput(serializers.Serializer):
    slug = serializers.CharField()
    type = serializers.ChoiceField(Question.Type.values)
    instructions = ContentField(allow_null=True)
    options = serializers.DictField(
        child=ContentField(allow_null=True), help_text="Each label, with its description."
    )
    actions = serializers.ListField(child=serializers.CharField())
    mode = serializers.ChoiceField(Question.Mode.values)
    policy_version = serializers.IntegerField()


class QuestionPage(PageOutput):
    results = QuestionOutput(many=True)


class QuestionQuery(PageInput):
    after = serializers.SlugField(required=False, help_text="The last slug of the page before.")


class CasePage(PageOutput):
    results = CaseOutput(many=True)


class CaseQuery(PageInput):
    external_id = serializers.CharField(required=False, max_length=255, trim_whitespace=False)
    question = serializers.SlugField(required=False)
    after = serializers.UUIDField(required=False, help_text="The last id of the page before.")


class ErasureQuery(StrictInput):
    external_id = serializers.CharField(max_length=255, trim_whitespace=False)
    question = serializers.SlugField(required=False)


class ErasureOutput(serializers.Serializer):
    erased = serializers.IntegerField(help_text="Cases, and rows of imports that had not yet run.")


class QuestionListView(APIView):
    @extend_schema(
        operation_id="questions_list",
        summary="List the questions that this key may use",
        parameters=[QuestionQuery],
        responses={200: QuestionPage, **ERRORS},
    )
    def get(self, request: Request) -> Response:
        query = validated(QuestionQuery, request.query_params.dict())
        questions = Question.objects.listed().filter(slug__gt=query.get("after", ""))
        if allowed := key_of(request).questions:
            questions = questions.filter(slug__in=allowed)
        return page_reply(
            request,
            questions,
            limit=query["limit"],
            describe=lambda question: _question_reply(route_of(question.loop)),
            cursor="slug",
        )


class QuestionView(APIView):
    @extend_schema(summary="Read a question", responses={200: QuestionOutput, **ERRORS})
    def get(self, request: Request, slug: str) -> Response:
        return Response(_question_reply(route_of(loop_for(request, slug))))


class CaseListView(APIView):
    @extend_schema(
        operation_id="cases_list",
        summary="Find cases, newest first",
        parameters=[CaseQuery],
        responses={200: CasePage, **ERRORS},
    )
    def get(self, request: Request) -> Response:
        # As a plain dict, an empty external_id is an error. Left as it is, it would match all.
        query = validated(CaseQuery, request.query_params.dict())
        route = cache(lambda pk: route_of(Loop.objects.get(pk=pk)))
        return page_reply(
            request,
            _cases(request, query).prefetch_related("decisions__person").order_by("-pk"),
            limit=query["limit"],
            describe=lambda case: case_reply(route(case.question_id), case),
            cursor="id",
        )

    @extend_schema(
        operation_id="cases_erase",
        summary="Erase the cases that have an external_id",
        parameters=[ErasureQuery],
        responses={200: ErasureOutput, **ERRORS},
    )
    def delete(self, request: Request) -> Response:
        query, key = validated(ErasureQuery, request.query_params.dict()), key_of(request)
        questions = Question.objects.all()
        if "question" in query:
            questions = questions.filter(pk=loop_for(request, query["question"]).pk)
        elif key.questions:
            questions = questions.filter(slug__in=key.questions)
        erased = erase_external_id(external_id=query["external_id"], questions=questions, by=key)
        return Response({"erased": erased})


def _cases(request: Request, query: dict[str, Any]) -> QuerySet[Case]:
    cases = Case.objects.all()
    if "question" in query:
        cases = cases.filter(question_id=loop_for(request, query["question"]).pk)
    elif allowed := key_of(request).questions:
        cases = cases.filter(question__slug__in=allowed)
    if "external_id" in query:
        # The second condition repeats the index's own, which SQLite needs in order to use it.
        cases = cases.filter(external_id=query["external_id"], external_id__gt="")
    if "after" in query:
        if (last := cases.filter(public_id=query["after"]).first()) is None:
            raise NotFound(f"after: there is no case {query['after']} in this list.")
        cases = cases.filter(pk__lt=last.pk)
    return cases


def _question_reply(route: Route) -> dict[str, Any]:
    return {
        "slug": route.question.slug,
        "type": route.prompt.type,
        "instructions": route.prompt.instructions,
        "options": route.prompt.options,
        "actions": route.costs.actions,
        "mode": route.question.mode,
        "policy_version": route.policy_version,
    }
