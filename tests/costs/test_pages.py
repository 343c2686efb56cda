import numpy as np
import pytest
from django.apps import apps

from routing.models import Change, Loop, Question, Teacher
from routing.routes import route_of
from tests.cascade import declare
from tests.costs.support import (
    declare_bump,
    fields_of,
    form_on,
    loop_of,
    overconfident,
    serve_student,
    store_cases,
)

READABLE = ["", "costs/", "costs/export/", "settings/", "students/", "versions/", "versions/1/"]
CHANGES = ["", "costs/", "settings/", "versions/1/", "wording/", "mode/", "students/1/pin/"]
NEW_QUESTION, NEW_TEACHER = "/questions/+new/", "/teachers/+new/"


@pytest.mark.parametrize(("role", "reads"), [("lead", 200), ("auditor", 200), ("reviewer", 403)])
def test_only_admins_change_anything(signed_in, role, reads):
    declare_bump()
    client = signed_in(role)

    assert client.get("/questions/").status_code == reads
    assert {client.get(f"/questions/bump/{path}").status_code for path in READABLE} == {reads}
    posts = [f"/questions/bump/{path}" for path in [*CHANGES, "students/unpin/"]]
    posts += [NEW_QUESTION, NEW_TEACHER, "/teachers/own/", "/teachers/own/test/"]
    assert {client.post(url).status_code for url in posts} == {403}
    assert client.get("/teachers/").status_code == 403


def test_a_teacher_and_its_question_are_made_in_the_site_and_answer(admin, teacher, api):
    remote = form_on(admin, NEW_TEACHER) | {"slug": "main", "base_url": teacher.url}
    assert "terms may forbid training" in admin.post(NEW_TEACHER, remote).text
    admin.post(NEW_TEACHER, remote | {"training_permitted": "True"})
    assert "kept until it is erased" in admin.get(NEW_QUESTION).text
    wording = {"slug": "queue", "type": "choice", "options": "a:b: Money: in\r\n\r\nsales"}

    admin.post(NEW_QUESTION, wording | {"teacher": "main"})

    assert route_of(Loop.objects.get()).prompt.options == {"a:b": "Money: in", "sales": None}
    assert api.submit("Refund me")["decision"]["label"] == "a:b"
    assert "queue" in admin.get("/questions/").text
    assert "Answering" in admin.get("/teachers/").text
    assert "on 1 answer" in admin.get("/teachers/main/").text


@pytest.mark.parametrize(
    ("entered", "cause"),
    [
        ({"options": "one"}, "2 to 255 options"),
        ({"options": "a\nb\na: again"}, "same key"),
        ({"slug": "bump"}, "A question named bump exists"),
        ({"slug": "-x"}, "Start with a letter"),
        ({"type": "noul", "options": ""}, "needs instructions"),
    ],
)
def test_a_faulty_question_is_explained(admin, entered, cause):
    declare_bump()

    response = admin.post(
        NEW_QUESTION, {"slug": "q", "type": "choice", "options": "a\nb"} | entered
    )

    assert cause in response.text
    assert Question.objects.count() == 1


@pytest.mark.parametrize(
    "wording",
    [
        {"criteria": {"a": {"means": ["x"]}, "b: c": "Two\nlines"}, "instructions": {"ask": "?"}},
        {"type": "score", "criteria": [None, "Bad: very"], "guidelines": "One\nTwo\n"},
        {"type": "noul", "instructions": " Is it?\nReally? "},
    ],
)
def test_an_untouched_wording_stays_exactly_as_it_is(admin, wording):
    declare(**wording)
    url = "/questions/queue/wording/"

    assert "Nothing changed" in admin.post(url, form_on(admin, url), follow=True).text


@pytest.mark.parametrize(
    ("url", "field"), [("/questions/queue/wording/", "guidelines"), ("/teachers/main/", "model")]
)
def test_a_stale_form_does_not_overwrite_unknowingly(admin, teacher, url, field):
    declare(teacher=teacher)
    stale = form_on(admin, url)
    admin.post(url, stale | {field: "first"})

    refused = admin.post(url, stale | {field: "second"})

    assert "meanwhile" in refused.text
    assert form_on(admin, url)[field].strip() == "first"
    admin.post(url, fields_of(refused))
    assert form_on(admin, url)[field].strip() == "second"


def test_a_new_teacher_cannot_take_anothers_name_or_read_any_secret(admin, teacher):
    declare(teacher=teacher)
    remote = form_on(admin, "/teachers/main/") | {"based_on": ""}

    taken = admin.post(NEW_TEACHER, remote | {"slug": "main", "model": "other"})
    secret = admin.post(NEW_TEACHER, remote | {"slug": "new", "api_key_env": "DATABASE_URL"})

    assert "A teacher named main exists" in taken.text
    assert "starts with JEVSITE_TEACHER_" in secret.context["form"].errors["api_key_env"][0]
    assert Teacher.objects.get().spec.model == ""


