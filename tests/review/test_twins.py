"""When one review serves identical cases, and when it must not."""

from review.admission import admit_cases
from review.leading import correct_case
from routing.models import Case
from tests.review.desk import Desk, fresh, import_rows, queue, send, told


def test_twins_that_people_have_both_begun_do_not_wait_for_each_other():
    queue(review={"overlap": 2})
    first = send("same")
    Desk("a").work("sales")
    undoing = Desk("b").open().answer("sales")
    second = send("same")
    Desk("c").work("sales")

    undoing.undo().act("skip")

    assert Desk("d").work("sales") == ["same"]
    assert fresh(first).label == fresh(second).label == "sales"


def test_a_twin_that_needs_more_people_still_gets_them():
    queue()
    single = send("same")
    admit_cases()
    queue(review={"overlap": 2})
    double = send("same")
    admit_cases()

    Desk("a").work("sales")
    assert (fresh(single).label, fresh(double).status) == ("sales", "with_reviewer")

    Desk("b").work("sales")
    assert fresh(double).decision.reason == "2 people agreed."


def test_a_leads_word_settles_twins_whatever_their_overlap():
    queue(review={"overlap": 3})
    first, second = send("same"), send("same")

    correct_case(case=first, label="sales", by=Desk("lead", "lead").user)

    assert fresh(second).label == "sales"


def test_the_same_input_with_another_context_is_reviewed_apart():
    queue()
    cases = [send("same", context={"balance": balance}) for balance in (1, 9999, 1)]
    one, other = Desk("a").open(), Desk("b").open()

    one.answer("sales")
    other.answer("billing")

    assert [fresh(case).label for case in cases] == ["sales", "billing", "sales"]


def test_an_undo_leaves_an_identical_imported_label_alone(tmp_path):
    question = queue()
    send("same")
    desk = Desk("a").open()
    import_rows(tmp_path, question, [{"text": "same", "label": "sales"}])

    desk.answer("sales").undo().answer("billing")

    imported = Case.objects.get(origin="history")
    assert (imported.status, imported.label, told(imported)) == ("decided", "sales", [])
