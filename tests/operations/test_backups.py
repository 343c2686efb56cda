"""Backups, and the move between SQLite and PostgreSQL."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from zipfile import ZipFile

import pytest
from django.apps import apps
from django.contrib.sessions.models import Session
from django.core.management import CommandError, call_command
from django.db import connection
from django.utils import timezone

from jevsite.operations import archive
from jevsite.operations.tables import Table
from routing.models import Case, CaseText, Change, Loop, Student
from tests.cascade import declare, stored
from tests.servers import Site

AWKWARD = {"z": 'tab\t "quote" \\N back\\slash\nline \u2028 😀', "a": [1.0, None]}


@pytest.fixture
def backup(transactional_db, api, teacher, person, tmp_path):
    question = declare(teacher=teacher)
    person("admin")
    api.submit(AWKWARD, external_id="7")
    stored(api.submit("deleted, but its id stays used")).delete()
    fields = {"version": 1, "labels": ["a"], "examples": 1}
    Student.objects.create(question=question, artifact=bytes(range(256)), **fields)
    call_command("backup", path := tmp_path / "backup.zip")
    return path


def contents():
    models = [model for model in apps.get_models() if model is not Change]
    return {model: list(model.objects.order_by("pk").values()) for model in models}


def rewritten(path, change):
    with ZipFile(path) as old, ZipFile(copy := path.with_name("changed.zip"), "w") as new:
        for name in old.namelist():
            new.writestr(name, change(name, old.read(name)))
    return copy


def test_a_restore_brings_back_every_row_and_needs_force_over_data(backup, api, client, person):
    before = contents()
    later = stored(api.submit("after the backup"))
    client.force_login(person("lead"))
    with pytest.raises(CommandError, match="--force"):
        call_command("restore", backup)
    assert Case.objects.count() == 2

    call_command("restore", backup, "--force")

    assert contents() == before
    assert not Session.objects.exists()
    assert stored(api.submit("ids are not given twice")).pk > later.pk
    assert backup.stat().st_mode & 0o077 == 0


def test_a_move_to_postgresql_and_back_changes_nothing(backup, api, postgres, tmp_path):
    before, case = contents(), Case.objects.get()
    with Site(tmp_path, DATABASE_URL=postgres.new_database()) as site:
        site.run("restore", backup)
        site.run("backup", moved := tmp_path / "moved.zip")
    with ZipFile(moved) as file:
        tables = json.loads(file.read("manifest.json"))["tables"]
    assert tables["routing_case"]["last_id"] > case.pk
    call_command("restore", moved, "--force")
    assert contents() == before
    assert list(CaseText.objects.get().state.items()) == list(AWKWARD.items())


def test_a_backup_is_of_one_moment_and_holds_no_writer_up(backup, api, monkeypatch):
    read = Table.read

    def submit():
        api.submit("meanwhile")
        connection.close()

    def read_while_cases_arrive(table):
        if table.model in (Case, CaseText):
            with ThreadPoolExecutor(1) as pool:
                pool.submit(submit).result()
        return read(table)

    monkeypatch.setattr(Table, "read", read_while_cases_arrive)
    manifest = archive.write_backup(path=backup.with_name("busy.zip"))
    assert manifest.cases == manifest.tables["routing_casetext"].rows == 1
    assert Case.objects.count() == 3


@pytest.mark.parametrize(
    ("member", "damage", "message"),
    [
        ("routing_decision.jsonl", lambda data: data[:-9], "damaged"),
        ("routing_decision.jsonl", lambda data: b"", "damaged"),
        ("routing_student.jsonl", lambda data: b"[1]\n", "damaged"),
        ("routing_answer.jsonl", lambda data: b"[1]\n", "damaged"),
        ("manifest.json", lambda data: b"{}", "damaged"),
        ("manifest.json", lambda data: data.replace(b"routing.0001", b"routing.0009"), "version"),
    ],
)
def test_a_damaged_backup_changes_nothing(backup, api, member, damage, message):
    api.submit("after the backup")
    before = contents()
    damaged = rewritten(backup, lambda name, data: damage(data) if name == member else data)
    with pytest.raises(CommandError, match=message):
        call_command("restore", damaged, "--force")
    assert contents() == before


def test_bad_paths_are_refused_by_name(backup):
    (cut := backup.with_name("cut.zip")).write_bytes(backup.read_bytes()[:2000])
    for command, path, message in [
        ("restore", cut, "damaged"),
        ("restore", backup.with_name("missing.zip"), "Cannot read"),
        ("backup", backup, "exists"),
        ("backup", backup.parent / "no" / "folder.zip", "Cannot write"),
    ]:
        with pytest.raises(CommandError, match=message):
            call_command(command, path)


def test_an_empty_store_is_taken_for_a_mistake(transactional_db, tmp_path):
    with pytest.raises(CommandError, match="store is empty"):
        call_command("backup", tmp_path / "backup.zip")


def test_a_restore_gives_way_to_a_trainer_at_work(backup, monkeypatch):
    monkeypatch.setattr(archive, "TRAINER_WAIT", timedelta(seconds=0.1))
    Loop.objects.update(leased_until=timezone.now() + timedelta(seconds=30))
    with pytest.raises(CommandError, match="being trained"):
        call_command("restore", backup, "--force")
