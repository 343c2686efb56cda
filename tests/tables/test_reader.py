import csv
import gzip
import io
import json
import random
import tracemalloc
import zipfile
from datetime import date

import openpyxl
import pytest

from routing.tables import BadRow, Row, TableError, read_rows

TABLE = [
    ["text", "label", "id"],
    ['Café, "Größe"; 5 €', "NA", "007"],
    ["Two\nlines", "other", ""],
]
CLEAN = [
    {"text": 'Café, "Größe"; 5 €', "label": "NA", "id": "007"},
    {"text": "Two\nlines", "label": "other"},
]


def as_csv(rows=TABLE, **dialect):
    buffer = io.StringIO()
    csv.writer(buffer, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return buffer.getvalue()


def as_xlsx(*sheets, edit=lambda book: None):
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    edit(book)
    book.save(buffer)
    return buffer.getvalue()


def as_zip(parts):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def with_sheet_xml(change):
    with zipfile.ZipFile(io.BytesIO(as_xlsx(TABLE))) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    sheet = "xl/worksheets/sheet1.xml"
    assert change(parts[sheet]) != parts[sheet]
    return as_zip(parts | {sheet: change(parts[sheet])})


JSON_LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in CLEAN)


@pytest.fixture
def read(tmp_path):
    def read(content, required=("text", "label"), optional=("id",), **options):
        path = tmp_path / "upload"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return list(read_rows(path, required=required, optional=optional, **options))

    return read


AS_PEOPLE_SAVE_IT = {
    "plain": as_csv(),
    "semicolons": as_csv(delimiter=";"),
    "tabs": as_csv(delimiter="\t"),
    "pipes": as_csv(delimiter="|"),
    "byte-order mark": as_csv().encode("utf-8-sig"),
    "Excel's Unicode text": as_csv(delimiter="\t").encode("utf-16"),
    "UTF-16 with no mark": as_csv().encode("utf-16-be"),
    "Windows line ends": as_csv().replace("\n", "\r\n"),
    "old Mac line ends": as_csv().replace("\n", "\r"),
    "title rows": "Tickets, March\n\nBy;Support\n" + as_csv(delimiter=";"),
    "sep line": "sep=;\n" + as_csv(delimiter=";"),
    "empty rows": as_csv([[], TABLE[0], ["", "", ""], TABLE[1], [], TABLE[2], [" "]]),
    "respelled header": as_csv([[" TEXT", "Label ", "Id"], *TABLE[1:]]),
    "wrapped header": as_csv([["Row\nnumber", *TABLE[0]], *(["1", *row] for row in TABLE[1:])]),
    "repeated header": as_csv([*TABLE[:2], TABLE[0], TABLE[2]]),
    "trailing delimiters": as_csv([TABLE[0], *([*row, ""] for row in TABLE[1:])]),
    "gzipped": gzip.compress(as_csv().encode()),
    "JSON Lines": JSON_LINES,
    "JSON Lines from PowerShell": JSON_LINES.replace("\n", "\r\n\r\n").encode("utf-16"),
    "JSON Lines with other keys": JSON_LINES.replace('"text"', '"x": 1, "Text"'),
    "JSON Lines with comments": f"# Tickets, March\n\n// By Support\n{JSON_LINES}# End\n",
    "JSON Lines from a chat": f"```jsonl\n{JSON_LINES}```\n",
    "a first column named #": as_csv([["#", *TABLE[0]], *(["1", *row] for row in TABLE[1:])]),
    "gzipped JSON Lines": gzip.compress(JSON_LINES.encode("utf-8-sig")),
    "xlsx": as_xlsx(TABLE),
    "xlsx with a cover and a title": as_xlsx([["Read me"]], [["Tickets"], [], *TABLE]),
    "xlsx with a wrong size": with_sheet_xml(lambda xml: xml.replace(b"A1:C3", b"A1:A1")),
}


