import pytest

from jevsite.accounts.keys import create_key, find_key
from routing.models import Change
from tests.cascade import Api, declare, sign_in


@pytest.fixture
def admin(client, person):
    client.force_login(person("admin"))
    return client


def test_an_admin_creates_limits_and_revokes_a_key(page, person):
    declare("queue")
    declare("another")
    sign_in(page, person("admin"))

    page.goto("/integrations/")
    page.get_by_role("link", name="New key").click()
    page.get_by_label("Name").fill("<b>shop</b>")
    page.get_by_role("button", name="Create the key").click()
    api = Api(page.locator("#secret").inner_text())
    assert api.get("questions/another").status_code == 200

    page.get_by_role("link", name="Done").click()
    page.get_by_role("link", name="<b>shop</b>").click()
    assert api.key not in page.content()
    page.get_by_label("queue").check()
    page.get_by_label("Requests a minute").fill("1")
    page.get_by_role("button", name="Save").click()
    page.get_by_text("Saved the limits").wait_for()
    assert [api.get("questions/another").status_code for _ in range(2)] == [403, 429]

    page.get_by_role("link", name="<b>shop</b>").click()
    page.get_by_text("Revoke this key").click()
    page.get_by_role("button", name="Revoke").click()
    page.get_by_text("Revoked the key").wait_for()
    assert api.get("questions").status_code == 401

    log = Change.objects.filter(kind=Change.Kind.ACCESS, author="admin").order_by("pk")
    assert [change.summary for change in log] == [
        "Created the key <b>shop</b>: all questions; no rate limit.",
        "Set the limits of the key <b>shop</b>: queue; at most 1 a minute.",
        "Revoked the key <b>shop</b>.",
    ]


def test_the_page_that_shows_a_key_is_not_cached_and_a_reload_makes_no_second(admin):
    first, again = (admin.post("/integrations/keys/new/", {"name": "shop"}) for _ in range(2))

    assert "no-store" in first["Cache-Control"]
    assert find_key(first.context["secret"]).name == "shop"
    assert "exists" in again.context["form"].errors["name"][0]
    assert Change.objects.count() == 1


def test_a_key_stays_limited_to_a_question_that_is_yet_to_be_declared(admin):
    key = find_key(create_key(name="early", questions=["later"]))

    form = admin.get(f"/integrations/keys/{key.pk}/").context["form"]

    assert [(box.data["value"], box.data["selected"]) for box in form["questions"]] == [
        ("later", True)
    ]


def test_revoking_an_old_key_again_spares_its_successor_of_the_same_name(admin):
    url = f"/integrations/keys/{find_key(create_key(name='shop')).pk}/revoke/"
    admin.post(url)
    successor = create_key(name="shop")

    assert "already revoked" in admin.post(url, follow=True).text
    assert find_key(successor)


@pytest.mark.parametrize("role", ["reviewer", "lead", "auditor"])
def test_only_admins_see_or_change_keys(client, person, role):
    key = find_key(create_key(name="shop"))
    client.force_login(person(role))

    for path in ("", "keys/new/", f"keys/{key.pk}/", f"keys/{key.pk}/revoke/"):
        assert client.get(f"/integrations/{path}").status_code == 403
        assert client.post(f"/integrations/{path}", {"name": "mine"}).status_code == 403
