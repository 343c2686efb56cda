"""Open a file of any supported format. Its content decides the format, not its name."""

import gzip
import io
import zlib
from collections.abc import Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import IO

import chardet

from . import delimited, jsonl, workbook
from .base import BadRow, Columns, Row, TableError, check_expansion

SAMPLE_BYTES = 2**20
GZIP, ZIP, OLD_EXCEL = b"\x1f\x8b", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
FORMATS = "Save it as CSV, TSV, JSON Lines or xlsx."


def read_rows(
    path: str | PathLike[str],
    *,
    required: Sequence[str],
    optional: Sequence[str] = (),
    encoding: str | None = None,
) -> Iterator[Row | BadRow]:
    """Yield each row of a CSV, TSV or JSON Lines file (gzipped or not) or an xlsx workbook.

    A row that lacks a required cell or cannot be read is a `BadRow`; empty rows are skipped.
    `TableError` can come after some rows, when damage makes the rest of the file unreliable.
    """
    columns = Columns(required, optional)
    try:
        with Path(path).open("rb") as file:
            magic = file.peek(4)[:4]
            if magic == ZIP:
                yield from workbook.read(file, columns)
            elif magic == OLD_EXCEL:
                raise TableError(f"The file is an .xls workbook or has a password. {FORMATS}")
            else:
                yield from _read_text(
                    _unzip(file) if magic[:2] == GZIP else file, columns, encoding
                )
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise TableError("The gzip file is damaged or cut short.") from error
    except OSError as error:
        raise TableError(f"The file cannot be read: {error.strerror or error}.") from error


def _unzip(file: IO[bytes]) -> gzip.GzipFile:
    """Unpack once without keeping anything, so that a bomb or damage shows before any row."""
    packed = file.seek(0, io.SEEK_END)
    file.seek(0)
    unzipped = gzip.GzipFile(fileobj=file)
    while unzipped.read(SAMPLE_BYTES):
        check_expansion(packed=packed, unpacked=unzipped.tell())
    unzipped.seek(0)
    return unzipped


def _read_text(
    file: io.BufferedReader | gzip.GzipFile, columns: Columns, encoding: str | None
) -> Iterator[Row | BadRow]:
    encoding = encoding or _encoding(file.read(SAMPLE_BYTES))
    file.seek(0)
    try:
        text = io.TextIOWrapper(file, encoding)
    except LookupError as error:
        raise TableError(f"There is no text encoding named {encoding!r}.") from error
    try:
        with text:
            start = text.read(4096)
            text.seek(0)
            if start.startswith("\ufeff"):
                text.read(1)
            is_json = jsonl.START.match(start.removeprefix("\ufeff"))
            yield from (jsonl if is_json else delimited).read(text, columns)
    except UnicodeError as error:
        raise TableError(f"Part of the file is not {encoding} text. Save it as UTF-8.") from error


def _encoding(sample: bytes) -> str:
    if not sample:
        raise TableError("The file is empty.")
    encoding = chardet.detect(sample)["encoding"]
    if encoding is None:
        raise TableError(f"The file is not text. {FORMATS}")
    return "utf-8" if encoding == "ascii" else encoding
