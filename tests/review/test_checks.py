"""Spot checks, gold cases and references: all served blind."""

import re

from review import upkeep
from review.admission import admit_cases
from review.leading import correct_case, set_gold
from review.models import Item
from routing.models import Case, StandingVerdict
from routing.stats.spot_checks import spot_check_rate
from tests.cascade import drain
from tests.review.desk import SURE, Desk, fresh, let_pass, queue, send, spot_checked, told


def test_the_rate_falls_once_there_are_two_hundred():
    assert [spot_check_rate(done) for done in (0, 199, 200)] == [0.1, 0.1, 0.01]


def test_only_the_lowest_draws_of_live_traffic_are_checked(draws):
    queue()
    for state, draws.value in [("low", 0.09), ("sampled", 0.11), ("unsampled", 0.9)]:
        send(state, billing=SURE)
    spot_checked(draws, "imported", origin="history")

    assert Desk("a").work("sales") == ["low"]


def test_after_two_hundred_checks_the_bar_is_lower(draws):
    question = queue()
    done = {"draw": 0.5, "sample_rate": 1, "sampled": True, "verdict": "sales", "spot_rate": 0.1}
    Case.objects.bulk_create(Case(question=question, **done) for _ in range(200))
    draws.value = 0.05
    send("too high now", billing=SURE)
    case = spot_checked(draws, "low")

    assert Desk("a").work("sales") == ["low"]
    assert fresh(case).spot_rate == 0.01


def test_a_spot_check_measures_and_changes_nothing_else(draws):
    queue(review={"standing_verdict_days": 1})
    case = spot_checked(draws, "only")
    desk = Desk("a").open().answer("sales")

    case = fresh(case)
    assert (case.verdict, case.spot_rate) == ("sales", 0.1)
    assert (case.label, case.reference, len(told(case))) == ("billing", "billing", 1)
    assert not StandingVerdict.objects.exists()

    desk.undo()
    assert (fresh(case).verdict, fresh(case).spot_rate) == ("", None)
    desk.answer("technical")
    desk.client.post(f"/review/queue/{desk.last.pk}/amend/", {"label": "billing"})
    assert (fresh(case).verdict, fresh(case).spot_rate, len(told(case))) == ("billing", 0.1, 1)


def test_a_lead_who_acts_on_a_failed_spot_check_does_not_remove_it_from_the_evidence(draws):
    queue()
    case = spot_checked(draws, "only")
    Desk("a").work("sales")

    correct_case(case=case, label="sales", by=Desk("lead", "lead").user)

    assert (fresh(case).label, fresh(case).spot_rate) == ("sales", 0.1)


def test_a_referred_spot_check_is_one_blind_item_whose_verdict_does_not_stand(draws):
    queue(review={"standing_verdict_days": 1})
    case = spot_checked(draws, "only", billing=0.5)
    desk = Desk("a").open()
    assert desk.lease.blind

    desk.answer("sales")

    assert (desk.state, fresh(case).label, fresh(case).spot_rate) == (None, "sales", 0.1)
    assert not StandingVerdict.objects.exists()


def test_a_spot_check_answered_before_the_teacher_settles_the_later_referral(draws, teacher):
    queue(teacher=teacher)
    case = spot_checked(draws, "only", needs_person=True)
    Desk("a").work("sales")
    assert fresh(case).status == "with_teacher"

    drain()
    admit_cases()

    assert (fresh(case).label, fresh(case).source) == ("sales", "reviewer")


def test_a_spot_check_whose_option_was_retired_before_the_referral_is_asked_again(draws, teacher):
    queue(teacher=teacher)
    case = spot_checked(draws, "only", needs_person=True)
    desk = Desk("a").open().answer("sales")

    queue(teacher=teacher, criteria={"billing": None, "technical": None})
    drain()

    assert desk.work("technical") == ["only"]
    assert fresh(case).label == "technical"


def test_a_risky_spot_check_answered_early_expires_with_the_others(draws):
    queue()
    easy, hard = spot_checked(draws, "easy"), spot_checked(draws, "hard", billing=0.5)
    desk = Desk("a").open()
    assert desk.state == "hard"
    desk.answer("sales")
    let_pass(days=8)

    upkeep.expire_items()

    assert desk.open().state is None
    assert fresh(hard).label == "sales"
    assert fresh(hard).spot_rate is fresh(easy).spot_rate is None


def test_a_risky_spot_check_answered_early_counts_when_its_turn_comes(draws):
    queue()
    easy, hard = spot_checked(draws, "easy"), spot_checked(draws, "hard", billing=0.5)

    assert Desk("a").work("sales") == ["hard", "easy"]
    assert fresh(hard).spot_rate == fresh(easy).spot_rate == 0.1


def test_no_more_spot_checks_are_open_than_the_limit_whether_referred_or_not(draws):
    queue(review={"open_spot_checks": 2})
    for number in range(4):
        spot_checked(draws, f"case {number}", billing=0.5 if number % 2 else SURE)
        admit_cases()

    opened = Item.objects.exclude(spot_rate=None).order_by("case")
    assert [item.case.text.state for item in opened] == ["case 0", "case 1"]


