import pytest
from django.test import Client

from jevsite.accounts.models import User
from review.models import Recall
from routing.models import Change
from tests.review.desk import Desk, fresh, queue, send


def signs_in(client, username, password):
    form = {"username": username, "password": password}
    return client.post("/accounts/login/", form).status_code == 302


def test_an_admin_adds_a_reviewer_who_then_sees_only_their_own_questions():
    own, _ = queue(), queue("secret")
    form = {"username": "new", "role": "reviewer", "questions": [own.pk]}
    page = Desk("admin", "admin").client.post("/people/new/", form)
    client = Client()

    assert signs_in(client, "new", page.context["password"])

    assert [question for question, *_ in client.get("/review/").context["queues"]] == [own]
    assert client.get("/review/secret/").status_code == 404
    assert client.get("/review/secret/history/").status_code == 404
    assert Change.objects.last().summary == "Added new as reviewer of queue."


def test_a_taken_username_is_explained():
    page = Desk("admin", "admin").client.post("/people/new/", {"username": "admin", "role": "lead"})

    assert "already exists" in page.text


@pytest.mark.parametrize(("change", "status"), [({"is_active": "on"}, 404), ({}, 302)])
def test_taking_a_question_away_or_deactivating_works_at_once(change, status):
    queue()
    case = send("only")
    desk, admin = Desk("a").open(), Desk("admin", "admin")

    admin.client.post(f"/people/{desk.user.pk}/", {"role": "reviewer", **change})

    assert desk.answer("sales").status == status
    assert fresh(case).verdict == ""


def test_resetting_a_password_ends_the_old_one_its_sessions_and_a_lockout(settings):
    desk, admin = Desk("a"), Desk("admin", "admin")
    for _ in range(settings.AXES_FAILURE_LIMIT):
        signs_in(Client(), "a", "forgotten")

    page = admin.client.post(f"/people/{desk.user.pk}/password/")

    assert desk.client.get("/review/").status_code == 302
    assert not signs_in(Client(), "a", "secret")
    assert signs_in(Client(), "a", page.context["password"])


def test_the_last_admin_cannot_be_removed():
    admin = Desk("admin", "admin")
    url, demotion = f"/people/{admin.user.pk}/", {"role": "lead", "is_active": "on"}

    assert "only admin" in admin.client.post(url, demotion).text
    Desk("second", "admin")
    admin.client.post(url, demotion)
    assert User.objects.get(username="admin").role == "lead"


def test_nobody_can_use_another_persons_lease():
    queue()
    send("only")
    lease, other = Desk("a").open().lease, Desk("b", "admin")

    for action in ("verdict", "skip", "undo", "renew", "amend"):
        assert other.act(action, lease, label="sales").status == 404
    assert other.open(f"{lease.pk}/similar/").status == 404


@pytest.mark.parametrize(
    ("role", "reads", "writes"),
    [
        ("reviewer", "review", ""),
        ("lead", "review disputes cases", "cases"),
        ("auditor", "cases", ""),
        ("admin", "review disputes cases people", "cases people"),
    ],
)
def test_each_role_opens_only_its_own_pages(role, reads, writes):
    question = queue()
    case, client = send("only"), Desk("someone", role).client
    period = {"since": case.created_at, "until": case.created_at}
    recall = Recall.objects.create(question=question, **period)
    forms = {
        "cases": [f"/cases/{case}/", "/cases/recalls/", f"/cases/recalls/{recall.pk}/"],
        "people": ["/people/new/", f"/people/{User.objects.get().pk}/"],
    }
    pages = {
        "review": ["/review/", "/review/queue/", "/review/queue/history/"],
        "disputes": ["/review/queue/disputes/"],
        "cases": ["/cases/", "/cases/quality/", *forms["cases"]],
        "people": ["/people/", *forms["people"]],
    }

    for area, paths in pages.items():
        assert {client.get(path).status_code for path in paths} == {200 if area in reads else 403}
    for area, paths in forms.items():
        assert {client.post(path).status_code == 403 for path in paths} == {area not in writes}
