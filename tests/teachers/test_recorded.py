import os

import pytest

from routing.teachers import Endpoint, Opinion, Refusal, TeacherUnavailable, ask
from tests.teachers.support import CASE, TEAM, URGENT


@pytest.fixture
def path(tmp_path):
    return tmp_path / "recording"


def answer(path, state, prompt=TEAM):
    return ask(Endpoint("recorded", path=str(path)), state, [prompt]).answers[0]


def test_the_rest_of_the_probability_is_spread_evenly(path):
    path.write_text("text;teacher;teacher_p\nOne;Lockers;0,5\nTwo;other;\nThree;TRUE;0,75\n")

    assert answer(path, "One") == Opinion(
        "lockers", {"billing": 0.25, "lockers": 0.5, "other": 0.25}
    )
    assert answer(path, "Two") == Opinion("other", None)
    assert answer(path, "Three", URGENT) == Opinion("true", {"true": 0.75, "false": 0.25})


def test_an_object_is_found_whatever_the_order_of_its_keys(path):
    path.write_text('{"text": {"a": 1, "b": 2}, "teacher": "other"}\n')

    assert answer(path, {"b": 2, "a": 1}).label == "other"


def test_an_unknown_text_or_label_is_a_refusal(path):
    path.write_text("text,teacher\nOne,sales\n")

    assert answer(path, "Two") == Refusal("The recording does not hold this case.")
    assert "not one of the options" in answer(path, "One").reason


def test_the_file_is_read_again_only_when_its_version_changes(path):
    path.write_text("text,teacher\nOne,billing\n")
    assert answer(path, "One").label == "billing"
    modified = path.stat().st_mtime_ns

    path.write_text("text,teacher\nOne,lockers\n")
    os.utime(path, ns=(modified, modified))
    assert answer(path, "One").label == "billing"

    os.utime(path, ns=(modified, modified + 10**9))
    assert answer(path, "One").label == "lockers"


@pytest.mark.parametrize("content", [None, f"{CASE},billing\n", "text,teacher\n"])
def test_an_unreadable_recording_needs_an_admin(path, content):
    if content:
        path.write_text(content)

    with pytest.raises(TeacherUnavailable, match="recording cannot be read") as raised:
        answer(path, CASE)

    assert raised.value.needs_admin
    assert CASE not in str(raised.value)
