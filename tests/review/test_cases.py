"""The leads' pages: the list, one case, and recalls."""

import html
import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from review import recalls, searching, upkeep
from review.models import Item, Recall
from routing.decisions import decide
from routing.ledger import Ledger
from routing.models import Ask, Case, Decision
from tests.cascade import drain
from tests.review.desk import Desk, fresh, queue, send, told


@pytest.fixture
def lead():
    queue()
    return Desk("lead", "lead")


def listed(lead, **filters):
    return [text for _, text in lead.client.get("/cases/", filters).context["rows"]]


def test_cases_are_found_by_words_ids_and_filters(lead):
    quoted = send('Say "refund" 100%', external_id="T-1", segment="chat")
    send({"subject": "Refund please"}, billing=0.9)

    assert listed(lead, search="REFUND") == ["subject: Refund please", 'Say "refund" 100%']
    for filters in (
        {"search": '"refund"'},
        {"search": "%"},
        {"search": "T-1"},
        {"search": str(quoted)},
        {"segment": "chat"},
        {"status": "with_reviewer", "question": "queue", "until": timezone.localdate()},
    ):
        assert listed(lead, **filters) == ['Say "refund" 100%']
    assert listed(lead, source="teacher", label="billing") == ["subject: Refund please"]
    assert [listed(lead, mark=mark) for mark in searching.MARKS] == [[]] * len(searching.MARKS)


@pytest.mark.parametrize(
    "query", ["search=%00", "since=0001-01-01", "until=9999-12-31", "question=x", "question=%00"]
)
def test_a_bad_filter_is_explained(lead, query):
    assert lead.client.get(f"/cases/?{query}").context["form"].errors


def test_a_search_goes_on_through_older_cases_without_losing_or_repeating_one(lead, monkeypatch):
    monkeypatch.setattr(searching, "STRETCH", 4)
    for number in range(14):
        send(f"{'needle' if number in (0, 1, 2, 9, 10) else 'hay'} {number}")
    query, found = "?search=needle&limit=2", []

    while query:
        page = lead.client.get(f"/cases/{query}")
        found += [text for _, text in page.context["rows"]]
        query = (more := re.search(r'hx-get="(\?.*?)"', page.text)) and html.unescape(more[1])

    assert found == [f"needle {number}" for number in (10, 9, 2, 1, 0)]


@pytest.mark.parametrize(
    "state", ["é\n\\" * 200, {"k" * 400: 1}, [{"a": [1.5] * 200}], "\x01" * 99]
)
def test_a_preview_survives_being_cut_anywhere(lead, state):
    send(state)

    assert listed(lead)[0].endswith("…")


def test_lists_counts_and_the_next_case_cost_the_same_however_long_the_queue(lead):
    def queries():
        for path in ("/review/", "/review/queue/"):
            lead.client.get(path)
        with CaptureQueriesContext(connection) as captured:
            for path in ("/review/", "/cases/", "/review/queue/"):
                lead.client.get(path)
        return [query["sql"] for query in captured]

    send("first")
    few = queries()
    for number in range(60):
        send(f"case {number}")
    many = queries()

    assert len(many) == len(few)
    whole_texts = {sql for sql in many if "state_json" in sql and "SUBSTR" not in sql}
    assert len(whole_texts) == 1


@pytest.mark.skipif(connection.vendor != "sqlite", reason="reads SQLite's query plans")
def test_no_query_of_the_workbench_or_its_jobs_walks_a_whole_table(lead, draws):
    queue(review={"deadline_minutes": 1, "daily_capacity": 1, "fallback": "best-answer"})
    draws.value = 0.05
    send("first"), send("second")

    with CaptureQueriesContext(connection) as captured:
        lead.client.get("/review/")
        lead.open().act("skip").answer("sales").undo().open("history/")
        for job in (upkeep.expire_items, upkeep.apply_fallbacks, upkeep.deliver_verdicts):
            job()

    with connection.cursor() as cursor:
        steps = [
            step
            for query in captured.captured_queries
            if query["sql"].startswith(("SELECT", "UPDATE"))
            for *_, step in cursor.execute(f"EXPLAIN QUERY PLAN {query['sql']}").fetchall()
        ]
    small = {"SCAN routing_question", "SCAN routing_loop", "SCAN subquery"}
    assert len(steps) > 100
    assert {step for step in steps if step.startswith("SCAN") and "INDEX" not in step} <= small


