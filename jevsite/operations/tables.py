"""Reading and replacing whole tables, on SQLite and on PostgreSQL."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from django.core.management.color import no_style
from django.db import connection, models, transaction

# A row may be a student of many megabytes, so a fetch starts small and grows while rows are short.
FETCH_BYTES = 4 * 2**20
MOST_FETCHED = 500


@dataclass(frozen=True)
class Table:
    model: type[models.Model]

    @property
    def name(self) -> str:
        return self.model._meta.db_table

    @property
    def columns(self) -> list[str]:
        return [str(field.column) for field in self.model._meta.concrete_fields]

    @property
    def binary_positions(self) -> list[int]:
        fields = enumerate(self.model._meta.concrete_fields)
        return [position for position, field in fields if isinstance(field, models.BinaryField)]

    def read(self) -> Iterator[Sequence[tuple[Any, ...]]]:
        with connection.chunked_cursor() as cursor:
            cursor.execute(f"SELECT {self._column_list} FROM {self.name}")
            size = 1
            while rows := cursor.fetchmany(size):
                yield rows
                longest = max(len(x) if isinstance(x, str | bytes) else 1 for x in rows[-1]) or 1
                size = min(2 * size, FETCH_BYTES // longest + 1, MOST_FETCHED)

    def write(self, rows: Iterable[Sequence[Any]]) -> None:
        """Insert through the driver itself: Django's cursor would keep every row in memory."""
        target = f"{self.name} ({self._column_list})"
        with connection.cursor() as cursor, connection.wrap_database_errors:
            if connection.vendor == "sqlite":
                marks = ", ".join("?" * len(self.columns))
                connection.connection.executemany(f"INSERT INTO {target} VALUES ({marks})", rows)
                return
            with cursor.copy(f"COPY {target} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
            cursor.execute(f"ANALYZE {self.name}")

    def last_id(self) -> int:
        """Return the highest id ever given, which may be that of a deleted row."""
        if not self.model._meta.auto_field:
            return 0
        if connection.vendor == "sqlite":
            return _run("SELECT max(seq) FROM sqlite_sequence WHERE name = %s", self.name) or 0
        return _run(f"SELECT pg_sequence_last_value({self._sequence})") or 0

    def skip_ids(self, last_id: int) -> None:
        """Give no id up to this one again: loops and cursors mark their places with ids."""
        if last_id <= self.last_id():
            return
        if connection.vendor == "sqlite":
            _run("DELETE FROM sqlite_sequence WHERE name = %s", self.name)
            _run("INSERT INTO sqlite_sequence VALUES (%s, %s)", self.name, last_id)
        else:
            _run(f"SELECT setval({self._sequence}, %s)", last_id)

    @property
    def _column_list(self) -> str:
        return ", ".join(map(connection.ops.quote_name, self.columns))

    @property
    def _sequence(self) -> str:
        return f"pg_get_serial_sequence('{self.name}', '{self.model._meta.pk.column}')"


@contextmanager
def snapshot() -> Iterator[None]:
    """Read the whole store as of one moment, while others go on writing."""
    if connection.vendor == "postgresql":
        with transaction.atomic():
            _run("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
            yield
        return
    # Here `atomic` would take the write lock.
    _run("BEGIN DEFERRED")
    try:
        yield
    finally:
        _run("ROLLBACK")


def lock_tables(tables: Sequence[Table]) -> None:
    """Keep others out until the transaction ends. On SQLite it already holds the write lock."""
    if connection.vendor == "postgresql":
        _run(f"LOCK TABLE {', '.join(table.name for table in tables)}")


def empty_tables(tables: Sequence[Table]) -> None:
    for statement in connection.ops.sql_flush(no_style(), [table.name for table in tables]):
        _run(statement)


def _run(statement: str, *values: Any) -> Any:
    """Return the first value of the result, if there is one."""
    with connection.cursor() as cursor:
        cursor.execute(statement, values)
        return cursor.fetchone()[0] if cursor.description else None
