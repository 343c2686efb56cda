"""Lockout and password reset."""

import re
from datetime import timedelta

import pytest
from axes.models import AccessAttempt
from django.db.models import F

from jevsite.accounts.models import User

HOME, STRANGER = "198.51.100.7", "203.0.113.9"
NEW_PASSWORD = "violet-anchor-43"


@pytest.fixture
def admin(person):
    user = person("admin")
    User.objects.update(email="admin@example.com")
    return user


@pytest.fixture
def mail(settings, mailoutbox):
    settings.SENDS_MAIL, settings.SITE_URL = True, "https://jev.example.com"
    return mailoutbox


def attempt(client, password, address=HOME, **environ):
    form = {"username": "admin", "password": password}
    return client.post("/accounts/login/", form, REMOTE_ADDR=address, **environ).status_code


def ask_for_link(client, email="admin@example.com", **environ):
    return client.post("/accounts/forgotten/", {"email": email}, **environ)


def test_five_wrong_passwords_lock_out_that_address_but_not_the_admin(client, admin):
    assert [attempt(client, "guess", STRANGER) for _ in range(5)] == [200] * 4 + [429]
    assert attempt(client, "secret", STRANGER) == 429
    assert attempt(client, "secret", HOME) == 302
    assert "guess" not in AccessAttempt.objects.get().post_data


def test_a_lockout_ends_on_time_however_often_it_is_tried(client, admin):
    for _ in range(5):
        attempt(client, "guess")
    for expected in (429, 302):
        AccessAttempt.objects.update(attempt_time=F("attempt_time") - timedelta(minutes=8))
        assert attempt(client, "secret") == expected


def test_behind_a_proxy_only_the_address_that_it_appended_counts(client, admin, settings):
    settings.PROXIES = 1
    for number in range(5):
        attempt(client, "guess", "10.0.0.1", HTTP_X_FORWARDED_FOR=f"10.9.9.{number}, {STRANGER}")
    assert attempt(client, "secret", "10.0.0.1", HTTP_X_FORWARDED_FOR=f"{HOME}, {STRANGER}") == 429
    assert attempt(client, "guess", "10.0.0.1", HTTP_X_FORWARDED_FOR="no address") == 200
    assert attempt(client, "secret", "10.0.0.1", HTTP_X_FORWARDED_FOR=HOME) == 302


def test_with_no_proxy_a_forwarded_address_is_ignored(client, admin):
    for number in range(5):
        attempt(client, "guess", HTTP_X_FORWARDED_FOR=f"10.9.9.{number}")
    assert attempt(client, "secret", HTTP_X_FORWARDED_FOR=STRANGER) == 429


def test_a_mailed_link_sets_a_password_once_and_ends_the_lockout(client, admin, mail, settings):
    for _ in range(5):
        attempt(client, "guess")
    settings.ALLOWED_HOSTS = ["*"]
    ask_for_link(client, HTTP_HOST="elsewhere.example")
    [link] = re.findall(r"https://jev\.example\.com(/accounts/reset/\S+)", mail[0].body)
    form = dict.fromkeys(["new_password1", "new_password2"], NEW_PASSWORD)

    assert b"Password set" in client.post(client.get(link).url, form, follow=True).content
    assert b"no longer works" in client.get(link, follow=True).content
    assert attempt(client, "secret") == 200
    assert attempt(client, NEW_PASSWORD) == 302


def test_asking_for_links_floods_no_inbox_and_reveals_no_account(client, admin, mail):
    replies = [ask_for_link(client), ask_for_link(client), ask_for_link(client, "no@example.com")]
    assert {reply.url for reply in replies} == {"/accounts/forgotten/sent/"}
    assert len(mail) == 1


def test_with_no_mail_server_the_page_says_whom_to_ask(client, admin, mailoutbox):
    assert b"Ask an admin" in client.get("/accounts/forgotten/").content
    assert b"Ask an admin" in ask_for_link(client).content
    assert not mailoutbox
