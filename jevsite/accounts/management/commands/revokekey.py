from argparse import ArgumentParser
from typing import Any

from jevsite.accounts.keys import revoke_key
from jevsite.commands import StoreCommand


class Command(StoreCommand):
    help = "Revoke an API key, with immediate effect."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name")

    def handle(self, *, name: str, **_: Any) -> None:
        revoke_key(name=name)
        self.stdout.write(f"Revoked the key for {name}.")
