"""Turn rows into lines of text, for a file or a streaming response."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from decimal import Decimal
from itertools import chain
from typing import Any

_runs = re.compile(r"[\t\r\n]|\s*[-=+@＝＋－＠]").match


def csv_lines(columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> Iterator[str]:
    """Yield a header and a line for each row, to be saved as UTF-8 with `newline=""`.

    Text that a spreadsheet would run as a formula gets a leading apostrophe. Every cell is
    quoted, and the byte-order mark tells Excel the encoding.
    """
    buffer = io.StringIO()
    buffer.write("\ufeff")
    writer = csv.writer(buffer, quoting=csv.QUOTE_ALL)
    for values in chain([columns], ([row.get(name) for name in columns] for row in rows)):
        writer.writerow(map(_csv_cell, values))
        yield buffer.getvalue()
        buffer.seek(0)
        buffer.truncate()


def json_lines(rows: Iterable[Mapping[str, Any]]) -> Iterator[str]:
    """Yield a line for each row, to be saved as UTF-8."""
    for row in rows:
        yield _encode(dict(row)) + "\n"


def _csv_cell(value: Any) -> str:
    if value is None:
        return ""
    if not isinstance(value, str):
        if isinstance(value, (bool, dict, list)):
            return _encode(value)
        if isinstance(value, (int, float, Decimal)):
            return str(value)
        value = _text(value)
    return f"'{value}" if _runs(value) else value


def _text(value: Any) -> str:
    return value.isoformat() if isinstance(value, date) else str(value)


_encode = json.JSONEncoder(ensure_ascii=False, default=_text).encode
