"""A service and a reviewer that keep working through faults, and remember what was acknowledged."""

import re
import threading
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any, Self
from uuid import UUID

import httpx2

from tests.servers import Site

PHRASES = {"billing": "I was charged twice for order", "technical": "The app crashes on screen"}
# Like nothing else, so that the student leaves it to the teacher, who leaves it to a person.
VAGUE = "Etwas stimmt nicht"


def teacher_answer(state: str, question: dict[str, Any]) -> str | dict[str, float]:
    known = (label for label, phrase in PHRASES.items() if state.startswith(phrase))
    return next(known, None) or dict.fromkeys(PHRASES, 0.5)


class Witness(ABC):
    """Repeats one step in a thread. A step that fails is counted, and tried again."""

    pause = 0.03
    failures = server_errors = 0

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
            try:
                self.step()
            except httpx2.HTTPStatusError as error:
                self.failures += 1
                self.server_errors += error.response.status_code == 500
            except httpx2.TransportError:
                self.failures += 1

    @abstractmethod
    def step(self) -> None: ...


class Service(Witness):
    def __init__(self, site: Site) -> None:
        self.api = site.client()
        self.acknowledged: dict[UUID, str | None] = {}  # the label that it was told, by case id
        self.local_answers = self._number = 0

    def step(self) -> None:
        number = self._number
        phrase = list(PHRASES.values())[number % 2]
        body: dict[str, Any] = {"state": f"{phrase} {number}", "external_id": str(number)}
        if number % 9 == 0:
            body |= {"state": f"{VAGUE} {number}", "needs_person": True}
        headers = {"Idempotency-Key": str(number)}
        reply = self.api.post("questions/queue/cases?wait=0", json=body, headers=headers)
        case = reply.raise_for_status().json()
        decision = case["decision"] or {}
        self.acknowledged[UUID(case["id"])] = decision.get("label")
        self.local_answers += decision.get("source") == "student"
        self._number += 1


class Reviewer(Witness):
    pause = 0.1

    def __init__(self, site: Site) -> None:
        self._browser = site.sign_in()
        self.saved: dict[UUID, str] = {}  # the label that it gave, by lease id

    def step(self) -> None:
        page = self._browser.get("/review/queue/").raise_for_status().text
        if form := re.search(r"/review/queue/([\w-]+)/verdict/", page):
            label = "technical" if PHRASES["technical"] in page else "billing"
            headers = {"HX-Request": "true"}
            self._browser.post(form[0], data={"label": label}, headers=headers).raise_for_status()
            self.saved[UUID(form[1])] = label


def testify(
    site: Site, service: Service, reviewer: Reviewer, events: Iterable[dict[str, Any]]
) -> dict[str, int]:
    """Count each way in which the store, or the events received, belie what was acknowledged."""
    told, saved = dict(service.acknowledged), dict(reviewer.saved)
    decisions = _decisions(site)
    announced = Counter(
        {each["id"]: UUID(each["data"]["id"]) for each in events if _is_decision(each)}.values()
    )
    rows = site.query("SELECT lease_id, label FROM review_verdict WHERE lease_id IS NOT NULL")
    verdicts = {UUID(str(lease)): label for lease, label in rows}
    [(twice, asks, steps)] = site.query(
        """SELECT COUNT(*) - COUNT(DISTINCT external_id), (SELECT COUNT(*) FROM routing_ask),
            (SELECT COUNT(COALESCE(due_at, leased_until)) FROM routing_loop) FROM routing_case"""
    )
    counts = {
        "cases not decided": sum(not decisions[id] for id in told),
        "cases decided twice": sum(len(decisions[id]) > 1 for id in told),
        "decisions changed": sum(told[id] not in (None, *decisions[id][:1]) for id in told),
        "cases stored twice": twice,
        "verdicts lost": len(saved.items() - verdicts.items()),
        "webhooks missing": sum(not announced[id] for id in told),
        "cases announced as two events": sum(announced[id] > 1 for id in told),
        "jobs left undone": asks + steps,
        "replies of 500": service.server_errors + reviewer.server_errors,
    }
    return {name: count for name, count in counts.items() if count}


def _is_decision(event: dict[str, Any]) -> bool:
    return event["type"] == "case.decided"


def _decisions(site: Site) -> defaultdict[UUID, list[str]]:
    """Return each case's labels in order. A person's correction is not a second decision."""
    labels = defaultdict[UUID, list[str]](list)
    for case_id, label, source in site.query(
        """SELECT public_id, d.label, d.source FROM routing_decision d
        JOIN routing_case c ON c.id = d.case_id ORDER BY number"""
    ):
        earlier = labels[UUID(str(case_id))]
        if not (earlier and source == "reviewer" and label != earlier[-1]):
            earlier.append(label)
    return labels
