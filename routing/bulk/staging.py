"""Checking a whole file into staged rows, so that damage late in it imports nothing."""

import json
import random
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path
from tempfile import NamedTemporaryFile

from jevsite.errors import Refused
from routing.bulk.inserts import insert_rows
from routing.bulk.layout import FIELDS, Layout, Values
from routing.bulk.leases import step
from routing.bulk.models import Import, Part, Rejection, StagedRow
from routing.content import digest_of
from routing.deleting import delete_slowly
from routing.models import Case, Loop
from routing.routes import route_of
from routing.tables import BadRow, TableError

MOST_ROWS = 1_000_000
BATCH = 500
BATCH_CHARACTERS = 2**20
MOST_READINGS = 3


def layout_of(source: Import) -> Layout:
    return Layout(source, route_of(Loop.objects.get(pk=source.question_id)))


def stage_upload(source: Import) -> None:
    """Stage the file that was stored with a leased import, starting afresh."""
    with step(source):
        source.readings += 1
        source.new = source.repeated = source.rejected = 0
    delete_slowly(source.rows.all())
    delete_slowly(source.rejections.all())
    with NamedTemporaryFile() as file:
        for pk in list(source.parts.order_by("pk").values_list("pk", flat=True)):
            file.writelines(Part.objects.filter(pk=pk).values_list("data", flat=True))
        file.flush()
        if file.tell() != source.size or source.readings > MOST_READINGS:
            _fail(source, "Reading the file was interrupted. Import it again.")
        else:
            stage_file(source, Path(file.name))
    delete_slowly(source.parts.all(), batch=4)


def stage_file(source: Import, path: Path) -> None:
    """Leave a leased import ready, or failed with the reason."""
    seen: set[str] = set()
    try:
        rows = _rows(layout_of(source), path, seen)
        while batch := list(_batch(rows)):
            _store(source, batch)
        _check_whole(source, seen)
    except (Refused, TableError) as error:
        _fail(source, str(error))
        return
    with step(source):
        source.fields = [field for field in FIELDS if field in seen]
        source.status = Import.Status.READY


def imported_cases(source: Import, keys: Collection[str]) -> dict[str, int]:
    """Return the case ids of the keys that have one."""
    # The last condition repeats the index's own, which SQLite needs in order to use it.
    cases = Case.objects.filter(
        question_id=source.question_id, idempotency_key__in=keys, idempotency_key__gt=""
    )
    return dict(cases.values_list("idempotency_key", "pk"))


def _rows(layout: Layout, path: Path, seen: set[str]) -> Iterator[Values | Rejection]:
    source, copies = layout.source, Counter[str]()
    for count, row in enumerate(layout.read(path), 1):
        if count > MOST_ROWS:
            raise Refused(f"The file has more than {MOST_ROWS:,} rows. Split it.")
        if isinstance(row, BadRow):
            yield Rejection(source=source, line=row.line, reason=row.reason)
            continue
        line, values = row
        seen.update(values)
        # Traffic repeats itself, so identical rows of one file are told apart by their number.
        copies[digest := digest_of(values)] += 1
        yield {
            "line": line,
            # The sample is cut by order of arrival, which a file sorted by label would bias.
            "turn": random.getrandbits(62) if source.random_draw else line,
            "key": f"import:{digest}:{copies[digest]}",
            "values_json": json.dumps(values, ensure_ascii=False),
        }


def _batch(rows: Iterator[Values | Rejection]) -> Iterator[Values | Rejection]:
    characters = 0
    for row in islice(rows, BATCH):
        yield row
        characters += len(row["values_json"]) if isinstance(row, dict) else 0
        if characters > BATCH_CHARACTERS:
            return


def _store(source: Import, batch: list[Values | Rejection]) -> None:
    rows = {row["key"]: row for row in batch if isinstance(row, dict)}
    rejections = [row for row in batch if isinstance(row, Rejection)]
    # Rows move from staged to cases, so looking in that order misses none.
    known = _waiting_keys(source, rows) | imported_cases(source, rows).keys()
    new = [row for key, row in rows.items() if key not in known]
    # The step that ends the reading flushes all of this.
    with step(source, flush=False):
        insert_rows(StagedRow, new, source_id=source.pk)
        Rejection.objects.bulk_create(rejections)
        source.new += len(new)
        source.repeated += len(known)
        source.rejected += len(rejections)


def _waiting_keys(source: Import, keys: Collection[str]) -> set[str]:
    """Return the keys that another import of the question is about to add."""
    running = Import.objects.filter(question_id=source.question_id, status=Import.Status.RUNNING)
    if not (others := set(running.values_list("pk", flat=True))):
        return set()
    # Filtered here: given both conditions, SQLite would walk the whole of the other import.
    found = StagedRow.objects.filter(key__in=keys).values_list("key", "source_id")
    return {key for key, other in found if other in others}


def _check_whole(source: Import, seen: set[str]) -> None:
    if not seen:
        first = source.rejections.first()
        raise Refused(f"No row can be imported. {first}" if first else "The file has no rows.")
    for field, column in source.columns.items():
        if field not in seen:
            raise Refused(f"The file has no column named {column!r}, or no usable value in it.")


def _fail(source: Import, reason: str) -> None:
    with step(source):
        source.status, source.error = Import.Status.FAILED, reason
