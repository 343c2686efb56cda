"""An event as services see it, the same in a webhook and in the feed."""

from collections.abc import Sequence
from typing import Any

from routing.content import digest_of
from routing.models import Event, Loop
from routing.replies import case_reply
from routing.routes import Route, route_of

# What `payloads_of` follows, for `select_related`.
RELATED = ("decision__case", "decision__person")
RELATED_TO_DELIVERY = tuple(f"event__{name}" for name in RELATED)


def payloads_of(events: Sequence[Event]) -> list[dict[str, Any]]:
    loops = Loop.objects.filter(pk__in={event.question_id for event in events})
    routes: dict[int | None, Route] = {loop.pk: route_of(loop) for loop in loops}
    return [_payload(event, routes.get(event.question_id)) for event in events]


def _payload(event: Event, route: Route | None) -> dict[str, Any]:
    timestamp = event.created_at.isoformat()
    if route and event.decision:
        case = event.decision.case
        # The decision that the event reports, even if it has been corrected since.
        case.decision = event.decision
        data = case_reply(route, case)
    else:
        data = {"question": route and route.question.slug, **(event.data or {})}
    # Receivers drop ids they have seen, so a second or a rebuilt site must not repeat one.
    message_id = f"evt_{digest_of([event.pk, timestamp])}"
    return {"id": message_id, "type": event.kind, "timestamp": timestamp, "data": data}
