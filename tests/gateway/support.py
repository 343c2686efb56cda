"""Calling the drop-in from a test, with no background work running."""

import json

from django.test import Client

from jevsite.accounts.keys import create_key
from routing.configuring.files import apply_site
from routing.specs.question import SiteSpec
from tests.cascade import TEAMS, drain

TEAM = {"type": "choice", "instructions": "Which team?", "criteria": TEAMS}
URGENT = {"type": "noul", "instructions": "Is it urgent?"}
HARM = {"type": "score", "instructions": "How bad?", "criteria": ["mild", {"is": "costly"}, "dire"]}
RETRY = {"X-TypeSafe-Retry-Count": "1"}


def make_default(teacher, slug="main"):
    spec = {"kind": "jev", "base_url": teacher.url, "training_permitted": True, "default": True}
    apply_site(site=SiteSpec.parse({"teachers": {slug: spec}}))


class Jev:
    def __init__(self, name="jev client", **limits):
        self.key = create_key(name=name, **limits)
        self.client = Client(headers={"Authorization": f"Bearer {self.key}", "Jevsite-Wait": "0"})

    def post(self, body, headers=None, content_type="application/json"):
        data = body if isinstance(body, bytes) else json.dumps(body)
        return self.client.generic("POST", "/v1/systemone", data, content_type, headers=headers)

    def attempt(self, questions, state="I was charged twice", headers=None):
        return self.post({"model": "jev-latest", "state": state, "questions": questions}, headers)

    def ask(self, questions, state="I was charged twice", headers=None):
        """Call as an SDK would; the teachers answer between the attempt and its retry."""
        response = self.attempt(questions, state, headers)
        if response.status_code != 503:
            return response
        drain()
        return self.attempt(questions, state, RETRY | (headers or {}))


def case_ids(response):
    return response["Jevsite-Case-Id"].split(",")


def message(response):
    return response.json()["detail"]["message"]
