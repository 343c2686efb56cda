from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from jevsite.commands import StoreCommand
from routing.configuring.files import apply_site, read_site


class Command(StoreCommand):
    help = "Create or update the teachers, questions and policies in a TOML file, all or nothing."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--force", action="store_true", help="overwrite edits made in the site")

    def handle(self, *, file: Path, force: bool, **_: Any) -> None:
        changes = apply_site(site=read_site(file), force=force)
        self.stdout.write("\n".join(changes) or "Nothing changed.")
