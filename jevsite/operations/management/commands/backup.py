from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from jevsite.commands import StoreCommand
from jevsite.operations.archive import write_backup


class Command(StoreCommand):
    help = "Write the whole store to one file, which SQLite or PostgreSQL can restore."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="a new file, such as backup.zip")

    def handle(self, *, file: Path, **_: Any) -> None:
        manifest = write_backup(path=file)
        self.stdout.write(f"Wrote {file}. Cases: {manifest.cases:,}.")
