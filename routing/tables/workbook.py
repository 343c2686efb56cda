"""Excel workbooks. The table is on the one visible sheet that has the wanted columns."""

import re
from collections.abc import Iterator
from contextlib import closing
from datetime import date, datetime, time
from itertools import islice
from typing import IO, Any
from zipfile import ZipFile

import openpyxl
from openpyxl.utils.escape import unescape

from .base import (
    HEADER_SEARCH_ROWS,
    MAX_ROW_LENGTH,
    ROW_TOO_LONG,
    BadRow,
    Columns,
    Row,
    TableError,
    check_expansion,
    quote,
)
from .grid import Record, find_header, no_header, rows_under

MAX_SHEET_ROWS = 2**20
MAX_SHEET_COLUMNS = 1000
# Everything but the sheets is held in memory, above all the workbook's list of distinct texts.
MAX_RESIDENT_BYTES = 128 * 2**20


def read(file: IO[bytes], columns: Columns) -> Iterator[Row | BadRow]:
    try:
        _check_size(file)
        with closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as book:
            sheet, header = _find_table(book, columns)
            yield from rows_under(header, _body(sheet, header, columns), columns)
    except TableError:
        raise
    # openpyxl has no error class of its own: damage surfaces as whatever its parsers raise.
    except Exception as error:
        raise TableError("The file is a zip archive but not a readable xlsx workbook.") from error


def _check_size(file: IO[bytes]) -> None:
    with ZipFile(file) as archive:
        parts = archive.infolist()
    check_expansion(packed=file.seek(0, 2), unpacked=sum(part.file_size for part in parts))
    resident = sum(part.file_size for part in parts if "/worksheets/" not in part.filename)
    if resident > MAX_RESIDENT_BYTES:
        raise TableError(
            f"The workbook holds more than {MAX_RESIDENT_BYTES >> 20} MiB of text. Save it as CSV."
        )


def _find_table(book: Any, columns: Columns) -> tuple[Any, Record]:
    tables, seen = [], []
    for sheet in book.worksheets:
        if sheet.sheet_state == "visible":
            # Some programs record a wrong size for the sheet, which would cut rows off.
            sheet.reset_dimensions()
            rows = islice(sheet.iter_rows(), HEADER_SEARCH_ROWS)
            top = [(number, [_text(cell) for cell in row]) for number, row in enumerate(rows, 1)]
            seen += top
            if header := find_header(top, columns):
                tables.append((sheet, header))
    if not tables:
        raise no_header(seen, columns)
    if len(tables) > 1:
        raise TableError(
            "More than one sheet has these columns. Keep one, or hide the others.",
            found=f"They are {', '.join(quote(sheet.title) for sheet, _ in tables)}.",
        )
    return tables[0]


def _body(sheet: Any, header: Record, columns: Columns) -> Iterator[Record | BadRow]:
    first, titles = header[0] + 1, header[1]
    wanted = [found[0] for found in columns.locate(titles).values()]
    if max(wanted) >= MAX_SHEET_COLUMNS:
        raise TableError(f"Only the first {MAX_SHEET_COLUMNS:,} columns of a sheet are read.")
    rows = sheet.iter_rows(min_row=first, max_col=max(wanted) + 1)
    for number, row in enumerate(rows, first):
        if number > MAX_SHEET_ROWS:
            raise TableError(f"The sheet has more than {MAX_SHEET_ROWS:,} rows.")
        cells = [_text(cell) for cell in row]
        if errors := [row[at] for at in wanted if row[at].data_type == "e"]:
            yield BadRow(number, f"Cell {errors[0].coordinate} shows a formula's error.")
        elif sum(map(len, cells)) > MAX_ROW_LENGTH:
            yield BadRow(number, ROW_TOO_LONG)
        else:
            yield number, cells


def _text(cell: Any) -> str:
    """Return what the cell shows, as far as that matters to a text, a label or an id."""
    match value := cell.value:
        case None:
            return ""
        case str():
            return unescape(value).replace("\r\n", "\n").strip()
        case bool():
            return str(value).lower()
        case int() if re.fullmatch("0+", cell.number_format):
            return str(value).zfill(len(cell.number_format))
        case datetime() if value.time() == time.min:
            return value.date().isoformat()
        case date() | time():
            return value.isoformat()
    return str(value)
