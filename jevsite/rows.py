"""Reading and writing single tables on the path that every case takes.

Building a query costs the ORM ten times what running it costs the database, and a case needs a
dozen. These build each table's statements once. They send no signals; elsewhere, use the ORM.
"""

from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from functools import cache
from typing import Any, TypeVar
from uuid import UUID

from django.db import DEFAULT_DB_ALIAS, connections, models
from pydantic_core import to_json

Row = TypeVar("Row", bound=models.Model)

_PLAIN = {str, int, float, bool, type(None)}


def select(table: type[Row], clause: str, *params: object, lock: bool = False) -> list[Row]:
    """Return the rows for what follows WHERE. With `lock`, as `select_for_update(no_key=True)`."""
    connection = connections[DEFAULT_DB_ALIAS]
    sql, names, converters = _selection(table)
    locking = " FOR NO KEY UPDATE" if lock and connection.vendor == "postgresql" else ""
    rows = []
    for values in map(list, execute(f"{sql} WHERE {clause}{locking}", *params)):
        for index, column, convert in converters:
            values[index] = convert(values[index], column, connection)
        rows.append(table.from_db(DEFAULT_DB_ALIAS, names, values))
    return rows


def insert(rows: Iterable[models.Model]) -> None:
    """Insert rows in order and give them their ids. One may point to an earlier one."""
    connection = connections[DEFAULT_DB_ALIAS]
    with connection.cursor() as cursor:
        for row in rows:
            sql, fields, links = _insertion(type(row))
            for link in links:
                if parent := link.get_cached_value(row, None):
                    vars(row)[link.attname] = parent.pk
            cursor.execute(sql, _prepared(row, fields, connection))
            [(vars(row)[row._meta.pk.attname],)] = cursor.fetchall()
            row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS


def update(row: models.Model, *names: str) -> None:
    """Save the named fields."""
    meta = row._meta
    fields: list[Any] = [meta.get_field(name) for name in names]
    assignments = ", ".join(f'"{field.column}" = %s' for field in fields)
    values = _prepared(row, fields, connections[DEFAULT_DB_ALIAS])
    execute(
        f"UPDATE {meta.db_table} SET {assignments} WHERE {meta.pk.column} = %s", *values, row.pk
    )


def execute(sql: str, *params: object) -> list[tuple[Any, ...]]:
    connection = connections[DEFAULT_DB_ALIAS]
    with connection.cursor() as cursor:
        cursor.execute(sql, [_adapted(param, connection) for param in params])
        return cursor.fetchall() if cursor.description else []


def _adapted(value: object, connection: Any) -> Any:
    if isinstance(value, datetime):
        return connection.ops.adapt_datetimefield_value(value)
    return value.hex if isinstance(value, UUID) else value


def _prepared(row: models.Model, fields: Sequence[Any], connection: Any) -> list[Any]:
    values = vars(row)
    return [_stored(values[field.attname], field, connection) for field in fields]


def _stored(value: Any, field: Any, connection: Any) -> Any:
    if value is not None and isinstance(field, models.JSONField):
        return to_json(value).decode()
    if type(value) in _PLAIN:
        return value
    if isinstance(value, datetime | UUID):
        return _adapted(value, connection)
    return field.get_db_prep_save(value, connection)


@cache
def _selection(table: type[models.Model]) -> tuple[str, list[str], list[tuple[int, Any, Callable]]]:
    connection, meta = connections[DEFAULT_DB_ALIAS], table._meta
    columns: list[Any] = [field.get_col(meta.db_table) for field in meta.concrete_fields]
    converters = [
        (index, column, convert)
        for index, column in enumerate(columns)
        for convert in connection.ops.get_db_converters(column)
        + column.get_db_converters(connection)
    ]
    sql = f"SELECT {_columns(meta.concrete_fields)} FROM {meta.db_table}"
    return sql, [field.attname for field in meta.concrete_fields], converters


@cache
def _insertion(table: type[models.Model]) -> tuple[str, list[Any], list[Any]]:
    meta = table._meta
    fields = [field for field in meta.concrete_fields if field is not meta.auto_field]
    slots = ", ".join(["%s"] * len(fields))
    sql = f"INSERT INTO {meta.db_table} ({_columns(fields)}) VALUES ({slots})"
    return (
        f"{sql} RETURNING {meta.pk.column}",
        fields,
        [field for field in fields if field.is_relation],
    )


def _columns(fields: Iterable[Any]) -> str:
    return ", ".join(f'"{field.column}"' for field in fields)
