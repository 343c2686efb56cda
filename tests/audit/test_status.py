import json
from datetime import timedelta
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from jevsite.accounts.keys import create_key
from routing.configuring.policies import set_mode
from routing.models import Loop
from tests.audit.support import break_for_real, past, reuse_answers, sampled
from tests.cascade import Api, declare


@pytest.fixture
def status(api):
    return lambda slug="queue": api.get(f"questions/{slug}/status").json()


def command(*args):
    call_command("status", *args, stdout=(out := StringIO()))
    return out.getvalue()


def test_a_new_question_has_measured_nothing_and_says_what_it_waits_for(question, status):
    Loop.objects.update(waiting_for="The encoder could not be downloaded.")

    report = status()

    nothing = {"estimate": None, "lower": 0, "upper": 1, "n": 0}
    assert report["agreement"] == {"status": "inconclusive", **nothing}
    assert report["coverage"] == report["accuracy"]["student"] == nothing
    assert report["accuracy"]["estimate"] is report["savings"]["factor"] is None
    assert report["student"] == {
        "state": "waiting",
        "version": None,
        "waiting_for": "The encoder could not be downloaded.",
    }


@pytest.mark.parametrize(
    ("losses", "expected", "bound", "value"),
    [
        (4, "OK", "lower", 0.9818),
        (5, "inconclusive", "lower", 0.9791),
        (16, "inconclusive", "upper", 0.9798),
    ],
)
def test_an_audit_of_500(question, status, losses, expected, bound, value):
    sampled(question, agreeing=500 - losses, losses=losses)

    agreement = status()["agreement"]

    assert (agreement["status"], agreement["n"]) == (expected, 500)
    assert agreement[bound] == pytest.approx(value, abs=5e-5)


def test_agreement_leaves_out_bursts_and_cases_that_met_no_student(question, status):
    Loop.objects.update(lowest_rate=0.02)
    sampled(question, agreeing=9, losses=1)
    sampled(question, losses=20, draw=0.3, sample_rate=0.5)
    sampled(question, agreeing=20, audited=False)
    past(question, 10, "teacher", reference="sales", sampled=True, draw=0.01)

    agreement = status()["agreement"]

    assert (agreement["estimate"], agreement["n"]) == (0.95, 20)


def test_with_no_target_nothing_is_ok(db, teacher, status):
    sampled(declare(teacher=teacher, target_agreement=False, max_error=0.05), agreeing=200)

    assert status()["agreement"]["status"] == "inconclusive"


def test_a_break_shows_the_cases_that_broke_it(question, api, teacher, draws, status):
    sampled(question, agreeing=300)
    break_for_real(api, teacher, draws)
    api.submit("after the break")

    report = status()

    assert report["student"]["state"] == "broken"
    assert (report["agreement"]["status"], report["agreement"]["n"]) == ("BROKEN", 30)
    assert report["agreement"]["estimate"] == pytest.approx(20 / 30)
    assert report["agreement"]["upper"] < 0.98


def test_a_second_break_shows_none_of_the_first(question, api, teacher, draws, status):
    break_for_real(api, teacher, draws)
    Loop.objects.update(broken_at=None)
    break_for_real(api, teacher, draws)

    assert (status()["agreement"]["status"], status()["agreement"]["n"]) == ("BROKEN", 10)


def test_shares_count_waiting_cases_and_savings_are_net_of_the_sample(
    question, api, teacher, draws, status
):
    teacher.answer = lambda state, _: {"billing": 0.5, "sales": 0.5} if state == "?" else "billing"
    api.submit("?")
    api.submit("same")
    reuse_answers()
    for draws.value in (0.999, 0.999, 0.001):
        api.submit("same")

    report = status()

    assert report["cases"] == 5
    assert report["coverage"]["estimate"] == 0.6
    assert report["tiers"]["waiting"]["estimate"] == 0.2
    assert report["savings"]["calls_avoided"] == 5 - len(teacher.requests) == 2
    assert report["savings"]["factor"] == pytest.approx(5 / 3)
    assert report["savings"]["ceiling"] == pytest.approx(2.5)


def test_full_coverage_has_no_ceiling(question, status):
    past(question, 3)

    assert status()["savings"]["ceiling"] is None


def test_observing_shows_what_would_have_happened(question, api, teacher, status):
    set_mode(question_id=question.pk, mode="observe", by="a test")
    reuse_answers()
    for state, answer in [
        ("a", "billing"),
        ("a", "billing"),
        ("a", "sales"),
        ("b", {"billing": 0.5, "sales": 0.5}),
    ]:
        teacher.answer = lambda *_, answer=answer: answer
        api.submit(state)

    report = status()

    would = {name: rate["estimate"] for name, rate in report["observed"].items()}
    assert would == {"would_save": 0.5, "would_differ": 0.25, "would_refer": 0.25}
    assert report["savings"]["calls_avoided"] == report["coverage"]["estimate"] == 0


@pytest.mark.parametrize(("novel", "jumped"), [(8, False), (60, True)])
def test_a_jump_in_novel_input_shows_within_the_hour(question, status, novel, jumped):
    past(question, 10, "teacher", novel=True)
    past(question, 690 - novel)
    past(question, novel, "teacher", novel=True)

    novelty = status()["novelty"]

    assert novelty["jumped"] is jumped
    assert (novelty["recent"]["estimate"], novelty["usual"]["estimate"]) == (novel / 200, 0.02)
    assert ("The inputs have changed" in command("queue")) is jumped


def test_older_traffic_is_left_out(question, status):
    past(question, 2, ago=timedelta(days=31))
    past(question, 1, ago=timedelta(days=29))

    assert status()["cases"] == 1


def test_the_status_needs_a_key_for_the_question(question, api, client):
    limited = Api(create_key(name="other", questions=["another"]))

    assert client.get("/api/v1/questions/queue/status").status_code == 401
    assert limited.get("questions/queue/status").status_code == 403
    assert api.get("questions/nothing/status").status_code == 404


def test_the_schema_describes_every_field(question, api, status):
    schemas = api.get("schema", format="json").data["components"]["schemas"]

    assert schemas["StatusOutput"]["properties"].keys() == status().keys()


def test_the_command_gives_the_same_report(question, status):
    sampled(question, agreeing=200)

    assert json.loads(command("queue", "--json")) == status()
    assert json.loads(command("--json")) == [status()]
    assert "queue: OK" in command()
    assert "Accuracy       not measured yet" in command()
    with pytest.raises(CommandError, match="no question named 'nothing'"):
        command("nothing")
