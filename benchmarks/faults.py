"""Is anything lost when things break? `python -m benchmarks.faults [--cluster] [--seconds N]`

A service and a reviewer keep working while each fault is applied to servers that this starts on
loopback. At the end the store and a webhook receiver must hold all that was acknowledged.
"""

import argparse
import json
import resource
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from tempfile import TemporaryDirectory
from typing import Any

import psutil
import redis

from benchmarks.witnesses import Reviewer, Service, teacher_answer
from tests.loopback import JevTeacher, LoopbackServer, Response
from tests.servers import Process, Site, eventually, listening, postgres_server, redis_server

TOML = """
[teachers.main]
kind = "jev"
base_url = "{url}"
training_permitted = true
timeout_seconds = 1

[questions.queue]
type = "choice"
criteria = {{ billing = "Charges and refunds", technical = "Things not working" }}
teachers = ["main"]
target_agreement = 0.9
"""
STORED = """
import json
from review.models import Verdict
from routing.models import Ask, Case, Loop
cases = {
    str(case.public_id): [case.external_id, *(each.label for each in case.decisions.all())]
    for case in Case.objects.prefetch_related("decisions")
}
print(json.dumps({
    "cases": cases,
    "leases": [str(lease) for lease in Verdict.objects.values_list("lease", flat=True)],
    "owed": Ask.objects.count() + Loop.objects.exclude(due_at=None, leased_until=None).count(),
}))
"""
PATIENCE = 120
Fault = Callable[[], AbstractContextManager[Any]]


class Rig(ExitStack):
    """A site with a serving student, and all that it depends on."""

    def start(self, *, cluster: bool) -> None:
        self.teacher = self.enter_context(JevTeacher(teacher_answer))
        self.receiver = self.enter_context(LoopbackServer(lambda _: Response()))
        variables = {"JEVSITE_ALLOW_PRIVATE_WEBHOOKS": "true"}
        if cluster:
            self.postgres = self.enter_context(postgres_server())
            self.redis = self.enter_context(redis_server())
            variables |= {"DATABASE_URL": self.postgres.new_database(), "REDIS_URL": self.redis.url}
        site = self.site = self.enter_context(
            Site(self.enter_context(TemporaryDirectory()), **variables)
        )
        site.apply(TOML.format(url=self.teacher.url))
        site.run("webhook", "add", self.receiver.url)
        self.web = site.serve()
        self.worker = site.worker() if cluster else self.web
        self.service, self.reviewer = Service(site), Reviewer(site)

    def faults(self) -> dict[str, tuple[Fault, bool]]:
        """Return each fault, and whether local answers must go on during it."""
        nonsense = Response({"answers": {"0": {"choice": 7}}})
        faults: dict[str, tuple[Fault, bool]] = {
            "teacher hangs": (lambda: _setting(self.teacher, "delay", 30), True),
            "teacher refuses": (lambda: _setting(self.teacher, "status", 503), True),
            "teacher talks nonsense": (
                lambda: _setting(self.teacher, "respond", lambda _: nonsense),
                True,
            ),
            "trainer killed": (self._trainer_killed, True),
            "web killed": (self._web_killed, False),
        }
        if self.worker is self.web:
            return faults | {"writes fail": (self._writes_fail, False)}
        return faults | {
            "worker killed": (lambda: _down(self.worker, signal.SIGKILL), True),
            "Redis flushed": (self._redis_flushed, True),
            "Redis down": (lambda: _down(self.redis, signal.SIGKILL), True),
            "PostgreSQL restarts": (lambda: _down(self.postgres, signal.SIGQUIT), False),
        }

    @contextmanager
    def _web_killed(self) -> Iterator[None]:
        for process in _family(self.web):
            process.kill()
        with _down(self.web, signal.SIGKILL):
            yield
            eventually(lambda: not listening(self.site.port))

    @contextmanager
    def _trainer_killed(self) -> Iterator[None]:
        def working() -> psutil.Process | None:
            trainers = (
                each for each in _family(self.worker) if each.nice() > psutil.Process().nice()
            )
            return next((each for each in trainers if each.status() == psutil.STATUS_RUNNING), None)

        eventually(working, seconds=PATIENCE).kill()
        yield

    @contextmanager
    def _writes_fail(self) -> Iterator[None]:
        family, unlimited = _family(self.web), resource.RLIM_INFINITY
        for process in family:
            process.rlimit(resource.RLIMIT_FSIZE, (1, unlimited))
        yield
        for process in filter(psutil.Process.is_running, family):
            process.rlimit(resource.RLIMIT_FSIZE, (unlimited, unlimited))

    @contextmanager
    def _redis_flushed(self) -> Iterator[None]:
        with redis.Redis.from_url(self.redis.url) as client:
            client.flushall()
            yield
            client.flushall()

    def await_recovery(self) -> None:
        """Wait until a case can again go all the way, through the teacher to a saved verdict."""
        calls, verdicts = len(self.teacher.calls), len(self.reviewer.saved)
        eventually(lambda: len(self.teacher.calls) > calls, seconds=PATIENCE)
        eventually(lambda: len(self.reviewer.saved) > verdicts, seconds=PATIENCE)

    def missing(self) -> list[str]:
        """Return what was acknowledged and is not, or not yet, as it should be."""
        stored = json.loads(self.site.run("shell", "-v0", "-c", STORED).stdout)
        cases, told = stored["cases"], self.service.acknowledged
        announced = {each.json()["data"].get("id") for each in list(self.receiver.requests)}
        checks = {
            "cases not decided exactly once": [id for id in told if len(cases.get(id, ())) != 2],
            "decisions changed": [id for id in told if told[id] not in (None, *cases.get(id, ()))],
            "cases stored twice": len(cases) - len({sent for sent, *_ in cases.values()}),
            "verdicts lost": self.reviewer.saved - set(stored["leases"]),
            "webhooks missing": told.keys() - announced,
            "jobs left undone": stored["owed"],
            "replies of 500": self.service.server_errors,
        }
        counts = {name: n if isinstance(n, int) else len(n) for name, n in checks.items()}
        return [f"{count} {name}" for name, count in counts.items() if count]