@pytest.mark.parametrize("variant", AS_PEOPLE_SAVE_IT)
def test_a_file_as_people_save_it_gives_the_clean_rows(read, variant):
    assert [row.cells for row in read(AS_PEOPLE_SAVE_IT[variant])] == CLEAN


def test_a_code_page_is_never_guessed_but_can_be_named(read):
    content = as_csv().encode("cp1252")

    with pytest.raises(TableError, match=r"Line 2 is not UTF-8.*code page.*windows-1252.*Café"):
        read(content)
    assert [row.cells for row in read(content, encoding="windows-1252")] == CLEAN
    with pytest.raises(TableError, match="no text encoding named"):
        read(content, encoding="zip")


UNREADABLE = {
    "is empty": "\n \n",
    "no column named 'label'.*'Text', 'team'": "Tickets\nText;team\na, b, c;d\n",
    "no column named 'text' or 'label'": '{"body": "a"}\n',
    "2 columns named 'label'": "text,label,Label\na,b,c\n",
    "Line 3: A quote opens": 'text,label\na,b\n"c,d\ne,f\n',
    "Line 2: The row is longer": 'text,label\n"a,b\n' + "c,d\n" * 300_000,
    "holds an array": json.dumps(CLEAN, indent=1),
    "not JSON Lines": json.dumps(CLEAN[0], indent=1),
    "damaged or cut short": gzip.compress(as_csv().encode())[:-9],
    r"\.xls or has a password": b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1",
    "not a readable xlsx": as_zip({"tickets.csv": as_csv()}),
    "zip archive but not": with_sheet_xml(lambda xml: b'<!DOCTYPE x [<!ENTITY a "b">]>' + xml),
    "More than one sheet": as_xlsx(TABLE, TABLE),
}


@pytest.mark.parametrize("cause", UNREADABLE)
def test_an_unreadable_file_gets_a_message_that_names_the_cause(read, cause):
    with pytest.raises(TableError, match=cause):
        read(UNREADABLE[cause])


def test_a_missing_file_is_named_as_such(tmp_path):
    with pytest.raises(TableError, match="No such file"):
        list(read_rows(tmp_path / "absent.csv", required=["text"]))


@pytest.mark.parametrize("pack", [gzip.compress, lambda data: as_zip({"xl/a.xml": data})])
def test_a_bomb_is_refused(read, pack):
    with pytest.raises(TableError, match="200 times its size"):
        read(pack(b"text,label\n" + b"\n" * 34 * 2**20))


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("Hello, world,a", "3 cells and the header 2"),
        ("Hello, world,", "3 cells and the header 2"),
        ("Hello", "'label' is empty"),
        ('"Hello" world,a', "quote is out of place"),
        ("Hel\0lo,a", "NUL"),
    ],
)
def test_a_bad_csv_row_is_named_and_the_rest_is_read(read, line, reason):
    first, bad, last = read(f'Title\ntext,label\n"x\ny",a\n{line}\nz,b\n')

    assert (first.line, bad.line, last) == (3, 5, Row(6, {"text": "z", "label": "b"}))
    assert reason in bad.reason


BAD_JSON_ROWS = {
    "Not valid JSON": '{"text": "a",',
    "Not a JSON object": '["a", "b"]',
    "same key twice": '{"text": "a", "label": "b", "label": "c"}',
    "2 keys that spell": '{"text": "a", "label": "b", "Label": "c"}',
    "surrogate": '{"text": {"\\ud800": 1}, "label": "b"}',
    "not finite": '{"text": [1e999], "label": "b"}',
    "too many digits": '{"text": ' + "9" * 5000 + "}",
    "'text' is nested more than 32": '{"label": "b", "text": ' + "[" * 33 + "]" * 33 + "}",
    "row is nested": '{"text": ' + "[" * 200_000,
    "longer than 1,000,000": json.dumps({"text": "a" * 2_500_000, "label": "b"}),
}


