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
    for spell in (str.strip, fold, meaning):
        spelling = spell(cell)
        matches = [label for label in labels if spell(label) == spelling]
        if len(matches) > 1:
            raise LabelError(f"{quote(cell)} could mean {' or '.join(map(quote, matches))}.")
        if matches:
            return matches[0]
    if set(labels) == {"true", "false"} and meaning(cell) in TRUE | FALSE:
        return "true" if meaning(cell) in TRUE else "false"
    raise LabelError(f"{quote(cell)} is not one of the labels.")


def meaning(cell: str) -> str:
    """Return a spelling shared by all cells that a spreadsheet could turn into one another."""
    # A leading apostrophe is how a spreadsheet, and our own export, marks a cell as text.
    text = fold(cell).removeprefix("'")
    if NUMBER.fullmatch(text):
        return f"{Decimal(text.replace(',', '.')).normalize():f}"
    return text
