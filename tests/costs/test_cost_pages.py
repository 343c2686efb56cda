import numpy as np
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from playwright.sync_api import expect

from routing.learning.calibrating import recalibrate_if_due
from routing.models import Policy
from routing.routes import route_of
from routing.verdicts import settle_case
from tests.cascade import declare, sign_in, stored
from tests.costs.support import (
    BUMP_COSTS,
    declare_bump,
    fields_of,
    form_on,
    loop_of,
    overconfident,
    republish,
    store_cases,
)

COSTS = "/questions/bump/costs/"
WHAT_IF = f"{COSTS}what-if/"
MANY = [f"option_{number}" for number in range(255)]


def in_force(question):
    return route_of(loop_of(question)).policy


def test_an_admin_sees_the_thresholds_before_publishing_and_the_next_call_obeys(
    page, person, api, monkeypatch
):
    monkeypatch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
    declare_bump()
    sign_in(page, person("admin"))
    page.goto(COSTS)

    page.get_by_role("button", name="Remove this row").nth(1).click()
    page.get_by_role("button", name="Add an action").click()
    page.get_by_label("Action", exact=True).nth(0).fill("merge")
    page.get_by_label("Action", exact=True).nth(1).fill("reject")
    page.get_by_label("Cost when the truth is false").nth(0).fill("400")
    page.get_by_label("Cost when the truth is true").nth(1).fill("40")
    page.get_by_label("A review", exact=True).fill("20")
    page.keyboard.press("Enter")

    expect(page.get_by_role("row", name="0.50 to 0.95 A person decides")).to_be_visible(
        timeout=30_000
    )
    assert Policy.objects.count() == 1
    page.get_by_label("Note").fill("A bad merge is dear.")
    page.get_by_role("button", name="Publish").click()
    expect(page.get_by_text("Published version 2")).to_be_visible(timeout=30_000)
    page.wait_for_load_state("networkidle")

    replies = [api.submit("a", slug="bump", probabilities={"true": p}) for p in (0.5, 0.8, 0.95)]
    actions = [reply["decision"] and reply["decision"]["action"] for reply in replies]
    assert actions == ["reject", None, "merge"]
    assert Policy.objects.values_list("author", "note").get(version=2) == (
        "admin",
        "A bad merge is dear.",
    )


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"costs": BUMP_COSTS | {"teachers": {"own": 0.07}}, "max_error": 0.029},
        {"costs": {"missing": {"true": 9}, "review": False}, "target_agreement": 0.995},
        {"always_review": {"labels": {"true": 0.07}, "segments": ["vip", "press"]}},
    ],
)
@pytest.mark.parametrize("url", [COSTS, "/questions/bump/settings/"])
def test_an_untouched_form_publishes_nothing(admin, fields, url):
    declare_bump(**fields)

    response = admin.post(url, form_on(admin, url), follow=True)

    assert "already the policy in force" in response.text


def test_a_second_admin_is_told_before_replacing_the_firsts_change(admin, signed_in):
    question, other = declare_bump(), signed_in("admin", "second")
    stale = form_on(other, COSTS) | {"review": "5"}
    admin.post(COSTS, form_on(admin, COSTS) | {"review": "7"})

    refused = other.post(COSTS, stale)

    assert "admin has published version 2 meanwhile" in refused.text
    assert in_force(question).costs.review == 7
    other.post(COSTS, fields_of(refused))
    assert in_force(question).costs.review == 5


@pytest.mark.parametrize(
    ("entered", "cause"),
    [
        ({"review": "-1"}, "A review: Ensure this value is greater than or equal to 0"),
        ({"grid-0-cost1": "1e999"}, "Enter a number"),
        ({"grid-1-action": "true"}, "a name of its own"),
        ({"grid-0-action": "a\tb"}, "control characters"),
        ({"grid-TOTAL_FORMS": "100000"}, "over 150 rows"),
        ({"limit-0-label": "maybe"}, "maybe is not a label"),
        ({"target_agreement": ""}, "Keep an agreement target"),
    ],
)
def test_a_faulty_draft_is_explained_and_not_published(admin, entered, cause):
    declare_bump()
    fields = form_on(admin, COSTS) | entered

    assert cause in admin.post(WHAT_IF, fields).text
    assert cause in admin.post(COSTS, fields).text
    assert Policy.objects.count() == 1


