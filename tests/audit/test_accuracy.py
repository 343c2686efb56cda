from collections import Counter

import numpy as np
import pytest

from audit.checks import COLUMNS, weigh_spot_checks
from audit.claims import claims_of
from audit.groups import groups_of
from audit.rates import counted_rate
from routing.templatetags.figures import interval, share
from routing.verdicts import settle_case
from tests.audit.support import SAMPLED, findings_of, past, sampled, spot_checked
from tests.cascade import declare


def test_accuracy_comes_from_spot_checks_alone(question):
    spot_checked(question, 9)
    spot_checked(question, 1, verdict="sales", reference="sales")
    spot_checked(question, 5, "teacher", verdict="sales")
    spot_checked(question, 5, "reviewer", label="sales", verdict="sales")
    past(question, 40, "reviewer", label="sales", reference="billing", verdict="sales")
    past(question, 30, outcome="sales")

    findings = findings_of(question)

    checks = findings.checks
    assert (checks.student.value, checks.student.n) == (pytest.approx(0.9), 10)
    assert checks.teacher_on_students_cases.value == 1
    assert (checks.teacher.value, checks.teacher.n) == (pytest.approx(0.5), 20)
    assert checks.automated.value == pytest.approx(9 / 15)
    assert checks.system.value == pytest.approx(14 / 20)
    apart = {name: (rate.value, rate.n) for name, rate in findings.not_random.items()}
    assert apart == {"queue": (0, 45), "outcomes": (0, 30)}


def test_a_spot_check_weighs_by_its_chance(question):
    spot_checked(question, 10, verdict="sales", chance=0.1)
    spot_checked(question, 9, chance=0.01)

    student = findings_of(question).checks.student

    assert student.value == pytest.approx(0.9)
    assert interval(student).endswith("n = 19 (worth 11)")


def test_a_correction_does_not_hide_the_mistake(question, person):
    [case] = spot_checked(question, 1, verdict="sales")
    settle_case(case=case, label="sales", person=person("lead"))

    assert findings_of(question).checks.system.value == 0


def test_peoples_own_decisions_measure_nothing(db):
    question = declare()
    spot_checked(question, 20, "reviewer")
    assert findings_of(question).checks.system.value is None

    spot_checked(question, 5, verdict="sales", reference="sales", referred=True)
    checks = findings_of(question).checks
    assert (checks.student.value, checks.system.value) == (0, pytest.approx(0.8))
    assert checks.teacher.value is None


def test_outcomes_measure_accuracy_once_every_case_gets_one(db, teacher):
    question = declare(teacher=teacher, outcomes_complete=True)
    past(question, 49, outcome="billing")
    past(question, 1, outcome="billing", reference="billing", **SAMPLED)
    past(question, 40, "teacher", outcome="sales", reference="billing")
    past(question, 10, "reviewer", outcome="sales", reference="billing")

    findings = findings_of(question)

    assert (findings.checks.system.value, findings.checks.system.n) == (0.5, 100)
    assert findings.checks.teacher.value == pytest.approx(0.5)
    assert not findings.not_random
    counted = [claims_of(findings, whose).accuracy.n for whose in ("decisions", "student")]
    assert counted == [90, 1]


def test_predicted_errors_stand_against_those_found(question):
    spot_checked(question, 40, claim=0.99)
    spot_checked(question, 10, claim=0.99, verdict="sales")
    spot_checked(question, 9, "teacher", claim=0.9)
    spot_checked(question, 1, "teacher", claim=0.9, verdict="sales")

    student, teacher = findings_of(question).forecasts

    assert (student.predicted, student.observed.value) == pytest.approx((0.01, 0.2))
    assert (student.overconfident, teacher.overconfident) == (True, False)


def simulated_spot_checks(random):
    """The first 2,000 cases are checked at 10% and mostly reach people; 18,000 more, at 1%."""
    early = np.arange(20_000) < 2000
    tier = np.digitize(random.random(len(early)) + 0.7 * early, [0.7, 0.95])
    right = {"student": 0.9, "teacher": np.array([0.9, 0.8, 0.4])[tier]}
    student, teacher = (random.random(len(tier)) < chance for chance in right.values())
    told = np.choose(tier, [student, teacher, True])
    truth = {
        "student": student[tier == 0].mean(),
        "teacher": teacher.mean(),
        "automated": told[tier < 2].mean(),
        "system": told.mean(),
    }
    chance = np.where(early, 0.1, 0.01)
    drawn = random.random(len(tier)) < chance
    rows = np.zeros(drawn.sum(), dtype=[*COLUMNS.items()])
    rows["truth"], rows["chance"] = "a", chance[drawn]
    rows["source"] = np.array(["student", "teacher", "reviewer"])[tier[drawn]]
    rows["person"] = np.where(rows["source"] == "reviewer", 1, np.nan)
    rows["told"], rows["reference"] = np.where([told[drawn], teacher[drawn]], "a", "b")
    rows["local_label"] = np.where(tier[drawn] == 0, rows["told"], "")
    return rows, truth


