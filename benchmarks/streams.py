"""One recorded stream of cases, sent through jevsite over HTTP or through the peer's library."""

import json
import random
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import tomli_w

from routing.specs.question import WordingSpec
from routing.student.encoder import DEFAULT_MODEL
from routing.tables.traffic import read_traffic
from tests.loopback import JevTeacher
from tests.servers import Site, postgres_server, redis_server

TARGET = 0.98
QUIET_SECONDS = 4


@dataclass(frozen=True)
class Stream:
    """Cases as (text, the teacher's label). The teacher says the same of a text each time."""

    wording: WordingSpec
    cases: list[tuple[str, str]]
    seed: int

    @classmethod
    def shuffled(cls, path: Path, *, seed: int) -> Self:
        traffic = read_traffic(path)
        labels = {str(row.state): row.teacher for row in reversed(traffic.rows)}
        texts = [str(row.state) for row in traffic.rows]
        random.Random(seed).shuffle(texts)
        return cls(WordingSpec.parse(traffic.question), [(t, labels[t]) for t in texts], seed)

    def renamed(self, *, share: float, last: int) -> Self:
        """Make the teacher silently swap a share of its labels among themselves, near the end."""
        labels = list(self.wording.options)
        moved = random.Random(self.seed).sample(labels, round(share * len(labels)))
        names = dict(zip(moved, moved[1:] + moved[:1], strict=True))
        after = [(text, names.get(label, label)) for text, label in self.cases[-last:]]
        return replace(self, cases=self.cases[:-last] + after)


@dataclass(frozen=True)
class Run:
    """For each case, the label served (None if undecided) and the teacher calls that it cost."""

    answers: list[str | None]
    calls: list[int]


def run_peer(stream: Stream, *, python: Path) -> Run:
    job = {
        "instructions": stream.wording.instructions,
        "options": stream.wording.options,
        "cases": stream.cases,
        "target": TARGET,
        "seed": stream.seed,
        "encoder": f"onnx:{DEFAULT_MODEL}",
    }
    # -P keeps this folder's module names from hiding those that the peer imports.
    command = [str(python), "-P", str(Path(__file__).with_name("peer.py"))]
    done = subprocess.run(command, input=json.dumps(job), stdout=subprocess.PIPE, text=True)
    done.check_returncode()
    return Run(**json.loads(done.stdout))


def run_jevsite(stream: Stream, *, rate: float, cluster: bool = False) -> Run:
    """Send the cases to `jevsite serve` at a steady rate, from a cold start."""
    said: dict[str, str] = {}
    with ExitStack() as stack:
        teacher = stack.enter_context(JevTeacher(lambda state, _: said[state]))
        site = start_site(stack, stream.wording, teacher.url, cluster=cluster)
        api, start = site.client(), time.monotonic()

        def send(text: str) -> dict[str, Any] | None:
            reply = api.post("questions/benchmark/cases?wait=60", json={"state": text})
            return reply.raise_for_status().json()["decision"]

        with ThreadPoolExecutor(32) as callers:
            replies = []
            for number, (text, said[text]) in enumerate(stream.cases):
                time.sleep(max(start + number / rate - time.monotonic(), 0))
                replies.append(callers.submit(send, text))
        print(f"{len(replies) / (time.monotonic() - start):.0f} cases a second", file=sys.stderr)
        decisions = [reply.result() for reply in replies]
        seen = -1
        while seen != (seen := len(teacher.calls)):
            time.sleep(QUIET_SECONDS)
    asked = Counter(call["state"] for call in teacher.calls)
    return Run([each and each["label"] for each in decisions], _calls_by_case(stream, asked))


def start_site(stack: ExitStack, wording: WordingSpec, teacher_url: str, *, cluster: bool) -> Site:
    variables = {}
    if cluster:
        variables["DATABASE_URL"] = stack.enter_context(postgres_server()).new_database()
        variables["REDIS_URL"] = stack.enter_context(redis_server()).url
    site = stack.enter_context(Site(stack.enter_context(TemporaryDirectory()), **variables))
    teacher = {"kind": "jev", "base_url": teacher_url, "training_permitted": True}
    question = wording.model_dump(exclude_none=True)
    if wording.type == "choice":
        question["criteria"] = {label: text or "" for label, text in wording.options.items()}
    question |= {"teachers": ["main"], "target_agreement": TARGET}
    site.apply(tomli_w.dumps({"teachers": {"main": teacher}, "questions": {"benchmark": question}}))
    site.serve()
    if cluster:
        site.worker()
    return site


def _calls_by_case(stream: Stream, asked: Counter[str]) -> list[int]:
    """Charge every call that the teacher saw to a case with its text, the earliest first."""
    left, calls = Counter(text for text, _ in stream.cases), []
    for text, _ in stream.cases:
        left[text] -= 1
        calls.append(min(asked[text], 1) if left[text] else asked[text])
        asked[text] -= calls[-1]
    return calls
