"""Making cases of staged rows, at a pace that leaves live traffic alone."""

import time
from collections.abc import Iterable, Iterator
from datetime import timedelta

from jevsite.db import enlarge_cache
from jevsite.errors import Refused
from routing.bulk.history import History
from routing.bulk.imports import close_import
from routing.bulk.layout import Layout, Values
from routing.bulk.leases import leased, step
from routing.bulk.models import Import, Rejection, StagedRow
from routing.bulk.staging import imported_cases, stage_upload
from routing.intake import Intake
from routing.models import Ask, Case, Loop
from routing.routes import route_of
from routing.selectors import loops
from routing.submissions import Submission

# Then the worker leaves, so that training gets its turn in the same process.
SHIFT = timedelta(seconds=5)
# SQLite's waiting writers look this often at first, so each gets in between two batches.
REST = timedelta(milliseconds=25)
# With few cases committed to the teachers, a student that emerges meanwhile gets the rest.
MOST_WAITING = 500


class NewCases:
    """Rows on their way through the cascade."""

    size = 50

    def __init__(self, loop: Loop, layout: Layout) -> None:
        self._loop, self._is_traffic = loop, layout.source.random_draw
        self._intake = Intake()

    def add(self, key: str, values: Values) -> None:
        submission = Submission(
            values.pop("text"),
            **values,
            idempotency_key=key,
            origin=Case.Origin.BULK,
            is_traffic=self._is_traffic,
        )
        self._intake.add(self._loop, submission)

    def commit(self) -> None:
        self._intake.commit()


def advance(*, import_id: int) -> None:
    """Do the import's next stretch of work, unless another worker is at it."""
    enlarge_cache()
    with leased(import_id) as source:
        if source and source.status == Import.Status.READING:
            stage_upload(source)
            return
        end = time.monotonic() + SHIFT.total_seconds()
        while source and source.is_busy and has_room(source) and time.monotonic() < end:
            _feed_batch(source)
            time.sleep(REST.total_seconds())


def has_room(source: Import) -> bool:
    """Say whether the teachers have worked off enough of the question's bulk cases."""
    if (source.kind, source.status) != (Import.Kind.CASES, Import.Status.RUNNING):
        return True
    teachers = route_of(Loop.objects.get(pk=source.question_id)).teachers
    waiting = Ask.objects.filter(teacher__in=teachers, priority=Ask.Priority.BULK)
    return waiting[:MOST_WAITING].count() < MOST_WAITING


def _feed_batch(source: Import) -> None:
    loop = loops().get(pk=source.question_id)
    try:
        layout = Layout(source, route_of(loop))
    except Refused as error:
        with step(source):
            source.error = f"The question has changed. {error}"
            close_import(source, Import.Status.FAILED)
        return
    batch = (History if source.kind == Import.Kind.LABELS else NewCases)(loop, layout)
    rows = {row.key: row for row in source.rows.order_by("turn")[: batch.size]}
    known = imported_cases(source, rows)
    rejections = list(_add_all(batch, (row for key, row in rows.items() if key not in known)))
    # A batch lost to a power cut is still staged. New cases may reach a webhook before that.
    with step(source, flush=source.kind == Import.Kind.CASES or len(rows) < batch.size):
        # Another import of the same rows may have got there since. The next batch leaves them out.
        if imported_cases(source, rows) != known:
            return
        batch.commit()
        Rejection.objects.bulk_create(rejections)
        StagedRow.objects.filter(pk__in=[row.pk for row in rows.values()]).delete()
        source.new -= len(known) + len(rejections)
        source.repeated += len(known)
        source.rejected += len(rejections)
        source.added += len(rows) - len(known) - len(rejections)
        if len(rows) < batch.size:
            close_import(source, Import.Status.DONE)


def _add_all(batch: History | NewCases, rows: Iterable[StagedRow]) -> Iterator[Rejection]:
    """Yield the rows that the question, as it is now, refuses."""
    for row in rows:
        try:
            batch.add(row.key, row.values)
        except Refused as error:
            yield Rejection(source_id=row.source_id, line=row.line, reason=str(error))
