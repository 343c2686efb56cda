"""What CSV and workbooks share: a header somewhere near the top, and cells by position."""

from collections.abc import Iterable, Iterator, Sequence

from .base import BadRow, Columns, Row, TableError, fold

Record = tuple[int, list[str]]


def find_header(records: Sequence[Record], columns: Columns) -> Record | None:
    """Return the first record that names the most wanted columns and all the required ones."""
    best, most, widest_above = None, 0, 0
    for record in records:
        cells = record[1]
        found = len(columns.locate(cells))
        # One matching cell, under a row that is as wide and no mere title, is data.
        plausible = found > 1 or widest_above < max(2, filled(cells))
        if found > most and plausible and not columns.missing_from(cells):
            best, most = record, found
        widest_above = max(widest_above, filled(cells))
    return best


def no_header(records: Sequence[Record], columns: Columns) -> TableError:
    """Explain the failure by the record that comes closest to being the header."""
    rows = [cells for _, cells in records if any(cells) and columns.missing_from(cells)]
    if not rows:
        return TableError("The file is empty.")
    return columns.not_found(max(rows, key=lambda row: (len(columns.locate(row)), filled(row))))


def rows_under(
    header: Record, records: Iterable[Record | BadRow], columns: Columns
) -> Iterator[Row | BadRow]:
    positions = {}
    for name, found in columns.locate(header[1]).items():
        if len(found) > 1:
            raise TableError(f"Line {header[0]} has {len(found)} columns named {name!r}.")
        positions[name] = found[0]
    titles = [fold(title) for title in header[1]]
    for record in records:
        if isinstance(record, BadRow):
            yield record
            continue
        line, cells = record
        # Files joined end to end repeat their header.
        repeated = len(cells) > 1 and all(map(_is_title, cells, titles))
        if any(cells) and not repeated:
            yield columns.row(
                line, {n: cells[at] for n, at in positions.items() if at < len(cells)}
            )


def filled(cells: Sequence[str]) -> int:
    return sum(map(bool, cells))


def _is_title(cell: str, title: str) -> bool:
    return fold(cell) == title
