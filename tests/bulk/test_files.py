"""Files as people save them, through the command and through the upload."""

import gzip
import io
import json

import openpyxl
import pytest
from django.core.management import CommandError

from routing.models import Case
from tests.bulk.files import work_off
from tests.cascade import declare

HEADER = ["text", "label", "external_id"]
ROWS = [
    ["Café: débité deux fois", "billing", "007"],
    ["NA", "technical", "1e5"],
    ['Plans, prices; and a "quote"\non two lines', "sales", "NULL"],
]


def delimited(delimiter=",", *, header=HEADER, end="\n"):
    def cell(text):
        return '"{}"'.format(text.replace('"', '""')) if "\n" in text else text

    return "".join(delimiter.join(map(cell, row)) + "\n" for row in [header, *ROWS]).replace(
        "\n", end
    )


def workbook():
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in [["Tickets, March"], [], HEADER, *ROWS]:
        book.active.append(row)
    book.save(file)
    return file.getvalue()


JSON_LINES = "\n".join(json.dumps(dict(zip(HEADER, row, strict=True))) for row in ROWS)
SHOUTED = ["TEXT", "Label ", "External ID"]
EVERYTHING = (
    "Tickets, March;;\r\n;;\r\n" + delimited(";", header=SHOUTED, end="\r\n") + ";;\r\n\r\n"
)
FORMS = {
    "clean": delimited(),
    "as Excel saves it in Europe": EVERYTHING.encode("utf-8-sig"),
    "UTF-16 tabs": delimited("\t", end="\r\n").encode("utf-16"),
    "gzipped JSON Lines": gzip.compress(JSON_LINES.encode()),
    "xlsx": workbook(),
}


@pytest.fixture(params=["command", "upload"])
def bring_in(request, transactional_db):
    """Import labels one way or the other. Return why the file was refused, if it was."""
    declare()

    def by_command(content, encoding=""):
        try:
            request.getfixturevalue("command")("labels", content, "--encoding", encoding)
        except CommandError as error:
            return str(error)

    def by_upload(content, encoding=""):
        source = request.getfixturevalue("upload")("labels", content, encoding=encoding)
        request.getfixturevalue("admin").post(f"{source.get_absolute_url()}start/")
        work_off()
        return source.error

    return by_command if request.param == "command" else by_upload


def imported():
    return [[c.text.state, c.verdict, c.external_id] for c in Case.objects.order_by("pk")]


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_file_gives_the_same_cases_and_gives_them_once(bring_in, form):
    assert not bring_in(FORMS[form])
    assert imported() == ROWS
    assert not bring_in(FORMS["clean"])
    assert imported() == ROWS


def test_a_code_page_is_never_guessed_but_can_be_named(bring_in):
    content = EVERYTHING.encode("windows-1252")
    assert "Line 4 is not UTF-8" in bring_in(content)
    assert not bring_in(content, encoding="windows-1252")
    assert imported() == ROWS


def test_a_file_that_cannot_be_read_names_the_cause_and_imports_nothing(bring_in):
    good = "text,label\n" + "Fine,sales\n" * 600
    for content, cause in [
        ("body,label\nHello,sales\n", "no column named 'text'"),
        ("text,team\nHello,sales\n", "no label in a column named 'label' or 'outcome'"),
        ("text,label\n", "no rows"),
        (good + '"Never closed,sales\nMore,sales\n', "Line 602: A quote opens"),
        (gzip.compress(good.encode())[:-20], "cut short"),
    ]:
        assert cause in bring_in(content)
    assert not Case.objects.exists()