@pytest.mark.parametrize("reason", BAD_JSON_ROWS)
def test_a_bad_json_row_is_named_and_the_rest_is_read(read, reason):
    good = '{"text": "a", "label": "b"}'

    _, bad, last = read(f"{good}\n{BAD_JSON_ROWS[reason]}\n{good}")

    assert (bad.line, last) == (2, Row(3, {"text": "a", "label": "b"}))
    assert reason in bad.reason


def test_json_scalars_become_text_and_objects_stay_objects(read):
    [row] = read('{"text": {"amount": 7, "tags": [null]}, "label": true, "id": 12}')

    assert row.cells == {"text": {"amount": 7, "tags": [None]}, "label": "true", "id": "12"}


def test_in_a_single_column_commas_and_stray_quotes_are_text(read):
    rows = read('My list\nText\nHello, you; there\n"Now" he said\n', required=["text"])

    assert [row.cells["text"] for row in rows] == ["Hello, you; there", '"Now" he said']


def test_a_cell_that_spells_a_column_name_is_not_taken_for_the_header(read):
    with pytest.raises(TableError, match="'message', 'kind'"):
        read("message,kind\nHi,call\nHello,text\nBye,call\n", required=["text"])


def test_unquoted_tsv_keeps_its_quotes_and_never_merges_rows_silently(read):
    rows = read('text\tlabel\n"Now" he said\ta\n"Open\tb\nshut"\tc\n')

    assert rows[0].cells["text"] == '"Now" he said'
    assert rows[1:] == [BadRow(3, "A quote seems to join all rows from here to line 4.")]


def test_workbook_cells_read_as_they_are_shown(read):
    def pad(book):
        book.worksheets[0]["C2"].number_format = "000"

    table = [TABLE[0], [date(2027, 1, 2), True, 7], ["a_x000D_\nb", 1.0, 2.5], ["#NAME?", "b"]]

    *rows, bad = read(as_xlsx(table, edit=pad))

    assert [list(row.cells.values()) for row in rows] == [
        ["2027-01-02", "true", "007"],
        ["a\nb", "1", "2.5"],
    ]
    assert str(bad) == "Line 4: Cell A4 shows a formula's error."


def test_memory_does_not_grow_with_the_file(tmp_path):
    path = tmp_path / "large.csv"
    path.write_text("text,label\n" + f"{'word ' * 1000},a\n" * 4000)

    tracemalloc.start()
    count = sum(isinstance(row, Row) for row in read_rows(path, required=["text", "label"]))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert count == 4000
    assert peak < path.stat().st_size / 3


def test_any_cells_survive_any_dialect_and_encoding(read):
    rng = random.Random(0)

    def cell():
        return "x" + "".join(rng.choices("ab ,;|\"'\\\n{é語🙂\u2028", k=rng.randrange(8))) + "y"

    for _ in range(300):
        rows = [[cell(), cell()] for _ in range(rng.randrange(1, 40))]
        content = as_csv(
            [["text", "label"], *rows],
            delimiter=rng.choice(",;\t|"),
            lineterminator=rng.choice(["\n", "\r\n"]),
            quoting=rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        ).encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "utf-32"]))

        assert [list(row.cells.values()) for row in read(content)] == rows


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_damaged_file_gives_rows_or_a_table_error_and_nothing_else(read):
    rng = random.Random(0)
    samples = [s.encode() if isinstance(s, str) else s for s in AS_PEOPLE_SAVE_IT.values()]
    outcomes = set()
    for _ in range(600):
        content = bytearray(rng.choice(samples))
        for _ in range(rng.randrange(1, 4)):
            at = rng.randrange(len(content))
            content[at : at + rng.randrange(3)] = rng.choices(b'",;\t\r\n\0{[\\\xff\xd8a', k=2)
        try:
            outcomes |= set(map(type, read(content)))
        except TableError:
            outcomes.add(TableError)

    assert outcomes == {Row, BadRow, TableError}
