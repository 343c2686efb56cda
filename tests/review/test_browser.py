import pytest
from playwright.sync_api import expect

from review.models import Lease, Recall, Verdict
from routing.learning.examples import training_labels
from routing.models import Case, Loop
from tests.cascade import sign_in, stored
from tests.review.accessibility import assert_accessible, serious_violations
from tests.review.desk import Desk, fresh, let_pass, queue, send

THINGS = ["card", "cash", "transfer", "refund", "account", "limit", "fee"]
TROUBLES = ["lost", "late", "blocked", "wrong", "missing", "pending", "declined", "doubled"]
TROUBLES += ["frozen", "unknown", "expired"]
KEYS = [f"{thing}_{trouble}" for thing in THINGS for trouble in TROUBLES]
OPTIONS = {key: f"Desk {number:02} handles this" for number, key in enumerate(KEYS)}


@pytest.fixture(autouse=True)
def committed(transactional_db):
    """The server's threads must see what a test stores."""


def start(page):
    sign_in(page, Desk("ana").user)
    page.goto("/review/queue/")


def shows(page, text):
    expect(page.get_by_role("region", name="Text of the case")).to_have_text(text)


def test_fifty_cases_of_seventy_seven_options_by_keyboard_alone(page):
    queue(criteria=OPTIONS)
    for n in range(50):
        send(f"case {n}", probabilities={KEYS[n]: 0.6, KEYS[n + 1]: 0.4})
    sign_in(page, Desk("ana").user)
    keys, wanted = page.keyboard, {}
    while page.evaluate("document.activeElement.textContent") != "Review queue":
        keys.press("Tab")
    keys.press("Enter")

    shows(page, "case 0")
    page.wait_for_load_state()
    keys.press("ArrowRight")
    for n in range(1, 50):
        shows(page, f"case {n}")
        wanted[n] = KEYS[n + n % 2]
        if n % 10 == 3:
            wanted[n] = KEYS[76 - n]
            keys.type(wanted[n].replace("_", " ") + "\n")
        elif n == 15:
            wanted[n] = KEYS[67]
            keys.type("desk 67\n")
        elif n == 17:
            wanted[n] = "refund_late"
            keys.type("refund")
            keys.press("ArrowDown")
            keys.press("Enter")
        elif n == 20:
            keys.press("2")
            shows(page, "case 21")
            keys.press("ArrowLeft")
            shows(page, "case 20")
            keys.press("1")
        elif n == 30:
            page.context.set_offline(True)
            keys.press("1")
            expect(page.locator("#unsent")).to_contain_text(f"Your answer, {KEYS[n]}, is kept")
            expect(page.locator("#saved")).to_be_empty()
            keys.press("2")
            page.context.set_offline(False)
        else:
            keys.press(str(1 + n % 2))
    expect(page.get_by_text("You skipped 1")).to_be_visible()
    keys.press("Tab")
    keys.press("Enter")
    shows(page, "case 0")
    keys.press("1")

    expect(page.get_by_text("Nothing left")).to_be_visible()
    assert {int(c.text.state[5:]): c.label for c in Case.objects.all()} == wanted | {0: KEYS[0]}
    assert Verdict.objects.filter(withdrawn_at=None).count() == 50


def test_a_case_goes_from_the_api_past_an_unsure_teacher_to_a_verdict_and_into_training(
    page, api, teacher
):
    queue(teacher=teacher)
    teacher.answer = lambda *_: {"billing": 0.55, "sales": 0.45}
    case = api.submit("What would ten more seats cost?")
    assert (case["status"], stored(case).sampled) == ("with_reviewer", False)
    assert stored(case).reference != "sales"
    start(page)

    page.keyboard.press("3")

    expect(page.locator("#saved")).to_have_text("Saved: sales")
    decision = api.read(case)["decision"]
    assert (decision["label"], decision["source"]) == ("sales", "reviewer")
    assert training_labels(Loop.objects.get()) == {stored(case).pk: "sales"}


