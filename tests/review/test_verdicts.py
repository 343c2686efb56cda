from review import upkeep
from review.models import Verdict
from routing.learning.examples import training_labels
from routing.models import Case, Loop, Referral, StandingVerdict
from tests.cascade import TEAMS
from tests.review.desk import Desk, fresh, queue, send, told

STANDING = {"standing_verdict_days": 1}


def taught():
    return training_labels(Loop.objects.get())


def test_a_verdict_decides_the_case_tells_the_caller_and_trains(api):
    queue(teacher=None)
    case = api.submit("Can I buy ten more seats?")

    Desk("ana").work("sales")

    decision = api.read(case)["decision"]
    assert (decision["label"], decision["source"]) == ("sales", "reviewer")
    assert told(Case.objects.get()) == [("case.decided", "sales")]
    assert list(taught().values()) == ["sales"]


def test_an_undo_reaches_the_label_and_the_caller_and_overwrites_nothing():
    queue(teacher=None)
    case, _ = send("first"), send("second")
    desk = Desk("a").open().answer("sales")

    desk.undo()

    assert desk.state == "first"
    assert (fresh(case).status, fresh(case).decision, taught()) == ("with_reviewer", None, {})
    assert Desk("b").open().state == "second"

    desk.answer("billing")

    assert taught() == {case.pk: "billing"}
    assert [each.label for each in case.decisions.all()] == ["sales", "", "billing"]
    assert told(case) == [
        ("case.decided", "sales"),
        ("case.corrected", ""),
        ("case.corrected", "billing"),
    ]


def test_a_repeated_undo_or_a_late_copy_of_the_answer_changes_nothing():
    queue()
    case = send("only")
    desk = Desk("a").open().answer("sales").undo()

    assert desk.act("undo", desk.last).state == "only"
    assert desk.act("verdict", desk.last, label="sales").status == 409
    assert (fresh(case).verdict, case.decisions.count()) == ("", 2)


def test_undoing_a_follow_up_gives_the_caller_the_earlier_answer_back():
    queue()
    case = send("only", origin="gateway")

    Desk("a").open().answer("sales").undo()

    assert (fresh(case).label, fresh(case).source) == ("billing", "teacher")
    assert [label for _, label in told(case)] == ["billing", "sales", "billing"]


def test_an_amendment_corrects_the_caller_in_one_step():
    queue()
    case = send("only")
    desk = Desk("a").open().answer("sales")
    url = f"/review/queue/{desk.last.pk}/amend/"
    assert url in desk.open("history/").html

    desk.client.post(url, {"label": "billing"})

    assert told(case) == [("case.decided", "sales"), ("case.corrected", "billing")]
    assert fresh(case).verdict == "billing"
    assert "amended already" in desk.client.post(url, {"label": "technical"}).text


def test_identical_waiting_cases_are_reviewed_once_and_undone_together():
    queue()
    cases = [send("same") for _ in range(14)]
    desk = Desk("a").open()
    assert "held by others" in Desk("b").open().html

    desk.answer("sales")
    upkeep.deliver_verdicts()

    assert desk.state is None
    assert {fresh(case).label for case in cases} == {"sales"}
    assert Verdict.objects.count() == 1

    desk.undo()
    upkeep.deliver_verdicts()
    assert {fresh(case).status for case in cases} == {"with_reviewer"}

    desk.answer("billing")
    upkeep.deliver_verdicts()
    assert {fresh(case).label for case in cases} == {"billing"}
    assert not Referral.objects.exists()


def test_a_verdict_does_not_stand_unless_the_admin_says_so():
    queue()
    send("same")
    Desk("a").work("sales")

    assert send("same").status == "with_reviewer"


def test_a_standing_verdict_answers_repeats_until_it_expires():
    queue(review=STANDING)
    case = send("same")
    Desk("a").work("sales")
    assert send("same").label == "sales"

    StandingVerdict.objects.update(expires_at=case.created_at)

    assert send("same").status == "with_reviewer"


def test_a_correction_or_an_undo_reaches_everyone_who_got_the_standing_verdict():
    queue(review=STANDING)
    send("same")
    desk = Desk("a").open().answer("sales")
    repeat = send("same")

    desk.client.post(f"/review/queue/{desk.last.pk}/amend/", {"label": "technical"})
    assert fresh(repeat).label == send("same").label == "technical"

    desk.open().undo()
    assert not StandingVerdict.objects.exists()
    assert fresh(repeat).status == "with_reviewer"

    desk.answer("billing")
    assert [label for _, label in told(repeat)] == ["sales", "technical", "", "billing"]


def test_overlap_needs_different_people_and_hides_what_the_first_said():
    queue(review={"overlap": 2})
    case = send("only")
    first = Desk("first-person").open().answer("technical", note="a private thought")
    assert (first.state, fresh(case).status) == (None, "with_reviewer")
    assert "needs another person" in first.html

    second = Desk("b").open()
    assert "first-person" not in second.html
    assert "a private thought" not in second.html
    second.answer("technical")

    assert fresh(case).decision.reason == "2 people agreed."


def test_overlap_can_be_for_a_share_of_cases():
    queue(review={"overlap": 2, "overlap_share": 0.3})
    for number in range(30):
        send(f"case {number}")

    Desk("a").work("sales")

    assert 3 <= len(Desk("b").work("sales")) <= 16
    assert not Case.objects.exclude(status="decided").exists()


def test_disagreement_goes_to_a_lead_who_sees_no_names():
    queue(review={"overlap": 2})
    case = send("only")
    first = Desk("first-person").open().answer("sales", note="Mentions a price")
    Desk("second-person").work("billing")
    assert Desk("third").open().state is None

    lead = Desk("lead", "lead").open("disputes/")

    assert "Mentions a price" in lead.html
    assert "-person" not in lead.html + lead.client.get(f"/cases/{case}/").text
    lead.answer("sales")
    assert (fresh(case).label, fresh(case).decision.person) == ("sales", lead.user)
    assert "first-person" in lead.client.get(f"/cases/{case}/").text
    assert first.undo().status == 409


def test_a_lead_does_not_judge_their_own_verdict():
    queue(review={"overlap": 2})
    send("only")
    lead = Desk("lead", "lead").open().answer("sales")
    Desk("b").work("billing")

    assert lead.open("disputes/").state is None
    assert Desk("other", "lead").open("disputes/").state == "only"


def test_cannot_tell_goes_to_a_lead_and_if_they_cannot_either_the_caller_is_told(draws):
    queue(teacher=None)
    draws.value = 0.2
    case = send("???")
    Desk("a").open().answer("")
    assert fresh(case).status == "with_reviewer"

    lead = Desk("lead", "lead").open("disputes/").answer("")

    assert (fresh(case).decision.reason, fresh(case).label) == ("A lead could not tell.", "")
    assert not fresh(case).awaits_reference

    lead.undo().answer("sales")
    assert fresh(case).label == fresh(case).reference == "sales"


def test_rewording_or_retiring_an_option_keeps_the_verdicts():
    queue()
    kept, _ = send("kept"), send("open")
    desk = Desk("a").open().answer("sales")

    queue(criteria={"sales": "New purchases", "technical": TEAMS["technical"]})

    assert desk.answer("billing").status == 400
    assert 'value="billing"' not in desk.html
    assert "New purchases" in desk.html
    assert taught()[kept.pk] == "sales"
