"""Each case counts once, and as what it was, when driven through the real queue."""

import pytest

from audit.agreement import current_agreement
from audit.alerts import open_alerts, update_alerts
from audit.groups import groups_of
from audit.status import question_status
from audit.words import summary
from review import upkeep
from review.admission import admit_cases
from routing.models import Case, Loop
from routing.outcomes import record_outcome
from routing.selectors import loops
from routing.whatif.forecast import what_if
from tests.audit.support import break_for_real, findings_of, past, sampled
from tests.cascade import declare
from tests.review.desk import Desk, import_rows, let_pass, queue, recall_all, send, spot_checked

pytestmark = pytest.mark.django_db


def test_imported_outcomes_are_not_decisions_that_were_right(tmp_path):
    question = queue(outcomes_complete=True)
    record_outcome(case=send("live", billing=0.95), label="sales")

    import_rows(tmp_path, question, [{"text": f"old {n}", "outcome": "sales"} for n in range(9)])

    accuracy = question_status(question)["accuracy"]
    assert (accuracy["estimate"], accuracy["n"]) == (0, 1)


def test_picked_cases_say_nothing_of_the_teacher(teacher):
    question = declare(teacher=teacher, outcomes_complete=True)
    picked = {"draw": 1, "sample_rate": 0, "outcome": "sales"}
    past(question, 3, "teacher", reference="billing", outcome="billing")
    past(question, 1, **picked)
    past(question, 1, "teacher", reference="billing", **picked)

    accuracy = question_status(question)["accuracy"]

    assert (accuracy["teacher"]["estimate"], accuracy["teacher"]["n"], accuracy["n"]) == (1, 3, 5)


def test_only_reviews_that_happened_are_charged_and_the_rest_is_owed(auditor):
    question = queue(costs={"review": 2, "mistake": 10})
    for state in ("same", "same", "same"):
        send(state)
    Desk("a").open().answer("sales").undo().answer("billing")
    send("followed up", origin="gateway")
    send("waiting")
    admit_cases()
    savings = question_status(question)["savings"]
    assert (savings["spent"], savings["owed"], savings["against_people_only"]) == (2, 4, 4)
    assert "Reviews still owed" in auditor.get("/audit/queue/money/").text

    let_pass(days=8)
    upkeep.expire_items()

    savings = question_status(question)["savings"]
    assert (savings["spent"], savings["owed"], savings["against_people_only"]) == (2, 2, 6)


def test_a_case_that_waits_again_is_still_one_case():
    question = queue()
    send("undone")
    Desk("a").open().answer("sales").undo()
    send("recalled", billing=0.8)
    queue(costs={"review": 0.1})

    recall_all(question)

    loop = loops().get()
    assert Case.objects.filter(status="with_reviewer").count() == 2
    assert question_status(question)["cases"] == 2
    assert what_if(loop, loop.question.policy.spec).cases_a_day == 2


def test_a_case_that_waits_for_a_teacher_is_traffic(teacher):
    question = queue(teacher=teacher)

    send("waiting")

    assert question_status(question)["cases"] == 1
    assert what_if(question.loop, question.policy.spec).cases_a_day == 1


def test_a_standing_verdict_is_automated_and_its_mistakes_count(draws):
    question = queue(review={"standing_verdict_days": 1})
    send("same")
    Desk("a").work("sales")
    spot_checked(draws, "same")
    Desk("b").work("billing")

    findings = findings_of(question)

    assert findings.traffic.automated.value == 0.5
    assert (findings.checks.automated.value, findings.checks.automated.n) == (0, 1)
    assert "by a standing verdict" in summary(findings)["What is automated"]


def test_overflow_alerts_until_it_is_gone():
    queue(review={"daily_capacity": 1})
    for state in ("one", "two", "three"):
        send(state)
    admit_cases()
    update_alerts()
    alert = open_alerts().get()
    assert (alert.kind, alert.message[-12:]) == ("overflow", "capacity: 2.")

    Desk("a").work("sales")
    update_alerts()

    assert not open_alerts().exists()


def test_a_raised_target_starts_the_groups_and_a_later_break_afresh(api, teacher, draws):
    question = declare(teacher=teacher, target_agreement=0.8)
    sampled(question, agreeing=50, losses=10, segment="earlier")
    declare(teacher=teacher, target_agreement=0.98)
    assert groups_of(findings_of(question), "segment") == ([], 0)

    break_for_real(api, teacher, draws)

    broken = current_agreement(Loop.objects.get())
    assert (broken.status.value, broken.estimate) == ("BROKEN", 0)
    assert [group.name for group in groups_of(findings_of(question), "segment")[0]] == [""]
