"""A cost matrix as the list of rules that people edit, and that list as CSV."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, Literal, NamedTuple

from jevsite.errors import Refused, TooLarge
from routing.specs.policy import CostSpec
from routing.tables import BadRow, Row, TableError, csv_lines, match_label, read_rows
from routing.tables.base import quote
from routing.tables.labels import plain

COLUMNS = ("action", "true_label", "cost")
# Room for every cell of 255 actions by 255 labels.
MOST_RULES = 66_000
DecimalMark = Literal[".", ","]


class Rule(NamedTuple):
    """A blank action is any wrong one. With a blank label too, this is the default for mistakes.

    Rules that have that default describe one action per label. Without it they name their own
    actions, and what they leave out costs nothing.
    """

    action: str
    label: str
    cost: float


def rules_of(spec: CostSpec, labels: Sequence[str]) -> list[Rule]:
    """Return the matrix of `spec` as rules, leaving out retired labels."""
    known = set(labels)
    rows = spec.actions or {a: row for a, row in spec.exceptions.items() if a in known}
    rules = [] if spec.actions else [Rule("", "", spec.mistake)]
    rules += [Rule("", label, cost) for label, cost in spec.missing.items() if label in known]
    for action, row in rows.items():
        cells = [Rule(action, label, cost) for label, cost in row.items() if label in known]
        rules += cells or ([Rule(action, labels[0], 0)] if spec.actions else [])
    return rules


def matrix_fields(rules: Iterable[Rule], labels: Sequence[str]) -> dict[str, Any]:
    """Return the fields of a `CostSpec` that the rules amount to."""
    rows: dict[str, dict[str, float]] = {}
    for action, label, cost in rules:
        if action and not label:
            raise Refused(f"The rule for the action {action!r} needs a true label.")
        if rows.setdefault(action, {}).setdefault(label, cost) != cost:
            place = f"{action or 'a wrong action'} when the truth is {label or 'any label'}"
            raise Refused(f"There are two different costs for {place}.")
    missing = rows.pop("", {})
    if "" not in missing:
        if missing or not rows:
            raise Refused("Give the default cost of a mistake, or name an action in every rule.")
        return {"actions": rows}
    if strangers := sorted(set(rows) - set(labels)):
        raise Refused(
            f"{strangers[0]!r} is not a label. For actions of your own, "
            "leave out the default cost of a mistake."
        )
    return {"mistake": missing.pop(""), "missing": missing, "exceptions": rows}


def rules_of_grid(grid: dict[str, dict[str, float]], labels: Sequence[str]) -> list[Rule]:
    """Return the shortest rules for a full matrix. A default also covers options added later."""
    cells = [Rule(action, *cell) for action, row in grid.items() for cell in row.items()]
    if set(grid) != set(labels):
        return cells
    [(usual, _)] = Counter(each.cost for each in cells if each.action != each.label).most_common(1)
    unusual = [each for each in cells if each.cost != (0 if each.action == each.label else usual)]
    return [Rule("", "", usual), *unusual]


def write_sheet(rules: Iterable[Rule]) -> Iterator[str]:
    return csv_lines(COLUMNS, (dict(zip(COLUMNS, rule, strict=True)) for rule in rules))


def read_sheet(
    path: Path, labels: Sequence[str], *, encoding: str = "", decimal_mark: DecimalMark = "."
) -> list[Rule]:
    """Return all of a file's rules, or refuse it at its first fault."""
    rows = _read(path, encoding or None)
    per_label = any("action" not in row.cells for row in rows)
    rules = [_rule(row, labels, per_label=per_label, mark=decimal_mark) for row in rows]
    # A respelt action would be a new one, free wherever the file gives it no cost.
    spellings: dict[str, str] = {}
    for row, (action, _, _) in zip(rows, rules, strict=True):
        first = spellings.setdefault(plain(action), action)
        if first != action and not (first in labels and action in labels):
            raise Refused(f"Line {row.line}: {quote(action)} is also spelt {quote(first)}.")
    return rules


def _read(path: Path, encoding: str | None) -> list[Row]:
    try:
        # The header must name every column, though two of them may have blank cells.
        if next(read_rows(path, required=COLUMNS, encoding=encoding), None) is None:
            raise Refused("The file has no rules under its header.")
        table = read_rows(path, required=["cost"], optional=COLUMNS[:2], encoding=encoding)
        rows = list(islice(table, MOST_RULES + 1))
    except TableError as error:
        raise Refused(str(error)) from None
    if len(rows) > MOST_RULES:
        raise TooLarge(f"The file has more than {MOST_RULES:,} rules.")
    if bad := next((row for row in rows if isinstance(row, BadRow)), None):
        raise Refused(str(bad))
    return [row for row in rows if isinstance(row, Row)]


def _rule(row: Row, labels: Sequence[str], *, per_label: bool, mark: DecimalMark) -> Rule:
    action, label, cost = (row.cells.get(name, "") for name in COLUMNS)
    try:
        if action and per_label:
            action = match_label(action, labels)
        return Rule(_action(action), match_label(label, labels) if label else "", _cost(cost, mark))
    except ValueError as error:
        raise Refused(f"Line {row.line}: {error}") from None


def _action(cell: object) -> str:
    if not isinstance(cell, str):
        raise ValueError("An action must be text.")
    # The export marks with an apostrophe what a spreadsheet would run as a formula.
    return re.sub(r"^'(?=[-=+@＝＋－＠])", "", cell)


def _cost(cell: object, mark: DecimalMark) -> float:
    group = "," if mark == "." else "."
    whole = rf"[0-9]+|[1-9][0-9]{{0,2}}(?:[{group}\s'’][0-9]{{3}})+"
    number = rf"(?:{whole})?(?:[{mark}][0-9]+)?(?:[eE][+-]?[0-9]+)?"
    if found := re.fullmatch(rf"[$€£¥]?\s*({number})\s*[$€£¥]?", str(cell)):
        with suppress(ValueError):
            return float(re.sub(rf"[{group}\s'’]", "", found[1]).replace(mark, "."))
    raise ValueError(
        f"{quote(str(cell))} is not a cost of 0 or more with {mark!r} as its decimal mark. "
        "Correct it, or choose the other mark."
    )
