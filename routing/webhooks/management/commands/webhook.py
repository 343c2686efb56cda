from argparse import ArgumentParser
from typing import Any

from jevsite.commands import StoreCommand
from jevsite.errors import Refused
from routing.changes import COMMAND_LINE
from routing.models import Event
from routing.webhooks import endpoints
from routing.webhooks.models import Endpoint

ACTIONS_ON_ONE = {
    "test": "Send a test event now.",
    "resend": "Queue the failed deliveries again.",
    "rotate": "Replace the secret. For a day, events are signed with both.",
    "remove": "Remove a webhook and its log.",
}


class Command(StoreCommand):
    help = "Add, list, test and remove webhooks."

    def add_arguments(self, parser: ArgumentParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        add = actions.add_parser("add", help="Add one. Its secret is the last word printed.")
        add.add_argument("url")
        add.add_argument(
            "--event",
            action="append",
            default=[],
            choices=Event.Kind.values,
            help="Send only this type; may be repeated.",
        )
        add.add_argument(
            "--question", action="append", default=[], help="Only this one; may be repeated."
        )
        actions.add_parser("list", help="Show each webhook's id, state and backlog.")
        for name, purpose in ACTIONS_ON_ONE.items():
            actions.add_parser(name, help=purpose).add_argument("id", type=int)

    def handle(self, *, action: str, **options: Any) -> str:
        if action == "list":
            return "\n".join(map(_line, endpoints.endpoints_with_backlog())) or "No webhooks."
        if action == "add":
            added = endpoints.add_endpoint(
                url=options["url"],
                kinds=options["event"],
                questions=options["question"],
                by=COMMAND_LINE,
            )
            return f"Added {added}. Its signing secret is {added.secret}"
        if not (endpoint := Endpoint.objects.filter(pk=options["id"]).first()):
            raise Refused(f"There is no webhook {options['id']}.")
        return _act(action, endpoint)


def _act(action: str, endpoint: Endpoint) -> str:
    match action:
        case "test":
            if not (attempt := endpoints.send_test(endpoint=endpoint)).delivered:
                raise Refused(attempt.result)
            return attempt.result
        case "resend":
            return f"Queued {endpoints.resend(endpoint=endpoint, by=COMMAND_LINE):,} again."
        case "rotate":
            endpoints.rotate_secret(endpoint=endpoint, by=COMMAND_LINE)
            return f"The signing secret is now {endpoint.secret}"
    endpoints.remove_endpoint(endpoint=endpoint, by=COMMAND_LINE)
    return "Removed."


def _line(endpoint: Any) -> str:
    backlog = f"{endpoint.pending or 0:,} pending, {endpoint.failed or 0:,} failed"
    return f"{endpoint.pk}  {endpoint.url}  {endpoint.state}  {backlog}  {endpoint.trouble}".strip()
