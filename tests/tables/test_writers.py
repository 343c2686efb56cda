import csv
import itertools
import json
from datetime import UTC, datetime

import pytest

from routing.tables import csv_lines, json_lines, read_rows

WHEN = datetime(2027, 1, 2, 3, 4, tzinfo=UTC)


def cell_of(value):
    _, [cell] = csv.reader(csv_lines(["a"], [{"a": value}]))
    return cell


@pytest.mark.parametrize("text", ["=1+1", "+1", "-2+3", "@SUM(A1)", "\t=1", "\r=1", "  =1", "＝1"])
def test_text_cannot_run_as_a_formula(text):
    assert cell_of(text) == f"'{text}"


@pytest.mark.parametrize(
    ("value", "cell"),
    [
        (-1.5, "-1.5"),
        (None, ""),
        (True, "true"),
        ("a = b", "a = b"),
        ({"é": [1]}, '{"é": [1]}'),
        (WHEN, "2027-01-02T03:04:00+00:00"),
    ],
)
def test_other_values_are_written_plainly(value, cell):
    assert cell_of(value) == cell


def test_json_lines_keep_text_as_it_is():
    [line] = json_lines([{"text": "=1\n", "at": WHEN}])

    assert line.count("\n") == 1
    assert json.loads(line) == {"text": "=1\n", "at": WHEN.isoformat()}


@pytest.mark.parametrize("lines", [lambda rows: csv_lines(["text", "id"], rows), json_lines])
def test_an_export_streams_and_reads_back(tmp_path, lines):
    row = {"text": 'Größe; "two"\nlines', "id": "007"}
    path = tmp_path / "export"

    start = itertools.islice(lines(itertools.repeat(row)), 3)
    path.write_text("".join(start), encoding="utf-8", newline="")

    assert [found.cells for found in read_rows(path, required=["text", "id"])][:2] == [row, row]
