"""CSV and TSV. The delimiter is the one under which the header names the wanted columns."""

import csv
from collections.abc import Iterator
from itertools import chain, islice
from typing import TextIO

from .base import (
    HEADER_SEARCH_ROWS,
    MAX_ROW_LENGTH,
    ROW_TOO_LONG,
    BadRow,
    Columns,
    Row,
    TableError,
)
from .grid import Record, find_header, no_header, rows_under

DELIMITERS = ",;\t|"
# A file of one column has no delimiter, so its commas are text. This one is never typed.
NO_DELIMITER = "\x1f"

csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_LENGTH))


def read(text: TextIO, columns: Columns) -> Iterator[Row | BadRow]:
    lines = iter(lambda: text.readline(MAX_ROW_LENGTH + 1), "")
    top = list(islice(lines, HEADER_SEARCH_ROWS))
    header, delimiter = _find_layout(top, columns)
    body = chain(top[header[0] :], lines)
    records = _records(body, delimiter, after=header[0])
    yield from rows_under(header, _check_width(records, len(header[1])), columns)


def _find_layout(top: list[str], columns: Columns) -> tuple[Record, str]:
    readings = {delimiter: _skim(top, delimiter) for delimiter in DELIMITERS}
    layouts = [
        (header, delimiter)
        for delimiter, records in readings.items()
        if (header := find_header(records, columns))
    ]
    if not layouts:
        raise no_header(sorted(chain.from_iterable(readings.values())), columns)
    header, delimiter = max(layouts, key=lambda layout: len(layout[0][1]))
    return header, delimiter if len(header[1]) > 1 else NO_DELIMITER


def _skim(top: list[str], delimiter: str) -> list[Record]:
    """Parse leniently, as the delimiter may be wrong. Records are numbered by their last line."""
    limit = MAX_ROW_LENGTH // HEADER_SEARCH_ROWS
    reader = csv.reader((line[:limit] for line in top), delimiter=delimiter, skipinitialspace=True)
    return [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]


def _records(lines: Iterator[str], delimiter: str, *, after: int) -> Iterator[Record | BadRow]:
    start, length, last = after + 1, 0, ""

    def measured() -> Iterator[str]:
        nonlocal length, last
        for last in lines:
            length += len(last)
            if length > MAX_ROW_LENGTH:
                raise TableError(f"Line {start}: {ROW_TOO_LONG} Is a quote left open?")
            yield last

    reader = csv.reader(measured(), delimiter=delimiter, skipinitialspace=True, strict=True)
    while True:
        start, length = after + reader.line_num + 1, 0
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            if after + reader.line_num > start:
                raise TableError(
                    f"Line {start}: A quote opens and is not properly closed."
                ) from error
            if delimiter not in ("\t", NO_DELIMITER):
                yield BadRow(start, 'A quote is out of place. Inside quotes, write it as "".')
                continue
            # Many programs write TSV and plain lists with no quoting: there a quote is text.
            cells = last.split(delimiter)
        if delimiter == "\t" and any("\t" in cell and "\n" in cell for cell in cells):
            end = after + reader.line_num
            yield BadRow(start, f"A quote seems to join all rows from here to line {end}.")
        else:
            yield start, [cell.strip() for cell in cells]


def _check_width(records: Iterator[Record | BadRow], width: int) -> Iterator[Record | BadRow]:
    """Reject rows with too many cells: an unquoted delimiter has shifted their columns."""
    usual = None
    for record in records:
        if not isinstance(record, BadRow) and any(cells := record[1]):
            # Some programs end every row but the header with a delimiter.
            usual = usual or max(width, len(cells))
            if len(cells) > usual or any(cells[width:]):
                reason = f"The row has {len(cells)} cells and the header {width}."
                yield BadRow(record[0], f"{reason} Put text that holds the delimiter in quotes.")
                continue
        yield record
