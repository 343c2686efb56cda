"""What a recall makes of earlier answers and of people's earlier work."""

from review import upkeep
from routing.models import Loop
from tests.cascade import drain
from tests.review.desk import (
    Desk,
    fresh,
    import_rows,
    let_pass,
    queue,
    recall_all,
    send,
    spot_checked,
    told,
)


def test_a_dispute_that_expired_goes_back_to_a_lead(draws):
    question = queue()
    case = spot_checked(draws, "only", billing=0.8)
    Desk("a").open().answer("")
    let_pass(days=8)
    upkeep.expire_items()
    queue(costs={"review": 0.1})

    recall_all(question)

    Desk("lead", "lead").open("disputes/").answer("sales")
    assert (fresh(case).status, fresh(case).label) == ("decided", "sales")


def test_a_spot_check_that_becomes_the_decision_can_be_undone_and_amended(draws):
    question = queue()
    case = spot_checked(draws, "only")
    desk = Desk("a").open().answer("sales")

    recall_all(question)
    desk.undo()
    assert fresh(case).status == "with_reviewer"
    desk.answer("technical")
    desk.client.post(f"/review/queue/{desk.last.pk}/amend/", {"label": "sales"})

    assert [label for _, label in told(case)] == ["billing", "sales", "", "technical", "sales"]
    assert (fresh(case).spot_rate, fresh(case).referred) == (0.1, False)


def test_imported_labels_are_not_recalled(tmp_path):
    question = queue()
    import_rows(tmp_path, question, [{"text": "old", "teacher": "sales"}])
    live = send("new", billing=0.9)

    assert recall_all(question) == [live.pk]


def test_teachers_are_asked_again_about_cases_from_before_the_last_break(teacher, draws):
    question = queue(teacher=teacher)
    teacher.answer, draws.value = lambda state, question: "billing", 0.2
    before, after = send("before"), send("after")
    drain()
    Loop.objects.update(labels_from=after.pk)
    teacher.answer = lambda state, question: "sales"

    recall_all(question)
    drain()

    assert (fresh(before).label, fresh(after).label) == ("sales", "billing")
    assert (before.sampled, fresh(before).reference) == (True, "billing")
