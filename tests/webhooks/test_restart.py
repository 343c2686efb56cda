"""Real processes: embedded, and on PostgreSQL, Redis and a Celery worker."""

import os
import signal

import pytest

from tests.servers import Process, Site, eventually, listening
from tests.webhooks.receiver import Receiver

TOML = """
[teachers.own]
kind = "caller"

[questions.fraud]
type = "noul"
instructions = "Is it fraud?"
teachers = ["own"]
"""


@pytest.mark.parametrize("cluster", [False, True], ids=["embedded", "cluster"])
def test_every_event_arrives_across_the_receivers_outage_and_our_crash(cluster, tmp_path, request):
    variables = {"JEVSITE_ALLOW_PRIVATE_WEBHOOKS": "true"}
    if cluster:
        variables["DATABASE_URL"] = request.getfixturevalue("postgres").new_database()
        variables["REDIS_URL"] = request.getfixturevalue("redis").url
    receiver, decided = Receiver(), set()

    def submit_some():
        for _ in range(20):
            body = {"state": f"Payment {len(decided)}", "probabilities": {"true": 0.99}}
            decided.add(api.post("questions/fraud/cases", json=body).json()["id"])

    def all_arrived():
        return {event["data"]["id"] for event in receiver.events} == decided

    with Site(tmp_path, **variables) as site:
        site.apply(TOML)
        api, sender = site.client(), site.serve()
        if cluster:
            worker = Process(site.command("worker"), env=site.env, start_new_session=True)
            sender = site.enter_context(worker)
        with receiver:
            receiver.secret = site.run("webhook", "add", receiver.url).stdout.split()[-1]
            submit_some()
            eventually(all_arrived)
            receiver.respond, respond = lambda _: None, receiver.respond
            hung_up_on = len(receiver.requests)
            submit_some()
            eventually(lambda: len(receiver.requests) > hung_up_on)
        submit_some()
        if cluster:
            os.killpg(sender.popen.pid, signal.SIGKILL)
        sender.stop(signal.SIGKILL)
        eventually(lambda: cluster or not listening(site.port))
        sender.start()
        receiver.respond = respond
        with receiver:
            eventually(all_arrived)
        assert len(api.get("events").json()["events"]) == len(decided) == 60
