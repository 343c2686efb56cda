from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from jevsite.commands import StoreCommand
from jevsite.operations.archive import restore_backup
from routing.changes import COMMAND_LINE


class Command(StoreCommand):
    help = "Load a file that `jevsite backup` wrote, all or nothing."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--force", action="store_true", help="replace a store that holds data")

    def handle(self, *, file: Path, force: bool, **_: Any) -> None:
        manifest = restore_backup(path=file, force=force, by=COMMAND_LINE)
        made = f"{manifest.created_at:%Y-%m-%d %H:%M} UTC"
        self.stdout.write(f"Restored the store as it was at {made}. Cases: {manifest.cases:,}.")
