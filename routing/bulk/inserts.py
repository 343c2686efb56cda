"""Inserting many rows quickly."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections, models


def insert_rows(
    model: type[models.Model], rows: Sequence[Mapping[str, Any]], **shared: Any
) -> None:
    """Insert rows that all have the same keys. Other fields take `shared`, or one default.

    An import holds SQLite's write lock while it inserts. `bulk_create` and `jevsite.rows.insert`
    need an instance for each row and prepare all of its fields, which takes several times as long
    as preparing only the values that differ. In exchange, this returns no ids.
    """
    if not rows:
        return
    connection = connections[DEFAULT_DB_ALIAS]
    fields = [field for field in model._meta.concrete_fields if field != model._meta.auto_field]
    varying = [field for field in fields if field.attname in rows[0]]
    fixed = [field for field in fields if field not in varying]
    same = [f.get_db_prep_save(shared.get(f.attname, f.get_default()), connection) for f in fixed]
    quote = connection.ops.quote_name
    columns = ", ".join(quote(str(field.column)) for field in varying + fixed)
    marks = ", ".join(["%s"] * len(fields))
    with connection.cursor() as cursor:
        cursor.executemany(
            f"INSERT INTO {quote(model._meta.db_table)} ({columns}) VALUES ({marks})",
            [[f.get_db_prep_save(r[f.attname], connection) for f in varying] + same for r in rows],
        )
