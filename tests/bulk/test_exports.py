import csv
import io
import json
from datetime import UTC, datetime

import pytest
from django.core.management import call_command

from jevsite.accounts.keys import create_key
from routing.bulk import exports
from routing.models import Case, CaseText, Change
from routing.verdicts import settle_case
from tests.cascade import Api, declare, stored


@pytest.fixture
def export(transactional_db, teacher, monkeypatch):
    monkeypatch.setattr(exports, "BATCH", 2)
    declare(teacher=teacher)
    admin = Api(create_key(name="admin", is_admin=True))

    def get(slug="queue", **query):
        headers = {"Accept": "text/csv"}
        return admin.client.get(f"/api/v1/questions/{slug}/export", query, headers=headers)

    return get


def rows(response):
    text = b"".join(response.streaming_content).decode("utf-8-sig")
    if response["Content-Type"].startswith("text/csv"):
        return list(csv.DictReader(io.StringIO(text, newline="")))
    return [json.loads(line) for line in text.splitlines()]


def test_decisions_have_a_row_for_each_case_with_what_is_in_force(export, api, person, command):
    declare("other", instructions="Which desk?")
    corrected = api.submit({"subject": "Café"}, external_id="007")
    api.submit("Elsewhere", slug="other")
    erased = api.submit("Erased")
    command("labels", "text,label\nImported,sales\n")
    api.post("questions/queue/cases?wait=0", {"state": "Waiting"})
    settle_case(case=stored(corrected), label="sales", person=person("reviewer"))
    CaseText.objects.filter(case=stored(erased)).delete()

    found = rows(export(format="jsonl"))
    assert [(row["text"], row["status"], row["label"]) for row in found] == [
        ({"subject": "Café"}, "decided", "sales"),
        (None, "decided", "billing"),
        ("Waiting", "with_teacher", None),
    ]
    expected = {"id": corrected["id"], "external_id": "007", "number": 2, "reviewer": "reviewer"}
    assert expected.items() <= found[0].items()
    assert Change.objects.latest("pk").author == "key admin"


def test_no_exported_cell_can_run_as_a_formula(export, api):
    api.submit("=HYPERLINK(1)", external_id="@id", segment="-2+3")
    [row] = rows(export())
    assert (row["text"], row["external_id"], row["segment"]) == ("'=HYPERLINK(1)", "'@id", "'-2+3")


def test_exported_labels_import_again_with_each_authority_apart(export, command, teacher, tmp_path):
    command("labels", "text,teacher,label,outcome\nA,billing,,\nB,billing,sales,\nC,,,technical\n")
    declare("copy", teacher=teacher, instructions="Which desk?")
    call_command("export", "labels", "queue", "-o", path := tmp_path / "labels.jsonl")
    command("labels", path.read_bytes(), slug="copy")
    said = Case.objects.order_by("pk").values_list("digest", "reference", "verdict", "outcome")
    assert list(said[:3]) == list(said[3:])
    assert [row["training_permitted"] for row in rows(export(table="labels"))] == ["true"] * 2 + [
        ""
    ]


def test_a_persons_label_is_never_exported_as_a_teachers(export, command):
    declare("people", instructions="Which desk?")
    command("labels", "text,label\nA,billing\n", slug="people")
    [row] = rows(export("people", table="labels"))
    assert (row["label"], row["teacher"]) == ("billing", "")


def test_days_are_inclusive(export, api):
    for day in range(1, 6):
        Case.objects.filter(public_id=api.submit(f"Day {day}")["id"]).update(
            created_at=datetime(2026, 3, day, 23, 59, tzinfo=UTC)
        )
    found = rows(export(since="2026-03-03", until="2026-03-04"))
    assert [row["text"] for row in found] == ["Day 3", "Day 4"]


def test_an_export_needs_an_admin_key_and_sound_options(export, api):
    assert api.get("questions/queue/export").status_code == 403
    backwards = {"since": "2026-03-02", "until": "2026-03-01"}
    for query in [{"format": "xlsx"}, {"until": "9999-12-31"}, backwards]:
        assert export(**query).json()["error"]["code"] == "invalid"
