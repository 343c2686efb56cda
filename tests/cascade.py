"""Setting up questions and driving the cascade from a test, with no background work running."""

import json

from django.test import Client
from django.utils import timezone

from routing.asking import work_for_teacher
from routing.configuring.files import apply_site
from routing.learning.trainer import advance
from routing.models import Ask, Case, Loop, Question, Teacher
from routing.specs.question import SiteSpec

TEAMS = {"billing": "Charges and refunds", "technical": "Things not working", "sales": "Buying"}


def declare(slug="queue", *, teacher=None, teacher_settings=None, **fields):
    """Apply a question: taught by a loopback `teacher`, by "caller", or else by people alone."""
    teachers = {}
    if teacher == "caller":
        teachers["own"] = {"kind": "caller"}
    elif teacher:
        remote = {"kind": "jev", "base_url": teacher.url, "training_permitted": True}
        teachers["main"] = remote | (teacher_settings or {})
    question = {"type": "choice", "instructions": "Which team?", "teachers": [*teachers]} | fields
    if question["type"] == "choice":
        question.setdefault("criteria", TEAMS)
    apply_site(site=SiteSpec.parse({"teachers": teachers, "questions": {slug: question}}))
    return Question.objects.get(slug=slug)


def drain():
    """Ask the teachers about every case that is due."""
    for _ in range(2):
        for teacher in Teacher.objects.all():
            work_for_teacher(teacher_id=teacher.pk)


def skip_waits():
    """Let the time of every retry and pause come."""
    Ask.objects.update(due_at=timezone.now())
    Teacher.objects.exclude(paused_until=None).update(paused_until=timezone.now())


def train():
    for loop in Loop.objects.all():
        advance(question_id=loop.pk)


def sign_in(page, user):
    page.goto("/accounts/login/")
    page.get_by_label("Username").fill(user.username)
    page.get_by_label("Password").fill("secret")
    page.keyboard.press("Enter")
    page.wait_for_url(lambda url: "/accounts/login/" not in url)


class Draws:
    def __init__(self, generator):
        self.value, self._generator = 0.999, generator

    def at_random(self):
        self.value = None

    def random(self):
        return self._generator.random() if self.value is None else self.value


class Api:
    """The REST API as a service sees it."""

    def __init__(self, key):
        self.key = key
        self.client = Client(headers={"Authorization": f"Bearer {key}"})

    def get(self, path, **query):
        return self.client.get(f"/api/v1/{path}", query)

    def post(self, path, body, *, method="POST", headers=None):
        data = body if isinstance(body, bytes) else json.dumps(body)
        url = f"/api/v1/{path}"
        return self.client.generic(method, url, data, "application/json", headers=headers)

    def submit(self, state, *, slug="queue", **fields):
        """Post a case, let the teachers answer, and return it as the API then shows it."""
        response = self.post(f"questions/{slug}/cases?wait=0", {"state": state, **fields})
        assert response.status_code in (201, 202), response.content
        drain()
        return self.read(response.json())

    def read(self, case):
        return self.get(f"cases/{case['id']}").json()


def stored(case):
    return Case.objects.get(public_id=case["id"])
