"""The server's memory over a long run, and with many questions. `python -m benchmarks.memory`"""

import argparse
from contextlib import ExitStack
from itertools import islice
from tempfile import TemporaryDirectory

import psutil
import tomli_w

from benchmarks.callers import Target, send_all
from jevsite.demo.tickets import QUESTION, generate
from routing.student.text import flatten
from tests.loopback import JevTeacher
from tests.servers import Process, Site

STRETCHES = 10


def megabytes(server: Process) -> str:
    """Return the resident memory of the server's processes: those that answer, and the trainer."""
    family = [parent := psutil.Process(server.popen.pid), *parent.children(recursive=True)]
    sizes = {False: 0, True: 0}
    for process in family:
        sizes[process.nice() > parent.nice()] += process.memory_info().rss
    return f"{sizes[False] / 1e6:.0f} | {sizes[True] / 1e6:.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=200_000)
    parser.add_argument("--questions", type=int, default=1)
    options = parser.parse_args()
    said: dict[str, str] = {}

    def texts(count: int) -> list[str]:
        said.update((flatten(ticket.state), ticket.truth) for ticket in islice(tickets, count))
        return list(said)[-count:]

    tickets, slugs = generate(options.cases, seed=0), [f"q{n}" for n in range(options.questions)]
    with ExitStack() as stack:
        teacher = stack.enter_context(JevTeacher(lambda state, _: said[state]))
        site = stack.enter_context(Site(stack.enter_context(TemporaryDirectory())))
        remote = {"kind": "jev", "base_url": teacher.url, "training_permitted": True}
        questions = dict.fromkeys(slugs, QUESTION | {"teachers": ["main"]})
        site.apply(tomli_w.dumps({"teachers": {"main": remote}, "questions": questions}))
        key, server = site.run("createkey", "memory").stdout.split()[-1], site.serve()
        print("| Cases | Questions with a student | Server, MB | Trainer, MB |\n|---|---|---|---|")
        for stretch in range(1, STRETCHES + 1):
            serving = 0
            for slug in slugs:
                batch = texts(options.cases // STRETCHES // len(slugs))
                calls = send_all(Target(site.port, key, slug=slug), batch, callers=8)
                serving += any(call.local for call in calls)
            del teacher.calls[:], teacher.requests[:]
            print(
                f"| {stretch * options.cases // STRETCHES:,} | {serving} | {megabytes(server)} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