def test_trying_a_case_asks_the_teacher_and_writes_nothing(admin, teacher):
    declare(teacher=teacher)

    def rows():
        return [
            list(model.objects.values()) for model in apps.get_app_config("routing").get_models()
        ]

    before = rows()
    teacher.answer = lambda *_: {"sales": 0.9, "billing": 0.1}
    sure = admin.post("/questions/queue/", {"state": '{"subject": "<b>Buy</b>"}'}).text
    teacher.answer = lambda *_: {"sales": 0.6, "billing": 0.4}
    unsure = admin.post("/questions/queue/", {"state": "[urgent] Hm"}).text
    teacher.status = 503
    down = admin.post("/questions/queue/", {"state": "Hm"}).text

    assert "The teacher would decide:</strong> label <code>sales</code>" in sure
    assert "A person would decide.</strong> Acting now is expected to cost 0.4" in unsure
    assert "The teacher is unavailable" in down
    assert [call["state"] for call in teacher.calls[:2]] == [
        {"subject": "<b>Buy</b>"},
        "[urgent] Hm",
    ]
    assert rows() == before


def test_a_case_is_tried_with_the_callers_probabilities(admin):
    declare_bump()

    def tried(line):
        return admin.post("/questions/bump/", {"state": "a", "probabilities": line}).text

    assert "label <code>false</code>" in tried("true: 0.1")
    assert "between 0 and 1" in tried("true: 7")
    assert "Write each line as" in tried("yes")


def test_a_label_may_be_called_items(admin):
    declare(teacher="caller", criteria={"items": "", "other": ""})

    page = admin.post(
        "/questions/queue/", {"state": "a", "probabilities": "items: 0.9\nother: 0.1"}
    )

    assert "said <code>items</code>, claiming 90%" in page.text


def test_testing_a_teacher_shows_its_answer_or_its_trouble(admin, teacher, api):
    declare(teacher=teacher)
    assert "<code>billing</code>" in admin.post("/teachers/main/test/", {"state": "Hi"}).text

    teacher.status = 401
    assert "It did not answer" in admin.post("/teachers/main/test/", {"state": "Hi"}).text
    assert not Teacher.objects.get().is_paused
    api.submit("Hi")
    assert "The teacher is paused" in admin.get("/teachers/main/").text


def test_the_mode_is_set_and_logged_with_its_author(admin):
    declare_bump()
    declare("people")

    admin.post("/questions/bump/mode/", {"mode": "observe"})
    refused = admin.post("/questions/people/mode/", {"mode": "observe"}, follow=True)

    assert list(Question.objects.values_list("mode", flat=True)) == ["observe", "live"]
    assert Change.objects.get(kind="mode").author == "admin"
    assert "no answers to observe" in refused.text


def test_settings_publish_teachers_shortlists_and_review(admin, teacher):
    declare(teacher=teacher)
    question, url = declare_bump(costs={"teachers": {"own": 1}}), "/questions/bump/settings/"
    entered = {"teacher0": "", "teacher1": "main", "method": "raps", "miss_rate": "2.5"}
    fields = form_on(admin, url) | entered | {"overlap": "3", "text_days": "30"}
    assert "needs a fallback_action" in admin.post(url, fields | {"fallback": "action"}).text

    admin.post(url, fields)

    policy = route_of(loop_of(question)).policy
    assert (policy.teachers, policy.costs.teachers, policy.review.overlap) == (["main"], {}, 3)
    assert (policy.shortlist.method, policy.shortlist.miss_rate) == ("raps", 0.025)
    assert "Text is erased after 30 days" in admin.get("/questions/bump/").text


def test_students_are_listed_and_unpinned_and_a_missing_one_is_refused(admin, teacher):
    question, url = declare("bump", teacher=teacher, type="noul"), "/questions/bump/students/"
    _, claims, truths = overconfident(np.random.default_rng(0), 200)
    cases = store_cases(question, claims, truths)
    for version in (1, 2):
        serve_student(question, cases, claims, version=version)
    Loop.objects.update(pinned=loop_of(question).serving.student)
    assert "Roll back and pin" in admin.get(url).text
    draft = form_on(admin, "/questions/bump/costs/")
    assert "certified for 100%" in admin.post("/questions/bump/costs/what-if/", draft).text

    assert "Student 9 is not kept" in admin.post(f"{url}9/pin/", follow=True).text
    admin.post(f"{url}unpin/")

    assert loop_of(question).pinned is None
