"""Erased text leaves the students too. With the real encoder."""

from datetime import timedelta

import pytest
from django.db.models import F

from routing.erasure.requests import erase_cases
from routing.erasure.students import GRACE, REFIT_EVERY, replace_stale_students
from routing.learning import students
from routing.learning.examples import training_labels
from routing.models import Case, Student
from tests.routing.test_learning import Traffic, loop


@pytest.fixture
def traffic(db, teacher, draws):
    return Traffic(teacher, draws).warm()


def erase(case):
    erase_cases(question_id=case.question_id, public_ids=[case.public_id], by="test")


def erase_a_training_case():
    case = Case.objects.get(pk=min(training_labels(loop())))
    text = case.text.state
    erase(case)
    return text


def let_pass(span):
    span += timedelta(minutes=1)
    Student.objects.update(created_at=F("created_at") - span, stale_since=F("stale_since") - span)


def test_a_student_that_learned_erased_text_is_replaced_and_deleted(traffic, api, monkeypatch):
    erase(Case.objects.get(public_id=api.submit("Arrived after the fit")["id"]))
    assert not Student.objects.exclude(stale_since=None).exists()

    first, learned, fit = loop().serving.student_id, [], students.fit
    text = erase_a_training_case()
    monkeypatch.setattr(
        students,
        "fit",
        lambda examples, **rest: learned.extend(examples.texts) or fit(examples, **rest),
    )
    let_pass(REFIT_EVERY)
    replace_stale_students()
    assert loop().serving.student_id == first

    traffic.until(lambda: loop().serving and not loop().serving.student.stale_since)
    replace_stale_students()
    assert learned
    assert text not in learned
    assert not Student.objects.exclude(stale_since=None).exists()


def test_with_no_successor_even_a_pinned_student_goes_in_the_end(traffic, api):
    version = loop().serving.student_version
    students.pin_student(question_id=loop().pk, version=version, by="test")
    erase_a_training_case()
    let_pass(GRACE)

    replace_stale_students()
    assert (loop().serving, loop().pinned) == (None, None)
    replace_stale_students()
    assert not Student.objects.exists()

    assert api.submit(traffic.text())["decision"]["source"] == "teacher"
    traffic.until(lambda: loop().serving)
    assert loop().serving.student_version > version
