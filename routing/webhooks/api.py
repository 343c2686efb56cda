from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from routing.api.access import key_of
from routing.api.views import ERRORS, validated
from routing.models import Event
from routing.webhooks.feed import read_feed
from routing.webhooks.payloads import payloads_of


class FeedInput(serializers.Serializer):
    after = serializers.IntegerField(
        default=0, min_value=0, help_text="The last reply's cursor; 0 starts at the oldest event."
    )
    limit = serializers.IntegerField(default=100, min_value=1, max_value=1000)


class EventOutput(serializers.Serializer):
    """Documents what `routing.webhooks.payloads` builds."""

    id = serializers.CharField()
    type = serializers.ChoiceField(Event.Kind.values)
    timestamp = serializers.DateTimeField()
    data = serializers.DictField(  # type: ignore[assignment]
        help_text="For an event about a case, the case as GET shows it, with that decision."
    )


class FeedOutput(serializers.Serializer):
    events = EventOutput(many=True)
    cursor = serializers.IntegerField(help_text="Send this as `after` next time.")
    has_more = serializers.BooleanField(help_text="If false, wait before asking again.")


class EventsView(APIView):
    @extend_schema(
        summary="Poll for changes",
        operation_id="events_list",
        parameters=[FeedInput],
        responses={200: FeedOutput, **ERRORS},
    )
    def get(self, request: Request) -> Response:
        query = validated(FeedInput, request.query_params)
        page = read_feed(**query, questions=key_of(request).questions)
        return Response(
            {"events": payloads_of(page.events), "cursor": page.cursor, "has_more": page.has_more}
        )
