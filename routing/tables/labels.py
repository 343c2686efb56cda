"""Recognise labels after a spreadsheet or a person has respelled them."""

import re
from collections.abc import Collection
from decimal import Decimal

from .base import Cell, fold, quote

# Spreadsheets write booleans in the language of their menus.
TRUE = {"true", "yes", "y", "t", "1", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar"}
FALSE = {"false", "no", "n", "f", "0", "falsch", "faux", "falso", "onwaar"}
# Three digits after the mark could be thousands, so those are not read as a number.
NUMBER = re.compile(r"[+-]?[0-9]{1,20}([.,]([0-9]{1,2}|[0-9]{4,20}))?")


class LabelError(ValueError):
    """A cell names no label, or more than one."""


def match_label(cell: Cell, labels: Collection[str]) -> str:
    """Return the one label that the cell means: itself, or a respelling like 1.0 or TRUE."""
    if not isinstance(cell, str):
        raise LabelError("A label must be text, not an object or an array.")
    if cell in labels:
        return cell
    for spell in (str.strip, fold, plain, _value):
        spelling = spell(cell)
        matches = [label for label in labels if spell(label) == spelling]
        if len(matches) > 1:
            raise LabelError(f"{quote(cell)} could mean {' or '.join(map(quote, matches))}.")
        if matches:
            return matches[0]
    if set(labels) == {"true", "false"} and plain(cell) in TRUE | FALSE:
        return "true" if plain(cell) in TRUE else "false"
    raise LabelError(f"{quote(cell)} is not one of the labels.")


def plain(cell: str) -> str:
    """Drop what never tells two labels apart: case, spacing, a full stop, the .0 of a number."""
    # A leading apostrophe is how a spreadsheet, and our own export, marks a cell as text.
    text = fold(cell).removeprefix("'").removesuffix(".")
    return re.sub(r"^(-?[0-9]+)[.,]00?$", r"\1", text)


def _value(cell: str) -> Decimal | str:
    text = plain(cell)
    return Decimal(text.replace(",", ".")) if NUMBER.fullmatch(text) else text
