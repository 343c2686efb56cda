import random

import pytest
from playwright.sync_api import sync_playwright

from jevsite.accounts.keys import create_key
from jevsite.accounts.models import User
from jevsite.background import Runner
from routing import intake
from tests.cascade import Api, Draws
from tests.loopback import JevTeacher
from tests.servers import postgres_server, program, redis_server


@pytest.fixture
def teacher():
    with JevTeacher() as server:
        yield server


@pytest.fixture
def api(db):
    return Api(create_key(name="service"))


@pytest.fixture(autouse=True)
def draws(monkeypatch):
    """No case is sampled, unless the test sets `draws.value`, or calls `draws.at_random()`."""
    monkeypatch.setattr(intake, "draws", draws := Draws(random.Random(0)))
    return draws


@pytest.fixture
def person(db):
    """Make a user: `person("lead")`. The password is "secret"."""

    def make(role, username=None):
        return User.objects.create_user(username or role, password="secret", role=role)

    return make


@pytest.fixture
def background(transactional_db):
    """Run jobs as `jevsite serve` does, though training stays in this process."""
    with Runner():
        yield


@pytest.fixture(scope="session")
def browser():
    chromium = program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser, live_server):
    """A page on the live server. A script error or a blocked resource fails the test."""
    context = browser.new_context(base_url=live_server.url)
    page, problems = context.new_page(), []
    page.on("pageerror", lambda error: problems.append(str(error)))
    page.on("console", lambda m: "Content Security Policy" in m.text and problems.append(m.text))
    yield page
    context.close()
    assert not problems


@pytest.fixture(scope="session")
def postgres():
    with postgres_server() as server:
        yield server


@pytest.fixture
def redis():
    with redis_server() as server:
        yield server
