"""Rows, errors and limits, the same for every format."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

Cell = str | dict[str, Any] | list[Any]

MAX_ROW_LENGTH = 1_000_000
MAX_NESTING = 32
HEADER_SEARCH_ROWS = 30
MAX_EXPANSION = 200
ALWAYS_UNPACKED_BYTES = 32 * 2**20

ROW_TOO_LONG = f"The row is longer than {MAX_ROW_LENGTH:,} characters."
UNSTORABLE = re.compile(r"[\x00\ud800-\udfff]")


@dataclass(frozen=True, slots=True)
class Row:
    """The cells that were asked for, under the names asked for. Empty cells are left out."""

    line: int
    cells: dict[str, Cell]


@dataclass(frozen=True, slots=True)
class BadRow:
    line: int
    reason: str

    def __str__(self) -> str:
        return f"Line {self.line}: {self.reason}"


class TableError(Exception):
    """The file cannot be read, or not any further. `cause` quotes nothing from it."""

    def __init__(self, cause: str, *, found: str = "") -> None:
        super().__init__(f"{cause} {found}".strip())
        self.cause = cause


class Columns:
    """The columns that a caller wants, however a file spells their names."""

    def __init__(self, required: Sequence[str], optional: Sequence[str]) -> None:
        self.required = list(required)
        self._folded = {name: fold(name) for name in [*required, *optional]}

    def locate(self, header: Iterable[str]) -> dict[str, list[int]]:
        """Return the positions of each wanted column that the header has."""
        positions: dict[str, list[int]] = {}
        for position, title in enumerate(header):
            positions.setdefault(fold(title), []).append(position)
        return {name: positions[key] for name, key in self._folded.items() if key in positions}

    def missing_from(self, header: Sequence[str]) -> list[str]:
        found = self.locate(header)
        return [name for name in self.required if name not in found]

    def not_found(self, header: Sequence[str]) -> TableError:
        missing = " or ".join(map(repr, self.missing_from(header)))
        titles = ", ".join(quote(title) for title in header[:20] if title)
        return TableError(
            f"The file has no column named {missing}.",
            found=f"Its columns seem to be {titles}." if titles else "",
        )

    def row(self, line: int, cells: dict[str, Cell]) -> Row | BadRow:
        filled: dict[str, Cell] = {}
        for name, cell in cells.items():
            if problem := _problem(cell):
                return BadRow(line, f"Column {name!r} {problem}.")
            if not isinstance(cell, str) or cell.strip():
                filled[name] = cell
        for name in self.required:
            if name not in filled:
                return BadRow(line, f"Column {name!r} is empty.")
        return Row(line, filled)


def check_expansion(*, packed: int, unpacked: int) -> None:
    if unpacked > max(ALWAYS_UNPACKED_BYTES, MAX_EXPANSION * packed):
        raise TableError(
            f"The file unpacks to more than {MAX_EXPANSION} times its size. "
            "If that is right, save it as plain CSV or JSON Lines."
        )


def fold(name: str) -> str:
    """Reduce a name to what survives retyping: no case, and any spacing as one underscore."""
    return _fold_short(name) if len(name) <= 300 else name


@lru_cache(maxsize=4096)
def _fold_short(name: str) -> str:
    plain = unicodedata.normalize("NFKC", name).casefold().strip("\ufeff\u200b")
    return "_".join(plain.replace("_", " ").split())


def quote(cell: Cell) -> str:
    text = str(cell)
    return repr(text if len(text) <= 40 else f"{text[:40]}…")


def _problem(value: Any, depth: int = 0) -> str | None:
    if isinstance(value, str):
        return "holds a NUL or half of a surrogate pair" if UNSTORABLE.search(value) else None
    if isinstance(value, float):
        return None if abs(value) < float("inf") else "holds a number that is not finite"
    if not isinstance(value, dict | list):
        return None
    if depth >= MAX_NESTING:
        return f"is nested more than {MAX_NESTING} deep"
    parts = [*value, *value.values()] if isinstance(value, dict) else value
    return next(filter(None, (_problem(part, depth + 1) for part in parts)), None)
