import csv
import io
import json
from datetime import timedelta

import pytest
from django.utils import timezone

from audit.history import history_within
from audit.words import summary
from routing.changes import log_change
from routing.loop import restamp
from routing.models import Calibration, Certificate, Change, Loop, Policy
from routing.stats.ladder import Rung
from routing.tuning import ErrorContract, Tuning
from tests.audit.support import findings_of, past, sampled, spot_checked
from tests.cascade import declare, sign_in

TABS = [
    "",
    "trends/",
    "groups/",
    "groups/?by=label",
    "groups/one/",
    "confidence/",
    "money/",
    "log/",
    "report/",
]
PAGES = ["/audit/", "/audit/-/log/", *(f"/audit/queue/{tab}" for tab in TABS)]
HOSTILE = "=<script>$x$</script>"


def days(count):
    return timedelta(days=count)


def table(response):
    return list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"))))


def certificate(question, *, ago, version, kind="promoted"):
    evidence = {"threshold": 0.8, "cases": 500, "losses": 3, "bound": 0.015, "coverage": 0.7}
    row = question.certificates.create(
        student_version=version, policy_version=1, kind=kind, budget=0.02, **evidence
    )
    Certificate.objects.filter(pk=row.pk).update(created_at=timezone.now() - ago)
    return row


def busy(question):
    sampled(question, agreeing=150, ago=days(3), segment=HOSTILE)
    spot_checked(question, 20)
    spot_checked(question, 3, "teacher", verdict="sales", claim=0.7)
    log_change(Change.Kind.PROMOTION, HOSTILE, by=HOSTILE, question_id=question.pk)
    Change.objects.update(created_at=timezone.now() - days(1))
    Loop.objects.update(serving=certificate(question, ago=days(1), version=1))


@pytest.mark.parametrize("taught_by", ["teacher", "caller", None])
def test_every_page_opens_before_and_after_the_first_case(db, teacher, api, auditor, taught_by):
    declare(teacher=teacher if taught_by == "teacher" else taught_by)
    assert {auditor.get(path).status_code for path in PAGES} == {200}
    api.submit("ticket", probabilities={"billing": 1} if taught_by == "caller" else None)
    assert {auditor.get(path).status_code for path in PAGES} == {200}


def test_reviewers_and_strangers_are_kept_out(question, client, person):
    assert {client.get(path).status_code for path in PAGES} == {302}
    client.force_login(person("reviewer"))
    assert {client.get(path).status_code for path in PAGES} == {403}


def test_users_text_stays_text(question, auditor):
    busy(question)

    pages = [auditor.get(path).text for path in PAGES]

    assert not any("<script>$" in page or "style=" in page for page in pages)
    assert sum("&lt;script&gt;$x$" in page for page in pages) >= 5
    assert table(auditor.get("/audit/-/log/?csv=1"))[0]["summary"] == f"'{HOSTILE}"


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("?days=-3", "-3 is not one of the available choices"),
        ("confidence/?of=teacher:nobody&label=x&segment=%00", "Null characters are not allowed"),
        ("report/?start=2020-02-30", "Enter a valid date"),
        ("report/?end=9999-12-31", "Give a day before the year 3000"),
        ("report/?start=2021-01-02&end=2021-01-01", "The range ends before it starts"),
        ("report/?start=2021-01-02&end=2021-01-01&csv=1", "The range ends before it starts"),
        ("log/?page=x&kind=x", "x is not one of the available choices"),
    ],
)
def test_a_bad_filter_names_its_fault(question, auditor, path, message):
    assert message in auditor.get(f"/audit/queue/{path}").text


@pytest.mark.parametrize(
    ("agreeing", "losses", "words"),
    [
        (0, 0, "There is nothing to test until a student answers."),
        (40, 0, "takes at least 149 sampled cases, and there are 40."),
        (149, 0, "Yes. A random sample shows that at least 98% of answers match the teacher's."),
        (148, 2, "Too close to call."),
        (142, 8, "Probably not."),
    ],
)
def test_the_promise_in_plain_words(question, agreeing, losses, words):
    sampled(question, agreeing=agreeing, losses=losses)

    said = summary(findings_of(question))

    assert words in said["Whether the promise holds"]
    assert "Nobody has measured that yet" in said["How often it is right"]


@pytest.mark.parametrize(
    ("result", "words"),
    [
        ({"labels_needed": 120}, "It needs at least 120 more spot checks."),
        ({"labels_needed": None}, "more checks will not help"),
        (
            {"rung": Rung(student=0.9, teacher=0.9, share=0.5)},
            "is proven: people found 2 wrong in 200",
        ),
        (
            {"rung": Rung(student=0.9, teacher=0.9, share=0.5), "policy_version": 0},
            "yet to be tested",
        ),
    ],
)
def test_the_error_limit_in_plain_words(db, teacher, result, words):
    question = declare(teacher=teacher, max_error=0.05)
    usual = {"policy_version": 1, "student_version": None, "rung": None, "labels_needed": 0}
    contract = ErrorContract(errors=2, automated=200, bound=0.031, **usual | result)
    loop, tuning = Loop.objects.get(), Tuning(contract=contract).model_dump(mode="json")
    loop.calibration = Calibration.objects.create(question=question, tuning=tuning)
    restamp(loop)

    assert words in summary(findings_of(question))["Whether the promise holds"]


