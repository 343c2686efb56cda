import pytest

from routing.webhooks.models import Endpoint
from tests.webhooks.receiver import send_due

INDEX = "/integrations/webhooks/"


@pytest.fixture
def admin(client, person):
    client.force_login(person("admin"))
    return client


def test_an_admin_adds_a_webhook_and_sees_its_secret(admin, receiver, settings):
    refused = admin.post(INDEX, {"url": receiver.url})
    assert "JEVSITE_ALLOW_PRIVATE_WEBHOOKS" in refused.text

    settings.ALLOW_PRIVATE_WEBHOOKS = True
    page = admin.post(INDEX, {"url": receiver.url, "kinds": ["case.decided"]}, follow=True)
    endpoint = Endpoint.objects.get(kinds=["case.decided"])
    assert endpoint.secret in page.text
    assert receiver.url in admin.get(INDEX).text


def test_the_log_shows_a_delivery_and_resends_it_under_the_same_id(admin, endpoint, receiver, api):
    api.submit("One", external_id="<b>T-1</b>")
    send_due()
    url = endpoint.get_absolute_url()
    page = admin.get(url).text
    assert "200 OK" in page
    assert "&lt;b&gt;T-1" in page
    assert "<b>" not in page
    assert "200 OK" not in admin.get(url, {"status": "failed"}).text

    admin.post(f"{url}resend/{endpoint.deliveries.get().pk}/")
    send_due()
    first, second = receiver.events
    assert first == second


def test_an_admin_tests_switches_off_and_removes(admin, endpoint):
    url = endpoint.get_absolute_url()
    assert "took the test event" in admin.post(f"{url}test/", follow=True).text
    admin.post(url, {"url": endpoint.url})
    assert "Switch it on first" in admin.post(f"{url}resend/", follow=True).text
    admin.post(f"{url}remove/")
    assert not Endpoint.objects.exists()


@pytest.mark.parametrize("role", ["reviewer", "lead", "auditor"])
def test_only_admins_reach_webhooks(client, person, endpoint, role):
    client.force_login(person(role))
    url = endpoint.get_absolute_url()
    for path in [INDEX, url, *(f"{url}{act}/" for act in ("test", "resend", "rotate", "remove"))]:
        assert client.get(path).status_code == client.post(path).status_code == 403
