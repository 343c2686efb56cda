"""The life of an import: a file comes in, an admin starts or cancels it, and it is tidied away."""

from collections.abc import Mapping
from datetime import timedelta
from pathlib import Path
from typing import Any

from django.core.files import File
from django.db.models import Exists, OuterRef
from django.utils import timezone

from jevsite.db import writing
from jevsite.errors import Conflict, TooLarge
from routing.bulk.leases import Overtaken, lease_end
from routing.bulk.models import Import, Part, StagedRow
from routing.bulk.staging import layout_of, stage_file
from routing.changes import Author, log_change
from routing.content import check_content
from routing.deleting import delete_slowly
from routing.loop import note_labels
from routing.models import Change
from routing.selectors import locked_loop

Status = Import.Status

MOST_UPLOAD_BYTES = 200 * 2**20
PART_BYTES = 2**20
# Staged rows are users' text, which should not lie about.
PREVIEW_LIFE = timedelta(days=1)
RECORD_LIFE = timedelta(days=30)


def check_file(*, path: Path, by: Author, **options: Any) -> Import:
    """Stage a file of this host now. `options` are those of `_begin`."""
    source = _begin(name=path.name, by=by, **options)
    try:
        stage_file(source, path)
    except Overtaken:
        raise Conflict("The import was cancelled in the site.") from None
    return source


def store_upload(*, file: File, by: Author, **options: Any) -> Import:
    """Keep an uploaded file for a job to stage."""
    if file.size > MOST_UPLOAD_BYTES:
        raise TooLarge(
            f"An upload is at most {MOST_UPLOAD_BYTES >> 20} MB. Gzip it, or use jevsite import."
        )
    source = _begin(name=str(file.name), size=file.size, by=by, **options)
    while data := file.read(PART_BYTES):
        with writing(flush=False):
            Part.objects.create(source=source, data=data)
    with writing():
        Import.objects.filter(pk=source.pk).update(leased_until=timezone.now())
    return source


def _begin(*, name: str, columns: Mapping[str, str], by: Author, **fields: Any) -> Import:
    """Return a new import under a lease. `fields` are its question, kind and options."""
    source = Import(
        name="".join(filter(str.isprintable, name))[:255],
        columns={field: column for field, column in columns.items() if column},
        author=str(by),
        leased_until=lease_end(Status.READING),
        **fields,
    )
    check_content([source.columns, source.encoding], name="An option")
    layout = layout_of(source)
    source.teacher = layout.teacher.slug if layout.teacher else ""
    with writing():
        source.save()
    return source


@writing()
def start_import(*, source: Import, by: Author) -> None:
    _lock(source)
    if source.status != Status.READY:
        raise Conflict(f"The import is not waiting to start: {source.get_status_display()}.")
    source.status, source.leased_until = Status.RUNNING, timezone.now()
    source.save()
    claim = " as a random draw of traffic" if source.random_draw else ""
    summary = f"Began importing {source.new:,} {source.kind} from {source}{claim}."
    log_change(Change.Kind.DATA, summary, by=by, question_id=source.question_id)


@writing()
def cancel_import(*, source: Import, by: Author) -> None:
    """Drop the rows that are not yet cases. Those already added stay."""
    _lock(source)
    if not source.is_open:
        raise Conflict(f"The import has already ended: {source.get_status_display()}.")
    if source.status == Status.RUNNING:
        summary = f"Stopped importing {source} after {source.added:,} rows."
        log_change(Change.Kind.DATA, summary, by=by, question_id=source.question_id)
    close_import(source, Status.CANCELLED)
    source.save()


def close_import(source: Import, status: Status) -> None:
    """End an import that the caller has locked and will save."""
    source.status = status
    # Told only now, the trainer fits once, and shadows its student on live cases, not the file's.
    if source.kind == Import.Kind.LABELS and source.added:
        note_labels(locked_loop(source.question_id), count=source.added)


def _lock(source: Import) -> None:
    locked_loop(source.question_id)
    source.refresh_from_db(from_queryset=Import.objects.select_for_update(no_key=True))


def tidy_imports() -> None:
    """Drop previews that nobody started, what ended imports left behind, and old records."""
    now = timezone.now()
    if stale := Import.objects.filter(status=Status.READY, created_at__lt=now - PREVIEW_LIFE):
        with writing():
            stale.update(status=Status.CANCELLED, error="Nobody started it within a day.")
    ended = Import.objects.filter(status__in=[Status.DONE, Status.FAILED, Status.CANCELLED])
    rows, parts = (
        Exists(table.objects.filter(source=OuterRef("pk"))) for table in (StagedRow, Part)
    )
    for source in ended.filter(rows | parts):
        drop_staged(source)
    for source in ended.filter(created_at__lt=now - RECORD_LIFE):
        delete_slowly(source.rejections.all())
        with writing():
            source.delete()


def drop_staged(source: Import) -> None:
    delete_slowly(source.rows.all())
    delete_slowly(source.parts.all(), batch=4)
