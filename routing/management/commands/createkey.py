from argparse import ArgumentParser
from typing import Any

from jevsite.commands import StoreCommand
from routing.changes import COMMAND_LINE
from routing.keys.services import issue_key


class Command(StoreCommand):
    help = "Print a new API key. Only its hash is stored."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", help="the service that will use it")
        parser.add_argument(
            "--question",
            action="append",
            default=[],
            metavar="SLUG",
            help="limit the key to this question; may be repeated",
        )
        parser.add_argument("--admin", action="store_true", help="let it export and set modes")
        parser.add_argument("--requests-per-minute", type=int, metavar="N")

    def handle(self, *, name: str, **options: Any) -> None:
        key = issue_key(
            name=name,
            questions=options["question"],
            is_admin=options["admin"],
            requests_per_minute=options["requests_per_minute"],
            by=COMMAND_LINE,
        )
        self.stdout.write(f"The key for {name}, which will not be shown again: {key}")
