"""Transactions and connections, the same on SQLite and PostgreSQL."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.core.management import call_command
from django.db import connection, transaction
from filelock import FileLock

from jevsite.rows import execute

# SQLite has one writer and makes the others poll with ever longer sleeps. Threads that queue
# here instead are woken at once.
_sqlite_writer = threading.RLock()


@contextmanager
def writing(*, flush: bool = True) -> Iterator[None]:
    """Open a transaction that writes; every service uses this in place of `atomic`.

    With `flush=False` the commit does not wait for the disk: it survives a crash of the process,
    but perhaps not a power cut or a crash of PostgreSQL. An outer transaction's choice stands.
    """
    if connection.in_atomic_block:
        with transaction.atomic():
            yield
    elif connection.vendor == "sqlite":
        flush = flush and not settings.THROWAWAY
        with _sqlite_writer, _sqlite_flushing(flush), transaction.atomic():
            yield
    else:
        with transaction.atomic():
            if not flush:
                execute("SET LOCAL synchronous_commit TO OFF")
            yield


@contextmanager
def _sqlite_flushing(flush: bool) -> Iterator[None]:
    if flush:
        yield
        return
    execute("PRAGMA synchronous=NORMAL")
    try:
        yield
    finally:
        execute("PRAGMA synchronous=FULL")


def release_connection() -> None:
    """Hand this thread's connection back to the pool, before a wait or after a job.

    A SQLite connection is only an open file, which a thread keeps.
    """
    if not connection.in_atomic_block:
        connection.close_if_unusable_or_obsolete()


def migrate() -> None:
    """Bring the store up to date, one process at a time, on whichever host."""
    on_disk = connection.vendor == "sqlite"
    with FileLock(settings.DATA_DIR / "migrate.lock") if on_disk else _advisory_lock("migrate"):
        call_command("migrate", verbosity=0, interactive=False, skip_checks=True)


@contextmanager
def _advisory_lock(name: str) -> Iterator[None]:
    execute(f"SELECT pg_advisory_lock(hashtext('jevsite.{name}'))")
    try:
        yield
    finally:
        execute(f"SELECT pg_advisory_unlock(hashtext('jevsite.{name}'))")


def checkpoint() -> None:
    """Fold SQLite's log into its file now, so that no caller's commit has to wait for that."""
    if connection.vendor == "sqlite":
        execute("PRAGMA wal_checkpoint(PASSIVE)")


def enlarge_cache() -> None:
    """Let this thread's SQLite connection keep 48 MB of pages, for work that writes all over."""
    if connection.vendor == "sqlite":
        execute("PRAGMA cache_size=-48000")
