"""The product as real processes: embedded, and on PostgreSQL, Redis and a Celery worker."""

import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.servers import Site, eventually, listening

TOML = """
[teachers.main]
kind = "jev"
base_url = "{url}"
training_permitted = true

[questions.queue]
type = "choice"
instructions = "Which team?"
criteria = {{ billing = "Charges and refunds", technical = "Things not working" }}
teachers = ["main"]
target_agreement = 0.9
"""
PHRASES = {"billing": "I was charged twice for order", "technical": "The app crashes on screen"}


def by_phrase(state, question):
    return "billing" if "charged" in state else "technical"


@pytest.fixture(params=["embedded", "cluster"])
def site(request, tmp_path, teacher):
    variables = {}
    if request.param == "cluster":
        variables["DATABASE_URL"] = request.getfixturevalue("postgres").new_database()
        variables["REDIS_URL"] = request.getfixturevalue("redis").url
    teacher.answer = by_phrase
    with Site(tmp_path, **variables) as site:
        site.apply(TOML.format(url=teacher.url))
        site.api, site.web = site.client(), site.serve()
        if variables:
            site.worker()
        yield site


def submit(site, number, *, wait=30, **options):
    phrase = list(PHRASES.values())[number % 2]
    body = {"state": f"{phrase} {number}"}
    return site.api.post("questions/queue/cases", params={"wait": wait}, json=body, **options)


def test_from_a_cold_start_a_student_takes_over_and_no_case_is_lost(site, teacher):
    sources, numbers = Counter(), iter(range(100_000))

    def send_some():
        with ThreadPoolExecutor(8) as pool:
            batch = [next(numbers) for _ in range(24)]
            for number, reply in zip(
                batch, pool.map(lambda n: submit(site, n), batch), strict=True
            ):
                assert reply.status_code == 201
                assert reply.json()["decision"]["label"] == list(PHRASES)[number % 2]
                sources[reply.json()["decision"]["source"]] += 1
        time.sleep(0.2)  # the trainer yields to traffic, and needs its turn
        return sources["student"]

    eventually(send_some)
    assert max(Counter(call["state"] for call in teacher.calls).values()) == 1

    with ThreadPoolExecutor(8) as pool:
        once = {"Idempotency-Key": "once"}
        retries = list(pool.map(lambda _: submit(site, 10**6, headers=once), range(8)))
    assert len({reply.json()["id"] for reply in retries}) == 1

    teacher.status = 503
    body = {"state": "Wie spät ist es auf dem Mond?"}
    waiting = site.api.post("questions/queue/cases?wait=0.2", json=body)
    assert waiting.status_code == 202
    site.web.stop(signal.SIGKILL)
    eventually(lambda: not listening(site.port))
    teacher.status = 200
    site.web.start()
    assert eventually(lambda: site.api.get(f"cases/{waiting.json()['id']}").json()["decision"])
