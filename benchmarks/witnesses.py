"""A service and a reviewer that keep working through faults, and remember what was acknowledged."""

import itertools
import re
import threading
from abc import ABC, abstractmethod
from contextlib import suppress
from typing import Any, Self

import httpx2

from tests.servers import Site

PHRASES = {"billing": "I was charged twice for order", "technical": "The app crashes on screen"}
# Like nothing else, so that the student leaves it to the teacher, who leaves it to a person.
VAGUE = "Etwas stimmt nicht"


def teacher_answer(state: str, question: dict[str, Any]) -> str | dict[str, float]:
    known = (label for label, phrase in PHRASES.items() if state.startswith(phrase))
    return next(known, None) or dict.fromkeys(PHRASES, 0.5)


class Witness(ABC):
    """Repeats one step in a thread. A step that fails is simply tried again."""

    pause = 0.03

    def __enter__(self) -> Self:
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._thread.join()

    def _work(self) -> None:
        while not self._done.wait(self.pause):
            with suppress(httpx2.HTTPError):
                self.step()

    @abstractmethod
    def step(self) -> None: ...


class Service(Witness):
    def __init__(self, site: Site) -> None:
        self.api, self._numbers = site.client(), itertools.count()
        self._number = next(self._numbers)
        self.acknowledged: dict[str, str | None] = {}  # the label that it was told, by case id
        self.local_answers = self.server_errors = 0

    def step(self) -> None:
        number = self._number
        phrase = list(PHRASES.values())[number % 2]
        body = {"state": f"{phrase} {number}", "external_id": str(number)}
        if number % 9 == 0:
            body |= {"state": f"{VAGUE} {number}", "needs_person": "true"}
        headers = {"Idempotency-Key": str(number)}
        reply = self.api.post("questions/queue/cases?wait=0", json=body, headers=headers)
        self.server_errors += reply.status_code == 500
        case = reply.raise_for_status().json()
        decision = case["decision"] or {}
        self.acknowledged[case["id"]] = decision.get("label")
        self.local_answers += decision.get("source") == "student"
        self._number = next(self._numbers)


class Reviewer(Witness):
    pause = 0.1

    def __init__(self, site: Site) -> None:
        password = site.run("createuser", "admin", "--role", "admin").stdout.split()[-1]
        self._browser = site.enter_context(httpx2.Client(base_url=site.url, timeout=40))
        self._browser.get("/accounts/login/")
        self._post("/accounts/login/", username="admin", password=password)
        self.saved: set[str] = set()  # leases

    def step(self) -> None:
        page = self._browser.get("/review/queue/").raise_for_status().text
        if form := re.search(r"/review/queue/([\w-]+)/verdict/", page):
            self._post(form[0], label="billing").raise_for_status()
            self.saved.add(form[1])

    def _post(self, path: str, **fields: str) -> httpx2.Response:
        headers = {"X-CSRFToken": self._browser.cookies["csrftoken"], "HX-Request": "true"}
        return self._browser.post(path, data=fields, headers=headers)
