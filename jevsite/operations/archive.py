"""Backups: one zip file that either database can write, and either can load.

Each table is a member with one JSON array a row. Rows are streamed, as the database stores them
and with no model in between, so memory does not grow with the store.
"""

import json
import os
import zlib
from base64 import b64decode, b64encode
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from tempfile import NamedTemporaryFile
from time import monotonic, sleep
from typing import Any
from uuid import UUID
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from django.apps import apps
from django.contrib.sessions.models import Session
from django.db import DataError, IntegrityError, connection
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone
from pydantic import BaseModel

from jevsite.accounts.models import ApiKey, SharedSecret, User
from jevsite.db import writing
from jevsite.errors import Conflict, Refused
from jevsite.operations.tables import Table, empty_tables, lock_tables, snapshot
from routing.changes import Author, log_change
from routing.models import Change, Loop, Question, Teacher

MANIFEST = "manifest.json"
DAMAGE = (BadZipFile, zlib.error, EOFError, KeyError, ValueError, DataError, IntegrityError)
TRAINER_WAIT = timedelta(minutes=2)


class Contents(BaseModel):
    columns: list[str]
    rows: int
    last_id: int


class Manifest(BaseModel):
    created_at: datetime
    migrations: list[str]
    tables: dict[str, Contents]

    @property
    def cases(self) -> int:
        return self.tables["routing_case"].rows


def write_backup(*, path: Path) -> Manifest:
    """Write the store as it is at one moment, holding nobody up. A failure leaves no file."""
    if not _holds_data():
        raise Refused("This store is empty. Check JEVSITE_DATA_DIR or DATABASE_URL.")
    if path.exists():
        raise Conflict(f"{path} exists. Pick another name.")
    try:
        with NamedTemporaryFile(dir=path.parent, prefix=f".{path.name}.", delete=False) as draft:
            try:
                with ZipFile(draft, "w", ZIP_DEFLATED, compresslevel=1) as archive:
                    manifest = _write(archive)
                draft.flush()
                os.fsync(draft.fileno())
                Path(draft.name).rename(path)
            finally:
                Path(draft.name).unlink(missing_ok=True)
    except OSError as error:
        raise Refused(f"Cannot write {path}: {error.strerror}.") from None
    return manifest


def restore_backup(*, path: Path, force: bool, by: Author) -> Manifest:
    """Replace the store's contents in one transaction: a server sees the old or the new."""
    try:
        with ZipFile(path) as archive:
            manifest = Manifest.model_validate_json(archive.read(MANIFEST))
            _check_version(manifest)
            _load_between_trainings(archive, manifest, force=force, by=by)
    except OSError as error:
        raise Refused(f"Cannot read {path}: {error.strerror}.") from None
    except DAMAGE:
        raise Refused(f"{path} is damaged, or is no jevsite backup. Nothing was changed.") from None
    return manifest


def _write(archive: ZipFile) -> Manifest:
    encode = json.JSONEncoder(separators=(",", ":"), default=_portable).encode
    with snapshot():
        manifest = Manifest(created_at=timezone.now(), migrations=_migrations(), tables={})
        for table in _tables():
            count = 0
            with archive.open(f"{table.name}.jsonl", "w", force_zip64=True) as member:
                for rows in table.read():
                    member.write("".join(f"{encode(row)}\n" for row in rows).encode())
                    count += len(rows)
            contents = Contents(columns=table.columns, rows=count, last_id=table.last_id())
            manifest.tables[table.name] = contents
    archive.writestr(MANIFEST, manifest.model_dump_json(indent=2))
    return manifest


def _portable(value: Any) -> str:
    """Write a value as SQLite stores it, which PostgreSQL can also read."""
    match value:
        case datetime():
            return str(value.astimezone(UTC).replace(tzinfo=None) if value.tzinfo else value)
        case date():
            return str(value)
        case UUID():
            return value.hex
    return b64encode(value).decode()


def _load_between_trainings(
    archive: ZipFile, manifest: Manifest, *, force: bool, by: Author
) -> None:
    """A trainer at work would store what it learned from the old contents among the new."""
    deadline = monotonic() + TRAINER_WAIT.total_seconds()
    while monotonic() < deadline:
        with writing():
            lock_tables(_tables())
            if _holds_data() and not force:
                raise Conflict("This store holds data. Pass --force to replace all of it.")
            if not Loop.objects.filter(leased_until__gt=timezone.now()).exists():
                _load(archive, manifest, by)
                return
        sleep(0.2)
    raise Conflict("A student is being trained. Try again, or stop the server and workers first.")


def _load(archive: ZipFile, manifest: Manifest, by: Author) -> None:
    empty_tables([*_tables(), Table(Session)])
    for table in _tables():
        table.write(_rows(archive, table, expected=manifest.tables[table.name].rows))
        table.skip_ids(manifest.tables[table.name].last_id)
    Loop.objects.exclude(leased_until=None).update(leased_until=None, due_at=timezone.now())
    summary = f"Restored the backup of {manifest.created_at:%Y-%m-%d %H:%M} UTC."
    log_change(Change.Kind.DATA, summary, by=by)


def _rows(archive: ZipFile, table: Table, *, expected: int) -> Iterator[list[Any]]:
    binary, width = table.binary_positions, len(table.columns)
    with archive.open(f"{table.name}.jsonl") as member:
        for _, line in zip(range(expected), member, strict=True):
            row = json.loads(line)
            if not (isinstance(row, list) and len(row) == width):
                raise ValueError(f"A row does not fit {table.name}.")
            for position in binary:
                if row[position] is not None:
                    row[position] = b64decode(row[position])
            yield row


def _check_version(manifest: Manifest) -> None:
    theirs = {name: contents.columns for name, contents in manifest.tables.items()}
    ours = {table.name: table.columns for table in _tables()}
    if (manifest.migrations, theirs) != (_migrations(), ours):
        raise Refused(
            "Another version of jevsite made this backup. Restore it with that one, then upgrade."
        )


def _tables() -> list[Table]:
    """Return all tables but those that would let a backup's reader sign in."""
    models = apps.get_models(include_auto_created=True)
    return [Table(model) for model in models if model not in (Session, SharedSecret)]


def _migrations() -> list[str]:
    return sorted(map(".".join, MigrationRecorder(connection).applied_migrations()))


def _holds_data() -> bool:
    return any(model._default_manager.exists() for model in (User, ApiKey, Teacher, Question))
