"""Recorded traffic: cases with a teacher's label and, where known, the true one."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

from .base import BadRow, Cell, Row, TableError, quote
from .labels import FALSE, TRUE, LabelError, match_label, plain
from .reader import read_rows

MAX_OPTIONS = 255
MAX_LEVELS = 10
NO_NUMBER = {"", "na", "n/a", "#n/a", "nan", "null", "none"}


@dataclass(frozen=True, slots=True)
class TrafficRow:
    state: Cell
    teacher: str
    teacher_p: float | None = None
    gold: str | None = None
    line: int = 0


@dataclass(frozen=True)
class Traffic:
    """`question` has `type`, `instructions` and `criteria`. Every label in `rows` is its own."""

    rows: list[TrafficRow]
    rejected: list[BadRow]
    question: dict[str, Any]


def read_traffic(
    path: str | PathLike[str],
    *,
    text: str = "text",
    teacher: str = "teacher",
    gold: str = "gold",
    encoding: str | None = None,
) -> Traffic:
    """Read a whole recording, with the question from NAME.json beside it or from its labels."""
    found = list(read_traffic_rows(path, text=text, teacher=teacher, gold=gold, encoding=encoding))
    usable = [row for row in found if isinstance(row, TrafficRow)]
    if not usable:
        raise TableError("The file has no usable row.", found=str(found[0]) if found else "")
    # The default column may be absent, but one that was asked for by name is meant to be there.
    if gold != "gold" and all(row.gold is None for row in usable):
        raise TableError(f"The file has no column named {gold!r}, or it is empty.")
    question = _declared_question(Path(path)) or _inferred_question(usable)
    labels = dict.fromkeys(_labels(question))
    matched = [_relabel(row, labels) if isinstance(row, TrafficRow) else row for row in found]
    rows = [row for row in matched if isinstance(row, TrafficRow)]
    if not rows:
        raise TableError("No row has a label of the question.", found=str(matched[0]))
    return Traffic(rows, [row for row in matched if isinstance(row, BadRow)], question)


def read_traffic_rows(
    path: str | PathLike[str],
    *,
    text: str = "text",
    teacher: str = "teacher",
    gold: str | None = "gold",
    encoding: str | None = None,
) -> Iterator[TrafficRow | BadRow]:
    """Yield rows with their labels as the file spells them."""
    optional = ["teacher_p", gold] if gold else ["teacher_p"]
    for row in read_rows(path, required=[text, teacher], optional=optional, encoding=encoding):
        yield row if isinstance(row, BadRow) else _traffic_row(row, text, teacher, gold)


def _traffic_row(row: Row, text: str, teacher: str, gold: str | None) -> TrafficRow | BadRow:
    label, truth = row.cells[teacher], row.cells.get(gold) if gold else None
    if not isinstance(label, str) or not isinstance(truth, str | None):
        return BadRow(row.line, "A label must be text, not an object or an array.")
    top = str(row.cells.get("teacher_p", ""))
    try:
        teacher_p = _probability(top)
    except ValueError:
        return BadRow(row.line, f"teacher_p is {quote(top)}, not a number from 0 to 1.")
    return TrafficRow(row.cells[text], label, teacher_p, truth, row.line)


def _probability(cell: str) -> float | None:
    if plain(cell) in NO_NUMBER:
        return None
    # No probability has thousands, so a comma can only be the decimal mark.
    number = cell.strip().replace(",", ".")
    value = float(number[:-1]) / 100 if number.endswith("%") else float(number)
    if not 0 <= value <= 1:
        raise ValueError(cell)
    return value


def _relabel(row: TrafficRow, labels: dict[str, None]) -> TrafficRow | BadRow:
    try:
        gold = None if row.gold is None else match_label(row.gold, labels)
        return replace(row, teacher=match_label(row.teacher, labels), gold=gold)
    except LabelError as error:
        return BadRow(row.line, str(error))


def _declared_question(path: Path) -> dict[str, Any] | None:
    beside = path.with_name(f"{Path(path.name.removesuffix('.gz')).stem}.json")
    if beside == path or not beside.is_file():
        return None
    try:
        document = json.loads(beside.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise TableError(f"{beside.name} cannot be read as JSON: {error}.") from error
    if not isinstance(document, dict) or "question" not in document:
        return None
    match question := document["question"]:
        case {"type": "choice", "criteria": dict(options)} if 2 <= len(options) <= MAX_OPTIONS:
            pass
        case {"type": "score", "criteria": list(levels)} if 2 <= len(levels) <= MAX_LEVELS:
            pass
        case {"type": "noul"} if isinstance(question.get("criteria"), dict | None):
            pass
        case _:
            raise TableError(
                f"The question in {beside.name} must be a noul, a choice with 2 to {MAX_OPTIONS} "
                f"criteria in an object, or a score with 2 to {MAX_LEVELS} in a list."
            )
    return {key: question.get(key) for key in ("type", "instructions", "criteria")}


def _inferred_question(rows: list[TrafficRow]) -> dict[str, Any]:
    spellings = Counter(cell.strip() for row in rows for cell in (row.teacher, row.gold) if cell)
    commonest: dict[str, str] = {}
    for spelling, _ in spellings.most_common():
        commonest.setdefault(plain(spelling), spelling)
    if commonest.keys() & {"true", "false"} and commonest.keys() <= TRUE | FALSE:
        return {"type": "noul", "instructions": "Is it true of this case?", "criteria": None}
    if not 2 <= len(commonest) <= MAX_OPTIONS:
        raise TableError(
            f"A question needs 2 to {MAX_OPTIONS} different labels, and the file has "
            f"{len(commonest):,}. Is the right column named as the teacher's?"
        )
    criteria = dict.fromkeys(sorted(commonest.values()))
    return {"type": "choice", "instructions": "Which label fits this case?", "criteria": criteria}


def _labels(question: dict[str, Any]) -> list[str]:
    match question["type"]:
        case "noul":
            return ["true", "false"]
        case "score":
            return [str(level) for level in range(len(question["criteria"]))]
    return list(question["criteria"])