def _family(server: Process) -> list[psutil.Process]:
    return psutil.Process(server.popen.pid).children(recursive=True)


@contextmanager
def _down(server: Process, how: signal.Signals) -> Iterator[None]:
    server.stop(how)
    yield
    server.start()


@contextmanager
def _setting(teacher: JevTeacher, name: str, value: object) -> Iterator[None]:
    usual = getattr(teacher, name)
    setattr(teacher, name, value)
    yield
    setattr(teacher, name, usual)


def survive(*, cluster: bool, seconds: float) -> list[str]:
    """Apply each fault for this long, and return what went wrong."""
    problems = []
    with Rig() as rig:
        rig.start(cluster=cluster)
        with rig.reviewer:
            with rig.service:
                eventually(lambda: rig.service.local_answers, seconds=PATIENCE)
                for name, (fault, must_answer) in rig.faults().items():
                    with fault():
                        before = rig.service.local_answers
                        time.sleep(seconds)
                        answered = rig.service.local_answers - before
                    if must_answer and not answered:
                        problems.append(f"no local answer while: {name}")
                    start = time.monotonic()
                    rig.await_recovery()
                    print(f"| {name} | {answered} | {time.monotonic() - start:.1f} |", flush=True)
            deadline = time.monotonic() + PATIENCE
            while (missing := rig.missing()) and time.monotonic() < deadline:
                time.sleep(3)
        print(f"\n{len(rig.service.acknowledged)} cases, {len(rig.reviewer.saved)} verdicts")
    return problems + missing


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cluster", action="store_true", help="PostgreSQL, Redis and a worker")
    parser.add_argument("--seconds", type=float, default=10, help="that each fault lasts")
    print("| Fault | Local answers during it | Seconds to recover |\n|---|---|---|")
    if problems := survive(**vars(parser.parse_args())):
        raise SystemExit("\n".join(problems))
    print("Nothing was lost.")


if __name__ == "__main__":
    main()