def test_checks_and_gold_get_their_share_under_a_backlog(draws):
    queue(review={"sample_share": 0.25, "gold_share": 0.25})
    lead = Desk("lead", "lead").user
    for number in range(20):
        set_gold(case=send(f"gold {number}", billing=SURE), label="sales", by=lead)
        spot_checked(draws, f"check {number}")
    for number in range(40):
        send(f"waiting {number}")
    desk, served = Desk("a").open(), []

    for _ in range(40):
        served.append(desk.state.split()[0])
        desk.answer("sales")

    assert 5 <= served.count("gold") <= 15
    assert 5 <= served.count("check") <= 15


def test_gold_is_served_once_to_each_person_and_leaves_its_case_alone():
    queue(review={"gold_share": 0.5, "overlap": 2})
    gold = send("gold", billing=SURE)
    set_gold(case=gold, label="sales", by=Desk("lead", "lead").user)
    assert Desk("early").open().state is None
    for number in range(8):
        send(f"case {number}")

    assert [Desk(name).work("technical").count("gold") for name in "ab"] == [1, 1]
    assert (fresh(gold).label, fresh(gold).verdict) == ("billing", "")


def test_blind_pages_are_the_same_whatever_the_case_is_and_whatever_the_model_said(draws):
    options = {f"option-{number}": None for number in range(12)}
    queue(criteria=options, review={"blind_share": 1, "gold_share": 0.5})
    lead = Desk("lead", "lead").user
    set_gold(case=send("text 1", probabilities={"option-1": 1}), label="option-1", by=lead)
    spot_checked(draws, "text 2", probabilities={"option-2": 1})
    for number in range(3, 9):
        send(f"text {number}", probabilities={f"option-{number}": 0.6, "option-0": 0.4})
    desk, pages = Desk("a").open().answer("option-0"), {}

    while desk.lease:
        similar = desk.client.get(f"/review/queue/{desk.lease.pk}/similar/").text
        varying = r"[0-9a-f-]{36}|\w{64}|text \d|\d today"
        pages[desk.state] = re.sub(varying, "", desk.html + similar)
        desk.answer("option-0")

    assert {"text 1", "text 2", "text 8"} <= set(pages)
    assert len(set(pages.values())) == 1


def test_a_share_of_ordinary_cases_is_blind_and_the_rest_show_the_suggestion():
    queue(review={"blind_share": 0.3})
    for number in range(20):
        send(f"case {number}")
    desk, hinted = Desk("a").open(), []

    while desk.lease:
        hinted.append("Suggested" in desk.html)
        assert hinted[-1] != desk.lease.blind
        desk.answer("sales")

    assert 2 <= hinted.count(False) <= 11


def test_with_no_teacher_sampled_cases_are_blind_oldest_first_and_give_the_reference(draws):
    queue(teacher=None)
    draws.value = 0.2
    cases = [send(f"case {number}") for number in range(3)]
    desk = Desk("a").open()
    assert desk.lease.blind

    assert desk.work("sales") == ["case 0", "case 1", "case 2"]
    assert {(fresh(c).reference, fresh(c).awaits_reference) for c in cases} == {("sales", False)}

    desk.undo()
    assert (fresh(cases[2]).reference, fresh(cases[2]).awaits_reference) == ("", True)


def test_a_reference_that_nobody_gives_stops_holding_up_the_sample(draws):
    queue(teacher=None, review={"standing_verdict_days": 30})
    send("same")
    Desk("a").work("sales")
    draws.value = 0.2
    case = send("same")
    admit_cases()
    assert (case.label, case.awaits_reference) == ("sales", True)
    let_pass(days=8)

    upkeep.expire_items()

    assert (fresh(case).reference, fresh(case).awaits_reference) == ("", False)


def test_a_verdict_serves_a_sampled_twin_only_because_it_is_given_blind(draws):
    queue(teacher=None)
    send("same")
    draws.value = 0.2
    sampled = send("same")
    desk = Desk("a").open()

    assert desk.lease.blind
    assert desk.work("sales") == ["same"]
    assert fresh(sampled).reference == "sales"


def test_a_leads_correction_is_the_truth_of_an_open_spot_check_once_its_turn_comes(draws):
    queue()
    first, _, last = cases = [spot_checked(draws, f"case {number}") for number in range(3)]
    lead = Desk("lead", "lead").user
    for case in (first, last):
        correct_case(case=case, label="sales", by=lead)
    assert [fresh(case).spot_rate for case in cases] == [0.1, None, None]

    Desk("a").work("billing")

    assert [fresh(case).verdict for case in cases] == ["sales", "billing", "sales"]
    assert {fresh(case).spot_rate for case in cases} == {0.1}


def test_a_spot_check_is_kept_for_a_day_from_whoever_saw_the_models_answer_to_its_input(draws):
    queue()
    send("same")
    desk = Desk("a").open()
    assert not desk.lease.blind
    check = spot_checked(draws, "same")

    assert desk.answer("billing").state is None
    assert Desk("b").open().state == "same"

    let_pass(hours=25)
    assert desk.work("sales") == ["same"]
    assert fresh(check).spot_rate == 0.1


def test_a_waiting_caller_is_not_kept_from_them_but_the_verdict_is_no_spot_check(draws):
    queue()
    send("same")
    desk = Desk("a").open()
    waiting = spot_checked(draws, "same", billing=0.5)

    desk.answer("billing").answer("billing")

    assert (fresh(waiting).label, fresh(waiting).spot_rate) == ("billing", None)