def test_255_options_are_edited_as_rules_and_imported_rules_all_survive(admin):
    question = declare("bump", teacher="caller", criteria=dict.fromkeys(MANY))
    rows = [f"{a},{b},{2 + i % 5}" for i, a in enumerate(MANY) for b in MANY[:4] if a != b]
    content = "\n".join(["action,true_label,cost", ",,3", ",option_9,50", *rows])
    upload = {"import": "", "file": SimpleUploadedFile("costs.csv", content.encode())}

    imported = admin.post(COSTS, form_on(admin, COSTS) | {"review": "1.5"} | upload)
    assert "917 more rules" in imported.text
    assert Policy.objects.count() == 1
    admin.post(COSTS, fields_of(imported) | {"rule-0-cost": "60"})

    costs = route_of(loop_of(question)).costs
    assert costs.review == 1.5
    assert costs.matrix[[0, 0, 254, 9], [9, 10, 3, 9]].tolist() == [60, 3, 6, 0]
    exported = admin.get(f"{COSTS}export/").text
    assert exported.count("\n") == 3 + len(rows)


def test_a_refused_file_leaves_the_draft_as_it_was(admin):
    declare_bump()
    upload = {"import": "", "file": SimpleUploadedFile("a.csv", b"action,true_label,cost\n,,x")}

    response = admin.post(COSTS, form_on(admin, COSTS) | {"review": "9"} | upload)

    assert "Line 2" in response.text
    assert fields_of(response)["review"] == "9"


def test_the_what_if_says_when_labels_are_too_few_and_then_what_a_draft_saves(admin):
    question, rng = declare_bump(costs={"mistake": 100, "review": 60}), np.random.default_rng(0)
    draft = form_on(admin, COSTS) | {"review": "5"}
    assert "no traffic to replay" in admin.post(WHAT_IF, draft).text

    store_cases(question, *overconfident(rng, 10)[1:])
    few = admin.post(WHAT_IF, draft).text
    assert "People have labelled 10 of these cases" in few
    assert "that are wrong" not in few

    store_cases(question, *overconfident(rng, 400)[1:])
    recalibrate_if_due(question_id=question.pk)
    enough = admin.post(WHAT_IF, draft).text
    assert ", and saved " in enough
    assert "that are wrong" in enough
    assert "more spot checks" in admin.post(WHAT_IF, draft | {"max_error": "1"}).text
    assert "against 410 labels from people" in admin.get("/questions/bump/").text


def test_a_question_with_no_teacher_has_a_what_if_and_an_error_limit(admin, api, draws):
    question = declare("bump", type="score", criteria=["Low", "Middle", "High"], max_error=0.1)
    draws.value = 0
    for number in range(31):
        settle_case(case=stored(api.submit(f"Case {number}", slug="bump")), label="1", person=None)
    recalibrate_if_due(question_id=question.pk)

    shown = admin.post(WHAT_IF, form_on(admin, COSTS) | {"review": "2"}).context["shown"].replay

    assert [(row.name, row.draft.value) for row in shown.tiers] == [("People", "100%")]
    assert shown.forecast.draft.cost.value == pytest.approx(2)
    assert "waiting for sampled cases" in admin.get("/questions/bump/").text
    audit = admin.get("/audit/bump/").text
    assert "waiting for sampled cases" in audit
    assert "Raise the error limit" not in audit


def test_versions_are_compared_and_rolled_back(admin):
    question = declare_bump(costs=BUMP_COSTS)
    republish(question, costs=BUMP_COSTS | {"review": 25}, review={"overlap": 2})
    url = "/questions/bump/versions/1/"

    compared = admin.get(url)
    admin.post(url, fields_of(compared))

    assert compared.context["differences"] == [
        ("Price of a review", "20", "25"),
        ("People per case", "1", "2"),
    ]
    assert in_force(question).costs.review == 20
    assert "Rolled back to version 1." in admin.get("/questions/bump/versions/").text
    assert admin.get(url, {"with": "3"}).context["differences"] == []
