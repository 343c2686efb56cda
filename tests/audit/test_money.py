from datetime import timedelta

import pytest

from audit.staffing import staffing_of
from review.models import Item, Verdict
from tests.audit.support import findings_of, past, sampled, spot_checked
from tests.cascade import declare


@pytest.fixture
def priced(db, teacher):
    def declare_with(**costs):
        usual = {"review": 2, "mistake": 10, "teachers": {"main": 1}}
        return declare(teacher=teacher, costs=usual | costs)

    return declare_with


def test_savings_are_net_of_the_sample_reviews_and_spot_checks(priced):
    question = priced(student=0.01)
    past(question, 70)
    spot_checked(question, 9)
    spot_checked(question, 1, verdict="sales", reference="sales")
    past(question, 15, "teacher", reference="billing")
    past(question, 5, "reviewer", reference="billing", verdict="billing")

    money = findings_of(question).money

    bill = money.actual
    assert (bill.teachers, bill.sample, bill.student, bill.reviews, bill.spot_checks) == (
        20,
        10,
        1,
        10,
        20,
    )
    assert (money.saved_against_teacher, money.saved_against_people) == (100 - 61, 200 - 61)
    assert (bill.mistakes.value, money.teacher_only.mistakes.value) == pytest.approx((100, 0))
    assert (money.factor, money.ceiling) == pytest.approx((100 / 30, 5))
    assert (money.student_gain, money.student_harm.value) == pytest.approx((69, 80))
    assert money.student_pays is None


def test_a_teacher_that_the_policy_does_not_price_costs_what_was_recorded(question):
    past(question, 6)
    past(question, 4, "teacher", reference="billing")

    money = findings_of(question).money

    assert (money.actual.spent, money.saved_against_teacher) == (1, 1.5)
    assert money.actual.mistakes is money.actual.total is None


def test_a_free_teacher_gives_no_saving_to_speak_of(question):
    past(question, 6)

    money = findings_of(question).money

    assert money.saved_against_teacher is money.student_pays is None


def test_a_student_dearer_than_the_calls_it_spares_does_not_pay(priced, auditor):
    question = priced(student=0.5)
    past(question, 2)
    sampled(question, agreeing=8)

    assert findings_of(question).money.student_pays is False
    for path in ("/audit/queue/", "/audit/queue/money/"):
        assert "The student does not pay" in auditor.get(path).text


@pytest.mark.parametrize(("worse", "pays"), [(0, True), (40, False)])
def test_the_students_extra_mistakes_count_against_it(priced, worse, pays):
    question = priced()
    past(question, 300)
    spot_checked(question, 100 - worse, verdict="sales")
    spot_checked(question, worse, verdict="sales", reference="sales")

    assert findings_of(question).money.student_pays is pays


def test_a_lone_action_costs_only_where_it_is_taken(db, teacher):
    costs = {"review": 5, "actions": {"billing": {"sales": 100}}}
    question = declare(teacher=teacher, costs=costs)
    spot_checked(question, 1, "teacher", verdict="sales")
    spot_checked(question, 3, "reviewer", label="sales", verdict="sales")

    assert findings_of(question).money.actual.mistakes.value == pytest.approx(100)


def test_reviewers_needed_follow_from_volume_overlap_and_pace(teacher, person):
    question = declare(teacher=teacher, review={"overlap": 2})
    [case, *_] = past(question, 600, "reviewer", ago=timedelta(days=10))
    assert staffing_of(findings_of(question)).reviewers is None
    item = Item.objects.create(question=question, case=case, kind="waiting", state="done")
    Verdict.objects.create(
        item=item, question=question, person=person("lead"), label="billing", seconds=360
    )

    staffing = staffing_of(findings_of(question))

    assert (staffing.hours_a_day, staffing.reviewers) == pytest.approx((12, 2), rel=0.01)
