from argparse import ArgumentParser
from typing import Any

from jevsite.accounts.keys import create_key
from jevsite.commands import StoreCommand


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
        parser.add_argument("--admin", action="store_true", help="let it change a question's mode")
        parser.add_argument("--requests-per-minute", type=int, metavar="N")

    def handle(self, *, name: str, **options: Any) -> None:
        key = create_key(
            name=name,
            questions=options["question"],
            is_admin=options["admin"],
            requests_per_minute=options["requests_per_minute"],
        )
        self.stdout.write(f"The key for {name}, which will not be shown again: {key}")