def test_history_follows_shares_and_counts_each_step_at_one_rate(question):
    past(question, 10, "teacher", ago=days(9))
    sampled(question, agreeing=9, losses=1, ago=days(5), draw=0.1, sample_rate=0.15)
    sampled(question, agreeing=20)
    sampled(question, losses=5, draw=0.3, sample_rate=0.5)

    history = history_within(findings_of(question).scope)

    assert history.decided[[0, -1]].tolist() == [[0, 10, 0, 0], [25, 0, 0, 0]]
    assert [(rate.value, rate.n) for _, rate in history.agreement] == [(0.9, 10), (1, 20)]


def test_a_question_minutes_old_already_has_a_history(question):
    past(question, 3, "teacher", ago=timedelta(minutes=2))
    past(question, 4, ago=timedelta(minutes=1))

    decided = history_within(findings_of(question).scope).decided

    assert decided[[0, -1]].tolist() == [[0, 3, 0, 0], [4, 0, 0, 0]]


def test_the_report_holds_the_range_and_what_was_then_in_force(question, teacher, auditor):
    declare(teacher=teacher, target_agreement=0.95)
    declare(teacher=teacher, target_agreement=0.9)
    for version, ago in ((1, 50), (2, 40), (3, 2)):
        Policy.objects.filter(version=version).update(created_at=timezone.now() - days(ago))
    for version, ago in ((1, 45), (2, 35), (3, 15), (5, 1)):
        certificate(question, ago=days(ago), version=version)
    certificate(question, ago=days(14), version=4, kind="candidate")
    sampled(question, agreeing=9, losses=1, ago=days(15))
    sampled(question, losses=5, ago=days(25))
    sampled(question, losses=5)
    query = {"start": timezone.localdate() - days(20), "end": timezone.localdate() - days(10)}

    def section(name):
        rows = table(auditor.get("/audit/queue/report/", query | {"csv": 1}))
        return [row for row in rows if row["section"] == name]

    def students():
        return [json.loads(row["detail"])["student_version"] for row in section("certificate")]

    assert [(row["value"], row["n"]) for row in section("agreement")] == [("0.9", "10")]
    [policy] = section("policy")
    assert json.loads(policy["detail"])["settings"]["target_agreement"] == 0.95
    assert students() == [2, 3]
    assert auditor.get("/audit/queue/report/", query).text.count("3 of 500") == 2

    question.changes.create(kind="break", created_at=timezone.now() - days(30))
    assert students() == [3]


def test_the_report_words_a_cost_matrix(db, auditor):
    declare(criteria={"items": "", "other": ""}, costs={"actions": {"ship": {"items": 400}}})

    assert (
        "<bdi>ship</bdi> when it is <bdi>items</bdi>: 400"
        in auditor.get("/audit/queue/report/").text
    )


def test_the_log_filters_by_question_kind_and_words(question, auditor):
    log_change(Change.Kind.ACCESS, "Made a key.", by="admin")
    log_change(Change.Kind.MODE, "Set the mode to observe.", by="lead", question_id=question.pk)

    def found(path):
        return [change.summary for change in auditor.get(path).context["page_obj"]]

    assert found("/audit/-/log/?kind=access") == found("/audit/-/log/?words=KEY") == ["Made a key."]
    assert found("/audit/queue/log/?words=lead") == ["Set the mode to observe."]
    assert "Made a key." not in found("/audit/queue/log/")


def test_an_auditor_finds_their_way_on_a_phone(transactional_db, question, person, page):
    busy(question)
    page.set_viewport_size({"width": 375, "height": 700})
    sign_in(page, person("auditor"))
    page.goto("/audit/")
    page.get_by_role("link", name="queue").click()

    assert page.get_by_text("Yes. A random sample shows").is_visible()
    student = page.get_by_role("img", name="Share by tier").locator(".area.student path")
    assert student.evaluate("path => getComputedStyle(path).fill") == "rgb(10, 110, 117)"
    for tab in ("Segments and labels", "Confidence", "Money", "Log", "Summary", "Evidence report"):
        page.get_by_role("link", name=tab, exact=True).click()
        page.wait_for_load_state()
        assert page.evaluate("document.documentElement.scrollWidth") == 375, tab
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    assert download.value.suggested_filename.startswith("queue-evidence-")
