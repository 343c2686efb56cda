"""Open a file of any supported format. Its content decides the format, not its name."""

import codecs
import gzip
import io
import json
import zlib
from collections.abc import Iterator, Sequence
from os import PathLike
from pathlib import Path

from . import delimited, jsonl
from .base import BadRow, Columns, Row, TableError, check_expansion, quote

CHUNK_BYTES = 2**20
OPENING_CHARACTERS = 2**16
GZIP = b"\x1f\x8b"
ZIP = b"PK\x03\x04"
OLD_EXCEL = b"\xd0\xcf\x11\xe0"

Stream = io.BufferedReader | gzip.GzipFile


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
    UTF-8, UTF-16 and UTF-32 are recognised. Any other `encoding` has to be named, because
    nothing in a file tells one code page from another.
    """
    columns = Columns(required, optional)
    try:
        with Path(path).open("rb") as file:
            magic = file.peek(4)[:4]
            if magic == OLD_EXCEL:
                raise TableError("The workbook is .xls or has a password. Save it as xlsx or CSV.")
            if magic == ZIP:
                # Imported here, as openpyxl would weigh on every process of every site.
                from . import workbook

                yield from workbook.read(file, columns)
            else:
                stream: Stream = gzip.GzipFile(fileobj=file) if magic[:2] == GZIP else file
                yield from _read_text(stream, columns, encoding, size=Path(path).stat().st_size)
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise TableError("The gzip file is damaged or cut short.") from error
    except OSError as error:
        raise TableError(f"The file cannot be read: {error.strerror or error}.") from error


def _read_text(
    stream: Stream, columns: Columns, named: str | None, *, size: int
) -> Iterator[Row | BadRow]:
    # The standard library's test for byte-order marks and UTF-16 suits any text, not only JSON.
    encoding: str = json.detect_encoding(stream.peek(4)[:4])
    if named and encoding == "utf-8":
        encoding = named
    try:
        text = io.TextIOWrapper(stream, encoding)
    except (LookupError, ValueError) as error:
        raise TableError(f"There is no text encoding named {encoding!r}.") from error
    with text:
        _check(stream, encoding, size=size)
        text.seek(0)
        is_json = jsonl.recognises(text.read(OPENING_CHARACTERS))
        text.seek(0)
        yield from (jsonl if is_json else delimited).read(text, columns)


def _check(stream: Stream, encoding: str, *, size: int) -> None:
    """Go through once, keeping nothing, so that a bomb or a wrong encoding shows before any row."""
    decode = codecs.getincrementaldecoder(encoding)().decode
    line, chunk = 1, b""
    try:
        while chunk := stream.read(CHUNK_BYTES):
            check_expansion(packed=size, unpacked=stream.tell())
            line += decode(chunk).count("\n")
        decode(b"", True)
    except UnicodeError as error:
        at = getattr(error, "start", 0)
        line += chunk[:at].count(b"\n")
        raise _wrong_encoding(encoding, line, near=chunk[max(at - 20, 0) : at + 20]) from error


def _wrong_encoding(encoding: str, line: int, *, near: bytes) -> TableError:
    """Show the commonest code page's reading, which a person can judge and a program cannot."""
    reading = near.decode("windows-1252", "replace")
    return TableError(
        f'Line {line} is not {encoding.removesuffix("-sig").upper()} text. Excel\'s plain "CSV" '
        'uses a code page that the file does not name. Save it as "CSV UTF-8" or xlsx, or name '
        "its encoding, such as windows-1252.",
        found=f"That one would read {quote(reading)}." if encoding == "utf-8" else "",
    )