def test_a_lead_corrects_an_automated_decision_and_the_page_shows_its_history(lead):
    case = send("only", billing=0.9)
    correction = {"action": "correct", "label": "sales", "note": "Asks for a quote"}

    for _ in range(2):
        page = lead.client.post(f"/cases/{case}/", correction, follow=True)

    assert told(case) == [("case.decided", "billing"), ("case.corrected", "sales")]
    assert fresh(case).verdict == "sales"
    assert [entry.title for entry in page.context["timeline"]] == [
        "Arrived",
        "The teacher own answered",
        "Decision 1",
        "lead ruled",
        "Decision 2",
    ]


def test_a_correction_takes_a_case_from_under_its_reviewer(lead):
    case = send("only")
    desk = Desk("a").open()

    lead.client.post(f"/cases/{case}/", {"action": "correct", "label": "sales"})

    assert desk.answer("billing").status == 409
    assert fresh(case).label == "sales"


def test_a_reassigned_case_goes_first_to_that_person_and_to_nobody_else(lead):
    case = send("moved", billing=0.6)
    holder, chosen = Desk("holder").open(), Desk("chosen")
    send("riskier", billing=0.4)

    lead.client.post(f"/cases/{case}/", {"action": "reassign", "person": chosen.user.pk})

    assert holder.answer("sales").status == 409
    assert holder.act("skip").state is None
    assert chosen.work("billing") == ["moved", "riskier"]


def test_a_lead_makes_a_case_gold_and_retires_it(lead):
    case = send("only", billing=0.9)

    lead.client.post(f"/cases/{case}/", {"action": "gold", "answer": "sales"})
    assert listed(lead, mark="gold") == ["only"]
    assert Item.objects.get().gold_label == "sales"

    lead.client.post(f"/cases/{case}/", {"action": "gold", "answer": ""})
    assert listed(lead, mark="gold") == []


def recall(lead, **selection):
    today = timezone.localdate()
    form = {"question": "queue", "first_day": today, "last_day": today} | selection
    url = lead.client.post("/cases/recalls/", form).url
    recalls.advance_recalls()
    return url


def decided_by_student(state, label, *, version):
    """Store a case as a student leaves it: decided, and unseen by any teacher."""
    case, ledger = send(state), Ledger()
    Ask.objects.filter(case=case).delete()
    fields = {"source": "student", "student_version": version, "policy_version": 1}
    decide(ledger, case, Decision(label=label, action=label, **fields))
    case.save()
    ledger.write()
    return case


def test_a_recall_asks_the_teacher_about_one_students_cases_and_tells_the_callers(
    teacher, api, monkeypatch
):
    monkeypatch.setattr(recalls, "BATCH", 2)
    queue(teacher=teacher)
    lead = Desk("lead", "lead")
    truth = api.submit("billing")["decision"]["label"]
    wrong = [decided_by_student("billing", "sales", version=1) for _ in range(2)]
    right = decided_by_student("billing", truth, version=1)
    other = decided_by_student("billing", "sales", version=2)

    url = recall(lead, student_version=1)
    assert "3 decisions are in force" in lead.client.get(url).text
    assert Decision.objects.count() == 5

    lead.client.post(url)
    recalls.advance_recalls()
    assert set(Ask.objects.values_list("priority", flat=True)) == {Ask.Priority.BULK}
    drain()

    assert [told(case)[1:] for case in wrong] == [[("case.corrected", truth)]] * 2
    assert (fresh(right).source, len(told(right))) == ("teacher", 1)
    assert fresh(other).source == "student"
    assert "3 cases were recalled" in lead.client.get(url).text


def test_recalling_a_policy_decides_under_todays_and_spares_what_people_decided(lead):
    doubtful, sure, _ = send("doubtful", billing=0.75), send("sure", billing=0.99), send("asked")
    lead.work("sales")
    queue(costs={"review": 0.1})

    lead.client.post(recall(lead, policy_version=1))
    recalls.advance_recalls()

    assert Recall.objects.get().recalled == 2
    assert fresh(sure).decision.policy_version == 2
    assert lead.work("technical") == ["doubtful"]
    assert told(doubtful)[-1] == ("case.corrected", "technical")
    assert not Case.objects.exclude(status="decided").exists()


def test_a_recall_outside_the_period_finds_nothing_and_one_of_everything_is_refused(lead):
    send("only", billing=0.9)
    days = {"first_day": "2020-01-01", "last_day": "2020-01-02"}

    assert "No such decision" in lead.client.get(recall(lead, policy_version=1, **days)).text
    refusal = lead.client.post("/cases/recalls/", {"question": "queue", **days})
    assert "Name a student version" in refusal.text
