import subprocess
import sys

import pytest

from review.admission import admit_cases
from review.models import Lease, Verdict
from review.selectors import backlog
from routing.models import CaseText, Referral
from routing.verdicts import settle_case
from tests.review.desk import Desk, fresh, let_pass, queue, send, told
from tests.servers import ROOT


def test_a_case_is_held_by_no_more_people_than_it_needs():
    queue(review={"overlap": 2})
    send("only")

    assert [Desk(name).open().state for name in "abc"] == ["only", "only", None]


@pytest.mark.parametrize("store", ["sqlite", "postgres"])
def test_twenty_simultaneous_reviewers_give_each_case_exactly_its_verdicts(store, request):
    url = request.getfixturevalue("postgres").new_database() if store == "postgres" else ""
    command = ["benchmarks.review", "drain", "--cases", "60", "--database-url", url]

    done = subprocess.run(
        [sys.executable, "-m", *command], cwd=ROOT, capture_output=True, text=True
    )

    assert done.returncode == 0, done.stdout + done.stderr
    assert "60 of 60" in done.stdout


def test_a_case_is_queued_and_counted_once_however_often_it_is_sent_or_admitted(draws):
    question = queue()
    draws.value = 0.05
    for _ in range(2):
        case = send("referred, and a spot check too", idempotency_key="once")
        admit_cases()

    counts = backlog(question.pk)
    assert (counts.waiting, counts.others) == (1, 0)
    assert len(Desk("a").work("sales")) == len(told(case)) == 1


def test_reloading_keeps_the_same_case():
    queue()
    send("first"), send("second")
    desk = Desk("a")

    assert desk.open().lease == desk.open().lease
    assert Lease.objects.count() == 1


def test_nothing_left_differs_from_held_by_others():
    queue()
    send("only")
    first, second = Desk("a").open(), Desk("b").open()
    assert "The rest is held by others" in second.html

    first.answer("sales")

    assert "Nothing left" in second.open().html


def test_an_idle_lease_returns_by_itself_and_a_renewed_one_does_not():
    queue()
    send("only")
    first, second = Desk("a").open(), Desk("b")
    lease = first.lease
    let_pass(minutes=4)
    assert first.act("renew").status == 204
    let_pass(minutes=4)
    assert second.open().state is None

    let_pass(minutes=2)

    assert second.open().state == "only"
    assert first.act("renew", lease).status == 409


def test_a_late_answer_counts_unless_someone_else_has_the_case():
    queue()
    kept, lost = send("kept"), send("lost")
    slow, other = Desk("slow").open(), Desk("other")
    let_pass(hours=1)
    slow.answer("sales")
    let_pass(hours=1)
    other.open()

    slow.answer("sales")

    assert (fresh(kept).label, fresh(lost).label) == ("sales", "")
    assert slow.status == 409
    assert "Not saved. Someone else has taken this case" in slow.html


def test_one_request_records_the_verdict_and_brings_the_next_case():
    queue()
    first, _ = send("first"), send("second")

    desk = Desk("a").open().answer("sales", note="Wants a quote")

    assert desk.state == "second"
    assert "Saved: sales" in desk.html
    assert fresh(first).decision.person == desk.user
    assert Verdict.objects.get().note == "Wants a quote"


def test_a_double_submit_counts_once():
    queue()
    case, _ = send("first"), send("second")
    desk = Desk("a").open().answer("sales")

    assert desk.act("verdict", desk.last, label="sales").status == 200
    assert desk.act("verdict", desk.last, label="billing").status == 409

    assert desk.state == "second"
    assert Verdict.objects.count() == case.decisions.count() == 1


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({}, "No answer was chosen"),
        ({"label": "nonsense"}, "is not a label"),
        ({"label": "sa\0les"}, "is not a label"),
        ({"label": "sales", "note": "a\0b"}, "NUL byte"),
        ({"label": "sales", "note": "x" * 2001}, "too long"),
    ],
)
def test_a_bad_answer_is_refused_and_the_case_stays_on_screen(fields, cause):
    queue()
    send("only")

    desk = Desk("a").open().act("verdict", **fields)

    assert (desk.status, desk.state) == (400, "only")
    assert cause in desk.html
    assert not Verdict.objects.exists()


def test_a_skip_hides_the_case_from_that_reviewer_alone():
    queue()
    send("only")

    first = Desk("a").open().act("skip")

    assert first.state is None
    assert Desk("b").open().state == "only"


def test_a_case_that_everyone_skipped_is_not_stranded():
    queue()
    send("only")
    desk = Desk("a").open().act("skip")
    assert "You skipped 1" in desk.html

    desk.client.post("/review/queue/skipped/")
    assert desk.open().state == "only"
    desk.act("skip")
    let_pass(days=1)
    assert desk.open().state == "only"
    assert desk.act("skip").undo().state == "only"


def test_the_riskiest_case_comes_first_and_then_the_oldest():
    queue()
    for state, billing in [("mild", 0.65), ("older", 0.4), ("newer", 0.4), ("middling", 0.5)]:
        send(state, billing=billing)

    assert Desk("a").work("sales") == ["older", "newer", "middling", "mild"]


def test_risk_is_what_a_mistake_costs_not_how_likely_it_is():
    queue(costs={"exceptions": {"technical": {"billing": 9}, "billing": {"technical": 9}}})
    send("likely, cheap", probabilities={"billing": 0.5, "sales": 0.5})
    send("unlikely, dear", probabilities={"billing": 0.9, "technical": 0.1})

    assert Desk("a").work("sales") == ["unlikely, dear", "likely, cheap"]


def test_an_old_case_overtakes_riskier_new_ones():
    queue(review={"ageing_hours": 1})
    send("old", billing=0.69)
    let_pass(minutes=61)
    send("new", billing=0.4)

    assert Desk("a").work("sales") == ["old", "new"]


def test_a_waiting_caller_comes_before_a_riskier_follow_up():
    queue()
    send("answered already", billing=0.4, origin="gateway")
    send("waiting", billing=0.65)

    assert Desk("a").work("sales") == ["waiting", "answered already"]


def test_a_case_settled_elsewhere_or_erased_is_never_served():
    queue()
    settled, erased, _ = send("settled"), send("erased"), send("real")
    desk = Desk("a").open()
    settle_case(case=settled, label="sales", person=None)
    CaseText.objects.filter(case=erased).delete()

    assert desk.work("sales") == ["real"]
    assert "erased" in fresh(erased).decision.reason
    assert not Referral.objects.exists()
