from argparse import ArgumentParser
from typing import Any

from jevsite.accounts.models import ApiKey
from jevsite.commands import StoreCommand
from jevsite.errors import Refused
from routing.changes import COMMAND_LINE
from routing.keys.services import revoke_key


class Command(StoreCommand):
    help = "Revoke an API key, with immediate effect."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name")

    def handle(self, *, name: str, **_: Any) -> None:
        live = ApiKey.objects.filter(name=name, revoked_at=None)
        if not (name.isprintable() and (key := live.first())):
            raise Refused(f"There is no live key named {name!r}.")
        revoke_key(key_id=key.pk, by=COMMAND_LINE)
        self.stdout.write(f"Revoked the key for {name}.")
