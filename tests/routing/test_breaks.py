"""When the audit breaks a question, on written histories."""

import pytest

from jevsite.db import writing
from routing.loop import LOOKED_AT, audit_whole_period, note_reference
from routing.models import Case, Loop
from routing.selectors import locked_loop
from tests.cascade import declare


@pytest.fixture
def question(db, teacher):
    return declare(teacher=teacher, target_agreement=0.9)


def audited(question, losses, *, digest=None):
    """Write a sampled case for each entry, a loss where it is true."""
    start = Case.objects.count()
    return Case.objects.bulk_create(
        Case(
            question=question,
            digest=digest if lost and digest else str(start + number),
            draw=0,
            sample_rate=0.02,
            sampled=True,
            audited=True,
            local_label="billing",
            reference="sales" if lost else "billing",
        )
        for number, lost in enumerate(losses)
    )


def look(question):
    """Let ten more cases come in, the first of them a loss, and return the loop."""
    for case in audited(question, [True] + [False] * 9):
        with writing():
            note_reference(locked_loop(question.pk), case)
    return Loop.objects.get()


def test_raising_the_target_does_not_judge_old_answers_by_it(question, teacher):
    audited(question, [number % 15 == 0 for number in range(1000)])
    declare(teacher=teacher, target_agreement=0.98)
    assert look(question).broken_at is None

    audited(question, [True] * 6)
    assert look(question).broken_at


def test_one_repeated_input_breaks_nothing_but_calls_for_a_new_certificate(question):
    Loop.objects.update(sample_at_certification=500)
    audited(question, [number % 2 for number in range(200)], digest="hot")
    loop = look(question)
    assert (loop.broken_at, loop.sample_at_certification) == (None, 0)


def test_a_slight_excess_shows_over_the_whole_of_a_long_period(question):
    audited(question, [number % 17 < 2 for number in range(4 * LOOKED_AT)])
    assert look(question).broken_at is None
    audit_whole_period(question_id=question.pk)
    assert Loop.objects.get().broken_at
