"""Is anything lost when things break? `python -m benchmarks.faults [--cluster] [--seconds N]`

A service and a reviewer keep working while each fault is applied to servers that this starts on
loopback. After each, the store and a webhook receiver must hold all that was acknowledged.
"""

import argparse
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import psutil
import redis

from benchmarks.witnesses import Reviewer, Service, teacher_answer, testify
from tests.loopback import JevTeacher, LoopbackServer, Request, Response
from tests.servers import (
    ROOT,
    Process,
    Site,
    eventually,
    listening,
    postgres_server,
    program,
    redis_server,
)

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
TEACHER_FAULTS = {
    "hangs": ("delay", 30),
    "refuses": ("status", 503),
    "hangs up": ("respond", lambda _: None),
    "talks nonsense": ("respond", lambda _: Response({"answers": {"0": {"choice": 7}}})),
}
Count = Callable[[], int]


@dataclass(frozen=True)
class Fault:
    """It lasts until `sign` has grown, which shows that it struck.

    If `local`, it also lasts until the student has answered more cases than could be in flight.
    """

    name: str
    apply: Callable[[], AbstractContextManager[Any]]
    sign: Count | None = None
    local: bool = True


class TrappedSite(Site):
    def command(self, *words: object) -> list[str]:
        if words[0] not in ("serve", "worker"):
            return super().command(*words)
        return [sys.executable, "-m", "benchmarks.tripwire", *map(str, words)]


class Rig(ExitStack):
    """A site and all that it depends on. Leaving stops them."""

    def start(self, *, cluster: bool, short_leases: bool = False) -> None:
        self.teacher = self.enter_context(JevTeacher(teacher_answer))
        self.events: list[dict[str, Any]] = []
        self._student_at_kill = -1
        receiver = self.enter_context(LoopbackServer(self._receive))
        variables = {"JEVSITE_ALLOW_PRIVATE_WEBHOOKS": "true", "PYTHONPATH": str(ROOT)}
        if short_leases:
            variables["SHORT_LEASES"] = "true"
        if cluster:
            self.postgres = self.enter_context(postgres_server())
            self.redis = self.enter_context(redis_server())
            variables |= {"DATABASE_URL": self.postgres.new_database(), "REDIS_URL": self.redis.url}
        folder = self.enter_context(TemporaryDirectory())
        site = self.site = self.enter_context(TrappedSite(folder, **variables))
        site.apply(TOML.format(url=self.teacher.url))
        site.run("webhook", "add", receiver.url)
        self.worker = site.worker() if cluster else None
        self.web = site.serve()
        self.service, self.reviewer = Service(site), Reviewer(site)

    def survive(self, *, seconds: float) -> dict[str, int]:
        """Apply each fault for at least this long. Return what the first to do harm left wrong.

        Each is judged before the next, whose restart might otherwise mend it.
        """
        with self.reviewer:
            with self.service:
                eventually(lambda: self.service.local_answers)
            for fault in self._faults():
                if problems := self._endure(fault, seconds=seconds):
                    return {f"{name} after: {fault.name}": n for name, n in problems.items()}
        return {}

    def problems(self) -> dict[str, int]:
        problems = testify(self.site, self.service, self.reviewer, list(self.events))
        if self._newest_student() <= self._student_at_kill:
            problems["killed fits not done again"] = 1
        return problems

    def _receive(self, request: Request) -> Response:
        self.events.append(request.json())
        return Response()

    def _faults(self) -> Iterator[Fault]:
        service, teacher = self.service, self.teacher
        refused, asked = lambda: service.failures, lambda: len(teacher.requests)
        yield Fault("trainer killed in a fit", self._trainer_killed)
        if worker := self.worker:
            yield Fault("worker killed in a call", lambda: self._killed(worker))
            yield Fault("Redis flushed", self._redis_flushed)
            yield Fault("Redis frozen", lambda: _frozen(self.redis))
            yield Fault("Redis killed", lambda: _down(self.redis, signal.SIGKILL))
            for name, stop in {"restarts": signal.SIGINT, "crashes": signal.SIGQUIT}.items():
                yield Fault(f"PostgreSQL {name}", partial(_down, self.postgres, stop), local=False)
            yield Fault("PostgreSQL cannot write", self._postgres_cannot_write, local=False)
            yield Fault("jevsite cannot write", lambda: _cannot_write(self.web, worker))
        else:
            yield Fault(
                "jevsite cannot write", lambda: _cannot_write(self.web), refused, local=False
            )
        yield Fault("web killed in a call", lambda: self._killed(self.web), refused, local=False)
        for name, play in TEACHER_FAULTS.items():
            yield Fault(f"teacher {name}", partial(patch.object, teacher, *play), asked)

    def _endure(self, fault: Fault, *, seconds: float) -> dict[str, int]:
        service, reviewer = self.service, self.reviewer
        with service:
            _await_growth(lambda: len(service.acknowledged))
            refused = service.failures
            with fault.apply():
                before = service.local_answers
                if fault.sign:
                    _await_growth(fault.sign)
                time.sleep(seconds)
                eventually(lambda: not fault.local or service.local_answers >= before + 3)
                answered = service.local_answers - before
            start = time.monotonic()
            _await_growth(
                lambda: service.local_answers,
                lambda: len(self.teacher.calls),
                lambda: len(reviewer.saved),
            )
            back = time.monotonic() - start
        with suppress(AssertionError):
            eventually(lambda: not self.problems(), every=0.25)
        times = f"{back:.1f} | {time.monotonic() - start:.1f}"
        print(f"| {fault.name} | {answered} | {service.failures - refused} | {times} |", flush=True)
        return self.problems()

    def _newest_student(self) -> int:
        return self.site.query("SELECT COALESCE(MAX(version), 0) FROM routing_student")[0][0]

    @contextmanager
    def _trainer_killed(self) -> Iterator[None]:
        (self.site.data / "hold").touch()
        [held] = eventually(lambda: list(self.site.data.glob("held.*")))
        self._student_at_kill = self._newest_student()
        os.kill(int(held.suffix[1:]), signal.SIGKILL)
        yield

    @contextmanager
    def _killed(self, server: Process) -> Iterator[None]:
        """Kill all its processes while a teacher call is in flight, and then start it again."""
        family = _family(server)
        with patch.object(self.teacher, "delay", 30):
            _await_growth(lambda: len(self.teacher.calls))
            for process in family:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        with _down(server, signal.SIGKILL):
            eventually(lambda: server is self.worker or not listening(self.site.port))
            yield

    @contextmanager
    def _postgres_cannot_write(self) -> Iterator[None]:
        """As on a full disk, PostgreSQL gives up. It is started again as a supervisor would."""
        _limit_files(self.postgres, "1")
        self.postgres.popen.wait(300)
        yield
        self.postgres.start()

    @contextmanager
    def _redis_flushed(self) -> Iterator[None]:
        with redis.Redis.from_url(self.redis.url) as client:
            client.flushall()
            yield
            client.flushall()


