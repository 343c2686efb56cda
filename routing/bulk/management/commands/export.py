import sys
from argparse import ArgumentParser
from contextlib import nullcontext, suppress
from datetime import date
from pathlib import Path
from typing import Any

from jevsite.commands import StoreCommand
from jevsite.errors import Refused
from routing.bulk.exports import FORMATS, TABLES, Export
from routing.changes import COMMAND_LINE
from routing.selectors import question_named


class Command(StoreCommand):
    help = "Export a question's decisions or labels."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("table", choices=TABLES)
        parser.add_argument("slug", help="The question.")
        parser.add_argument("-o", "--output", type=Path, help="A file; else standard output.")
        parser.add_argument("--format", choices=FORMATS, help="Else by the file's name, or csv.")
        for name, which in (("--since", "first"), ("--until", "last")):
            parser.add_argument(
                name, type=date.fromisoformat, metavar="YYYY-MM-DD", help=f"The {which} day."
            )

    def handle(self, *, table: str, slug: str, output: Path | None, **options: Any) -> None:
        file_format = options["format"] or (output and output.suffix[1:].lower()) or "csv"
        if file_format not in FORMATS:
            raise Refused(f"Exports are .csv or .jsonl, not .{file_format}. Or give --format.")
        export = Export(
            question_named(slug), table, file_format, options["since"], options["until"]
        )
        try:
            target = output.open("wb") if output else nullcontext(sys.stdout.buffer)
            with suppress(BrokenPipeError), target as file:
                file.writelines(export.stream(by=COMMAND_LINE))
        except OSError as error:
            raise Refused(f"The export cannot be written: {error}.") from None