def test_intervals_cover_the_truth_where_unweighted_ones_miss_it():
    random, covered = np.random.default_rng(5), Counter()
    for _ in range(400):
        rows, truth = simulated_spot_checks(random)
        checks = weigh_spot_checks(rows, taught=True)
        for name, rate in truth.items():
            covered[name] += getattr(checks, name).lower <= rate <= getattr(checks, name).upper
        naive = counted_rate(int((rows["reference"] == "a").sum()), len(rows))
        covered["naive"] += naive.lower <= truth["teacher"] <= naive.upper

    assert covered.pop("naive") < 0.5 * 400
    assert min(covered.values()) >= 0.94 * 400


def test_a_failing_segment_is_flagged_among_many_unlucky_ones(question):
    for number in range(30):
        sampled(question, agreeing=8, losses=2 * (number < 3), segment=f"s{number}")
    sampled(question, agreeing=4, losses=6, segment="bad")

    groups, tested = groups_of(findings_of(question), "segment")

    assert tested == 31
    assert [group.name for group in groups if group.disagrees] == [groups[0].name] == ["bad"]
    assert groups[0].agreement.value == 0.4


def test_a_label_with_many_errors_is_flagged(question):
    spot_checked(question, 100)
    spot_checked(question, 15, label="sales", reference="sales")

    groups, _ = groups_of(findings_of(question), "label")

    found = [(group.name, group.accuracy.value, group.errs, group.disagrees) for group in groups]
    assert found == [("sales", 0, True, False), ("billing", 1, False, False)]


def test_brier_parts_confusions_and_shortlists_of_the_decisions(question):
    for claim, right in ((0.2, 10), (0.8, 40)):
        spot_checked(question, right, claim=claim)
        spot_checked(question, 50 - right, claim=claim, verdict="sales")
    spot_checked(question, 7, "reviewer")

    claims = claims_of(findings_of(question), "decisions")

    brier, [confusion] = claims.brier, claims.confusions
    parts = (brier.score, brier.reliability, brier.resolution, brier.uncertainty)
    assert parts == pytest.approx((0.16, 0, 0.09, 0.25))
    assert claims.curve.aurc == pytest.approx(0.5 * 0.2 + 0.5 * 0.5)
    assert (confusion.said, confusion.truth, confusion.cases) == ("billing", "sales", 50)
    assert (claims.shortlist_coverage.value, claims.shortlist_length) == pytest.approx((0.5, 1))


def test_the_operating_point_is_what_the_student_really_answered(question):
    sampled(question, agreeing=27, losses=3)
    past(question, 10, "teacher", claim=0.4, reference="sales", **SAMPLED)

    share, error = claims_of(findings_of(question), "imitation").operating_point

    assert (share.value, error.value) == pytest.approx((0.75, 0.1))


def test_claims_narrow_to_a_segment_and_a_label(question):
    spot_checked(question, 1, segment="chat")
    spot_checked(question, 2, segment="chat", label="sales")
    spot_checked(question, 4, label="sales")

    assert (
        claims_of(findings_of(question, segment="chat"), "student", label="sales").accuracy.n == 2
    )


def test_a_teacher_with_bare_labels_claims_nothing(question):
    spot_checked(question, 3)

    claims = claims_of(findings_of(question), "teacher:main")

    assert (claims.accuracy.n, claims.brier, claims.bins) == (3, None, [])


def test_rounding_never_flatters():
    assert [share(value) for value in (0, 0.0001, 0.5, 0.9996, 1)] == [
        "0%",
        "<0.1%",
        "50%",
        ">99.9%",
        "100%",
    ]
    # The exact lower end is 97.99%.
    assert interval(counted_rate(182, 182)) == "97.9% to 100%, n = 182"
