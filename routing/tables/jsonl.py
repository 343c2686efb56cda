"""JSON Lines: one object on each line. Comments and code fences are skipped."""

import json
import re
from collections.abc import Iterator
from itertools import chain, count, islice
from typing import Any, TextIO

from .base import (
    HEADER_SEARCH_ROWS,
    MAX_NESTING,
    MAX_ROW_LENGTH,
    ROW_TOO_LONG,
    BadRow,
    Cell,
    Columns,
    Row,
    TableError,
)

COMMENT = ("#", "//", "```")
START = re.compile(r"(?:\s*+(?:#|//|```).*+)*+\s*(?P<array>\[\s*)?\{")
NOT_LINES = "The file is not JSON Lines, with one whole object on each line."

Record = tuple[int, dict[str, Any]]


def recognises(opening: str) -> bool:
    """Say whether a file that opens like this is JSON Lines. Raises for a JSON array."""
    if (start := START.match(opening)) and start["array"]:
        raise TableError(f"{NOT_LINES} It holds an array, which jq -c '.[]' converts.")
    return bool(start)


def read(text: TextIO, columns: Columns) -> Iterator[Row | BadRow]:
    records = _records(text)
    top = list(islice(records, HEADER_SEARCH_ROWS))
    objects = [record[1] for record in top if not isinstance(record, BadRow)]
    if not objects:
        raise TableError(NOT_LINES, found=str(top[0]))
    keys = list(dict.fromkeys(chain.from_iterable(objects)))
    if columns.missing_from(keys):
        raise columns.not_found(keys)
    for record in chain(top, records):
        yield record if isinstance(record, BadRow) else _row(*record, columns)


def _records(text: TextIO) -> Iterator[Record | BadRow]:
    for number in count(1):
        line = text.readline(MAX_ROW_LENGTH + 1)
        if not line:
            return
        if len(line) > MAX_ROW_LENGTH:
            while line and not line.endswith("\n"):
                line = text.readline(MAX_ROW_LENGTH)
            yield BadRow(number, ROW_TOO_LONG)
        elif (line := line.removeprefix("\ufeff").strip()) and not line.startswith(COMMENT):
            yield _parse(number, line)


def _parse(number: int, line: str) -> Record | BadRow:
    try:
        value = _decode(line)
    except json.JSONDecodeError as error:
        return BadRow(number, f"Not valid JSON at character {error.colno}: {error.msg}.")
    except RecursionError:
        return BadRow(number, f"The row is nested more than {MAX_NESTING} deep.")
    except KeyError:
        return BadRow(number, "An object has the same key twice.")
    except ValueError:
        return BadRow(number, "A number has too many digits.")
    return (number, value) if isinstance(value, dict) else BadRow(number, "Not a JSON object.")


def _row(number: int, record: dict[str, Any], columns: Columns) -> Row | BadRow:
    values = list(record.values())
    cells = {}
    for name, positions in columns.locate(record).items():
        if len(positions) > 1:
            return BadRow(number, f"The row has {len(positions)} keys that spell {name!r}.")
        cells[name] = _cell(values[positions[0]])
    return columns.row(number, cells)


def _cell(value: Any) -> Cell:
    if isinstance(value, str | dict | list):
        return value
    text = json.dumps(value)
    # Python writes a data frame's missing values as NaN.
    return "" if text in ("null", "NaN") else text


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(unique := dict(pairs)) < len(pairs):
        raise KeyError
    return unique


_decode = json.JSONDecoder(object_pairs_hook=_object).decode
