"""Reading the environment, and showing what is in force."""

import json

import pytest

from jevsite.environment import open_data_folder, read_environment
from tests.servers import Site


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DATABASE_URL", "mysql://jevsite:hunter2@db/jevsite"),
        ("DATABASE_URL", "postgresql://jevsite:hunter2/x@db/jevsite"),
        ("REDIS_URL", "localhost:6379"),
        ("JEVSITE_EMAIL_URL", "imap://me:hunter2@mail"),
        ("JEVSITE_SITE_URL", "https://example.com/jevsite"),
        ("JEVSITE_TIME_ZONE", "Mars/Olympus"),
        ("JEVSITE_PROXIES", "-1"),
        ("JEVSITE_DEBUG", "perhaps"),
    ],
)
def test_a_bad_value_stops_start_up_and_is_named_without_its_secret(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(SystemExit, match=f"^{name}: ") as stop:
        read_environment()
    assert "hunter2" not in str(stop.value)


def test_a_data_folder_that_cannot_be_made_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(SystemExit, match="JEVSITE_DATA_DIR: cannot use"):
        open_data_folder(tmp_path / "file" / "data")


def test_settings_are_shown_without_secrets_and_typos_are_pointed_out(tmp_path):
    variables = {
        "DATABASE_URL": "postgresql://jevsite:hunter2@127.0.0.1:9/jevsite?password=hunter2",
        "JEVSITE_SECRET_KEY": "hunter2",
        "JEVSITE_TEACHER_MAIN": "hunter2",
        "JEVSITE_TIMEZONE": "Asia/Tokyo",
    }
    done = Site(tmp_path, **variables).run("settings", "--json")
    shown = json.loads(done.stdout)
    assert shown["DATABASE_URL"] == "postgresql://127.0.0.1:9/jevsite"
    assert (shown["JEVSITE_TIME_ZONE"], shown["JEVSITE_TEACHER_MAIN"]) == ("UTC", "…")
    assert "hunter2" not in done.stdout
    assert done.stderr == "JEVSITE_TIMEZONE is set, but jevsite has no such setting.\n"


def test_the_deployment_checks_pass_behind_tls(tmp_path):
    site = Site(tmp_path, JEVSITE_SITE_URL="https://jev.example.com")
    assert "no issues" in site.run("check", "--deploy", "--fail-level", "WARNING").stdout
