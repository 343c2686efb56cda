import json
from datetime import timedelta

import pytest
from django.core.management import CommandError
from django.utils import timezone

from routing.bulk import feeding, imports, staging
from routing.bulk.feeding import advance
from routing.bulk.imports import cancel_import, start_import, tidy_imports
from routing.bulk.leases import leased
from routing.bulk.models import Import, Part, StagedRow
from routing.models import Ask, Case, Change
from tests.bulk.files import numbered, texts, work_off
from tests.cascade import declare, drain


@pytest.fixture(autouse=True)
def question(transactional_db, teacher):
    return declare(teacher=teacher)


def test_cases_are_queued_at_once_and_answered_behind_live_ones(command, teacher, api):
    result = command("cases", "text,external_id,segment\nFirst,1,email\nSecond,2,\n")
    assert "2 new, 0 imported before, 0 rejected" in result.out
    assert not Case.objects.exists()

    work_off()
    api.submit("Live")
    assert [call["state"] for call in teacher.calls] == ["Live", "First", "Second"]
    first = Case.objects.get(external_id="1")
    assert (first.label, first.segment, first.origin) == ("billing", "email", "bulk")
    assert Import.objects.get().status == "done"
    assert not StagedRow.objects.exists()


def test_a_file_adds_only_what_earlier_ones_did_not_and_keeps_its_own_repeats(command):
    command("cases", "text\nSame\nSame\n")
    assert "0 new, 2 imported before" in command("cases", "text\nSame\nSame\n").out
    work_off()
    assert "2 new, 2 imported before" in command("cases", "text\nNew\nSame\nSame\nSame\n").out
    work_off()
    assert sorted(texts()) == ["New", "Same", "Same", "Same"]


def test_two_previews_of_one_file_add_it_once(upload):
    sources = [upload("labels", "text,label\nHello,sales\n") for _ in range(2)]
    for source in sources:
        start_import(source=source, by="test")
    work_off()
    assert sorted(Import.objects.values_list("added", "repeated")) == [(0, 1), (1, 0)]
    assert texts() == ["Hello"]


def test_each_rejected_row_is_named_and_the_rest_go_in(command):
    rows = [
        {"text": {"z": 1, "a": 2}},
        {"text": ""},
        {"text": "x" * 300_000},
        {"text": "Hello", "external_id": "1" * 256},
        {"text": "Hello", "source_url": "javascript:alert(1)"},
    ]
    content = "\n".join([*map(json.dumps, rows), "{oops"])
    with pytest.raises(CommandError, match="none was imported"):
        command("cases", content, "--strict")
    causes = ["is empty", "too large", "external_id", "source_url", "Not valid JSON"]
    lines = command("cases", content).err.splitlines()
    for number, (line, cause) in enumerate(zip(lines, causes, strict=True), 2):
        assert line.startswith(f"Line {number}: ")
        assert cause in line
    work_off()
    assert [list(state) for state in texts()] == [["z", "a"]]


def test_a_dry_run_previews_and_leaves_nothing(command):
    assert "'Hello'" in command("cases", "Body\nHello\n", "--text", "body", "--dry-run").out
    work_off()
    assert not Case.objects.exists()
    assert not StagedRow.objects.exists()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--segment", "channel"], "no column named 'channel'"),
        (["--label", "team"], "imported to be answered"),
        (["--segment", "a", "--external-id", "A"], "named for two fields"),
        (["--segment", "text"], "Name the column for text"),
        (["--encoding", "klingon"], "no text encoding"),
    ],
)
def test_options_that_do_not_fit_are_refused(command, flags, cause):
    with pytest.raises(CommandError, match=cause):
        command("cases", "text\nHello\n", *flags)


def test_cases_join_the_sample_only_as_a_random_draw(command, draws):
    draws.value = 0.0
    command("cases", "text\nPicked\n")
    command("cases", "text\nDrawn\n", "--random-draw")
    work_off()
    assert dict(zip(texts(), Case.objects.order_by("pk").values_list("sampled"), strict=True)) == {
        "Picked": (False,),
        "Drawn": (True,),
    }


def test_a_callers_probabilities_come_from_a_column(command):
    declare("fraud", teacher="caller", type="noul")
    content = 'text;probabilities\nA;0.99\nB;{"false": 0.98}\nC;0,5\nD;7\nE;true\n'
    assert "2 new, 0 imported before, 3 rejected" in command("cases", content, slug="fraud").out
    work_off()
    assert list(Case.objects.order_by("pk").values_list("label", flat=True)) == ["true", "false"]


def test_feeding_waits_for_the_teachers_and_can_be_stopped(command, monkeypatch):
    monkeypatch.setattr(feeding.NewCases, "size", 3)
    monkeypatch.setattr(feeding, "MOST_WAITING", 3)
    command("cases", numbered(20))
    work_off()
    work_off()
    assert Ask.objects.count() == Case.objects.count() == 3
    drain()
    work_off()
    cancel_import(source=Import.objects.get(), by="test")
    drain()
    work_off()
    tidy_imports()
    assert texts() == [f"Case {number}" for number in range(6)]
    assert not StagedRow.objects.exists()
    assert "after 6 rows" in Change.objects.latest("pk").summary


def test_a_worker_writes_nothing_once_its_import_is_cancelled(command):
    command("cases", numbered(3))
    with leased(Import.objects.get().pk) as source:
        advance(import_id=source.pk)
        cancel_import(source=Import.objects.get(), by="test")
        feeding._feed_batch(source)
    assert not Case.objects.exists()


def test_an_upload_is_read_afresh_after_its_worker_died(upload, monkeypatch):
    monkeypatch.setattr(imports, "PART_BYTES", 100)
    with monkeypatch.context() as dying:
        dying.setattr(staging, "_check_whole", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            upload("cases", numbered(50))
    Import.objects.update(leased_until=timezone.now())
    work_off()
    assert Import.objects.get().new == StagedRow.objects.count() == 50
    assert not Part.objects.exists()


def test_an_upload_that_was_cut_short_is_not_read(question):
    source = Import.objects.create(question=question, kind="cases", size=100)
    Part.objects.create(source=source, data=b"text\nHalf a ro")
    work_off()
    assert "interrupted" in Import.objects.get(status="failed").error


def test_a_label_retired_after_the_preview_rejects_its_rows(upload, teacher):
    source = upload("labels", "text,label\nA,sales\nB,billing\n")
    declare(teacher=teacher, criteria={"billing": None, "technical": None})
    start_import(source=source, by="test")
    work_off()
    assert texts() == ["B"]
    assert str(source.rejections.get()).startswith("Line 2: 'sales' is not a label")


def test_forgotten_previews_and_old_records_are_dropped(upload):
    upload("cases", "text\nPrivate\n")
    Import.objects.update(created_at=timezone.now() - timedelta(days=2))
    tidy_imports()
    assert (Import.objects.get().status, StagedRow.objects.count()) == ("cancelled", 0)
    Import.objects.update(created_at=timezone.now() - timedelta(days=31))
    tidy_imports()
    assert not Import.objects.exists()