def _await_growth(*counts: Count) -> None:
    before = [count() for count in counts]
    eventually(lambda: all(count() > was for count, was in zip(counts, before, strict=True)))


def _family(server: Process) -> list[psutil.Process]:
    parent = psutil.Process(server.popen.pid)
    return [parent, *parent.children(recursive=True)]


def _limit_files(server: Process, size: str) -> None:
    """Set the limit as the server's own user, which takes no privilege. A child may have ended."""
    for process in _family(server):
        command = [program("prlimit"), f"--pid={process.pid}", f"--fsize={size}:"]
        done = subprocess.run(command, user=server.options.get("user"), capture_output=True)
        assert done.returncode == 0 or not process.is_running(), done.stderr


@contextmanager
def _cannot_write(*servers: Process) -> Iterator[None]:
    for server in servers:
        _limit_files(server, "1")
    yield
    for server in servers:
        _limit_files(server, "unlimited")


@contextmanager
def _down(server: Process, how: signal.Signals) -> Iterator[None]:
    server.stop(how)
    yield
    server.start()


@contextmanager
def _frozen(server: Process) -> Iterator[None]:
    server.popen.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        server.popen.send_signal(signal.SIGCONT)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cluster", action="store_true", help="PostgreSQL, Redis and a worker")
    parser.add_argument("--seconds", type=float, default=10, help="that each fault lasts, at least")
    options = parser.parse_args()
    with Rig() as rig:
        rig.start(cluster=options.cluster)
        print("| Fault | Local answers | Failed calls | Back, s | Settled, s |")
        print("|---|---|---|---|---|")
        problems = rig.survive(seconds=options.seconds)
    print(f"\n{len(rig.service.acknowledged)} cases, {len(rig.reviewer.saved)} verdicts")
    if problems:
        raise SystemExit("\n".join(f"{count} {name}" for name, count in problems.items()))
    print("Nothing was lost.")


if __name__ == "__main__":
    main()