def test_keys_are_off_inside_inputs_in_chords_and_when_switched_off(page):
    queue()
    case = send("only")
    start(page)

    page.keyboard.type("#1 or 2?!")
    page.keyboard.press("ArrowRight")
    page.keyboard.press("Escape")
    page.keyboard.press("Alt+1")
    page.keyboard.press("?")
    page.keyboard.press("1")
    for checked in (False, True):
        page.get_by_label("Use these keys").set_checked(checked)
        page.keyboard.press("Escape")
        page.keyboard.press("3" if checked else "2")
        if not checked:
            page.get_by_role("button", name="Keys").click()

    expect(page.locator("#saved")).to_have_text("Saved: sales")
    assert (fresh(case).label, Verdict.objects.get().note) == ("sales", "1 or 2?!")


def test_an_answer_outlives_an_expired_session(page):
    queue()
    case = send("only")
    start(page)
    page.context.clear_cookies(name="sessionid")
    let_pass(hours=1)

    page.keyboard.press("2")
    page.get_by_role("link", name="Sign in again").press("Enter")
    assert fresh(case).verdict == ""
    page.get_by_label("Username").fill("ana")
    page.get_by_label("Password").fill("secret")
    page.keyboard.press("Enter")

    expect(page.locator("#saved")).to_have_text("Saved: technical")
    assert fresh(case).verdict == "technical"


def test_an_answer_whose_reply_was_lost_counts_once(page):
    queue()
    send("first"), send("second")
    start(page)
    page.route("**/verdict/", lambda route: (route.fetch(), route.abort()), times=1)

    page.keyboard.press("2")
    expect(page.locator("#retry")).to_be_focused()
    page.keyboard.press("Enter")

    shows(page, "second")
    assert Verdict.objects.count() == 1


def test_using_the_page_renews_its_lease_and_an_empty_queue_fills_by_itself(page):
    queue()
    page.clock.install()
    start(page)
    send("only")
    page.clock.fast_forward(6000)
    shows(page, "only")
    expiry = Lease.objects.get().expires_at

    page.clock.fast_forward(120_000)
    with page.expect_response("**/renew/"):
        page.mouse.move(9, 9)

    assert Lease.objects.get().expires_at > expiry


def test_every_page_is_accessible_and_fits_a_phone(page):
    question = queue(criteria=OPTIONS, guidelines="Read it all.", review={"overlap": 2})
    unsure = {"probabilities": {KEYS[0]: 0.6, KEYS[1]: 0.4}}
    state = {"subject": "x" * 300, "body": ["مرحبا بالعالم", {"long": "word " * 900}]}
    case = send(state, context={"plan": "team"}, source_url="https://desk.example/1", **unsure)
    for name, label in zip("ab", KEYS, strict=False):
        Desk(name).work(label)
    send("answered", **unsure), send("open", **unsure)
    admin = Desk("admin", "admin").open().answer(KEYS[0])
    period = {"since": case.created_at, "until": case.created_at}
    recall = Recall.objects.create(question=question, policy_version=1, total=3, **period)
    sign_in(page, admin.user)

    for path in (
        *("/review/", "/review/queue/disputes/", "/review/queue/history/"),
        *(f"/review/queue/{admin.last.pk}/amend/", "/cases/", f"/cases/{case}/", "/cases/quality/"),
        *("/cases/recalls/", f"/cases/recalls/{recall.pk}/", "/people/"),
        *(f"/people/{admin.user.pk}/", "/review/queue/"),
    ):
        assert page.goto(path).ok
        assert_accessible(page)
    page.emulate_media(color_scheme="dark")
    for keys in ("card", "zzz", "?", "="):
        page.keyboard.type(keys)
        assert serious_violations(page) == []
        page.keyboard.press("Escape")


def test_the_accessibility_check_can_fail(page):
    page.set_content("<button></button>")

    assert "button-name" in dict(serious_violations(page))
