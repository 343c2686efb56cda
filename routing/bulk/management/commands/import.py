import time
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from jevsite.commands import StoreCommand
from jevsite.errors import Refused
from routing.bulk.feeding import advance
from routing.bulk.imports import cancel_import, check_file, drop_staged, start_import
from routing.bulk.layout import FIELDS
from routing.bulk.models import Import
from routing.bulk.previews import preview_of
from routing.changes import COMMAND_LINE
from routing.selectors import question_named


class Command(StoreCommand):
    help = "Import cases to answer, or existing labels and teachers' logs to learn from."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("kind", choices=Import.Kind.values)
        parser.add_argument("slug", help="The question.")
        parser.add_argument("file", type=Path, help="CSV, TSV, JSON Lines (also .gz) or xlsx.")
        parser.add_argument(
            "--random-draw",
            action="store_true",
            help="The rows are a random draw of today's traffic, so they may certify a student.",
        )
        parser.add_argument("--encoding", default="", help="Of a file that is not Unicode.")
        parser.add_argument("--log-of", default="", metavar="TEACHER", help="If there are several.")
        parser.add_argument("--dry-run", action="store_true", help="Only check and preview.")
        parser.add_argument("--strict", action="store_true", help="Import every row or none.")
        columns = parser.add_argument_group("columns, where the file names them differently")
        for field, meaning in FIELDS.items():
            columns.add_argument(f"--{field.replace('_', '-')}", metavar="COLUMN", help=meaning)

    def handle(self, *, slug: str, file: Path, dry_run: bool, strict: bool, **options: Any) -> None:
        source = check_file(
            path=file,
            question=question_named(slug),
            columns={field: options[field] for field in FIELDS},
            teacher=options["log_of"],
            by=COMMAND_LINE,
            **{name: options[name] for name in ("kind", "encoding", "random_draw")},
        )
        try:
            self._report(source, show_rows=dry_run)
            if strict and source.rejected:
                raise Refused("Some rows were rejected, so none was imported.")
            if not dry_run:
                start_import(source=source, by=COMMAND_LINE)
        finally:
            if source.status == Import.Status.READY:
                cancel_import(source=source, by=COMMAND_LINE)
            if not source.is_open:
                drop_staged(source)
        if not dry_run:
            self._follow(source)

    def _report(self, source: Import, *, show_rows: bool) -> None:
        if source.error:
            raise Refused(f"{source.error} Nothing was imported.")
        preview = preview_of(source)
        self.stdout.write(f"Columns read: {', '.join(preview.columns)}.")
        for _, cells in preview.rows if show_rows else []:
            self.stdout.write(f"  {', '.join(map(repr, cells))}")
        for rejection in source.rejections.iterator():
            self.stderr.write(str(rejection))
        for caution in preview.cautions:
            self.stderr.write(caution)
        self.stdout.write(
            f"Rows: {source.new:,} new, {source.repeated:,} imported before, "
            f"{source.rejected:,} rejected."
        )

    def _follow(self, source: Import) -> None:
        """Labels need no teacher, so they are added here and now, even with no server running."""
        if source.kind == Import.Kind.CASES and source.new:
            self.stdout.write("Queued. The running site answers them, behind live cases.")
            return
        while source.is_busy:
            added = source.added
            advance(import_id=source.pk)
            source.refresh_from_db()
            if source.is_busy and source.added == added:
                time.sleep(0.5)  # a worker has taken it on
        if source.status != Import.Status.DONE:
            raise Refused(f"The import stopped after {source.added:,} rows. {source.error}")
        self.stdout.write(f"Added {source.added:,}.")
