"""Lists in pages. A page starts after a named item, so new items shift nothing."""

from collections.abc import Callable
from typing import Any

from django.db.models import QuerySet
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param


class PageInput(serializers.Serializer):
    limit = serializers.IntegerField(default=100, min_value=1, max_value=1000)


class PageOutput(serializers.Serializer):
    next = serializers.CharField(allow_null=True, help_text="The next page's URL, if it has one.")


def page_reply(
    request: Request,
    rows: QuerySet[Any],
    *,
    limit: int,
    describe: Callable[[Any], dict[str, Any]],
    cursor: str,
) -> Response:
    """Reply with the first rows. The link to the rest passes the last one's `cursor` as `after`."""
    found = list(rows[: limit + 1])
    results, link = [describe(row) for row in found[:limit]], None
    if len(found) > limit:
        link = replace_query_param(request.build_absolute_uri(), "after", results[-1][cursor])
    return Response({"results": results, "next": link})
