"""Read and write users' tables, one row at a time."""

from .base import BadRow, Cell, Row, TableError
from .labels import LabelError, match_label
from .reader import read_rows
from .writers import csv_lines, json_lines

__all__ = [
    "BadRow",
    "Cell",
    "LabelError",
    "Row",
    "TableError",
    "csv_lines",
    "json_lines",
    "match_label",
    "read_rows",
]
