"""Latency and throughput of local answers on unseen texts, beside Jevstiller's server.

python -m benchmarks.speed FILE [--warm CASES] [--no-peer]
"""

import argparse
import math
import subprocess
import threading
import time
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import psutil

from benchmarks.callers import Call, Target, local_milliseconds, local_rate, send_all
from benchmarks.coverage import add_peer_arguments, peer_python
from benchmarks.streams import Stream, start_site
from routing.student.encoder import DEFAULT_MODEL
from tests.loopback import JevTeacher
from tests.servers import Process, Site, free_port, listening

WARMING_BATCH = 250
LATENCY_CASES, BLOCKS = 500, 5
CALLERS = (16, 48, 128)
SLOW_TEACHER_SECONDS = 0.3
FORGET_THE_FIT = (
    "UPDATE routing_loop SET labels_at_fit = 0, shadow_id = NULL, due_at = '2000-01-01'"
)
SHORTCUT_SHARE = """
    SELECT COALESCE(AVG(confidence > 1), 0) FROM routing_score WHERE student_id IN
    (SELECT student_id FROM routing_certificate JOIN routing_loop ON serving_id = id)
"""


def start_peer(stack: ExitStack, python: Path, teacher_url: str) -> int:
    port, folder = free_port(), stack.enter_context(TemporaryDirectory())
    command = [python.with_name("jevstiller"), "serve", "--host", "127.0.0.1", "--port", port]
    command += ["--data-dir", folder, "--upstream", teacher_url, "--log-level", "error"]
    command += ["--encoder", f"onnx:{DEFAULT_MODEL}", "--admit-after", 1]
    stack.enter_context(Process(command, ready=lambda: listening(port), stdout=subprocess.DEVNULL))
    return port


def wait_until_idle() -> None:
    """Return once the servers have done whatever training they had to do."""

    def processor_seconds() -> float:
        return sum(sum(each.cpu_times()[:2]) for each in psutil.Process().children(recursive=True))

    before = -math.inf
    while (now := processor_seconds()) - before > 0.2:
        before = now
        time.sleep(1)


def warm_up(targets: Collection[Target], texts: list[str]) -> None:
    """Teach the servers in batches. Without pauses, the peer's trainer never finishes."""
    for start in range(0, len(texts), WARMING_BATCH):
        for target in targets:
            send_all(target, texts[start : start + WARMING_BATCH], callers=4)
        wait_until_idle()


@contextmanager
def training(site: Site) -> Iterator[None]:
    """Keep the trainer fitting, by making it forget that it has."""
    done = threading.Event()

    def provoke() -> None:
        while not done.wait(0.5):
            site.query(FORGET_THE_FIT)

    with ThreadPoolExecutor(1) as pool:
        provoking = pool.submit(provoke)
        time.sleep(2)
        yield
        done.set()
        provoking.result()


def print_latency(name: str, calls: list[Call]) -> None:
    median, p99 = local_milliseconds(calls)
    print(f"| {name} | {median:.2f} | {p99:.1f} | {fmean(call.local for call in calls):.1%} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--warm", type=int, default=8500, metavar="CASES")
    add_peer_arguments(parser)
    options = parser.parse_args()
    stream = Stream.shuffled(options.file, seed=0)
    said = dict(stream.cases)
    warm, unseen = list(said)[: options.warm], list(said)[options.warm :]
    single, rest, busy = (unseen[n * LATENCY_CASES : (n + 1) * LATENCY_CASES] for n in range(3))
    crowd = unseen[3 * LATENCY_CASES :]
    question = stream.wording.model_dump(include={"type", "instructions", "criteria"})

    with ExitStack() as stack:
        teacher = stack.enter_context(JevTeacher(lambda state, _: said[state]))
        site = start_site(stack, stream.wording, teacher.url, cluster=False)
        ours = Target(site.port, site.run("createkey", "speed").stdout.split()[-1], question)
        targets = {"jevsite": ours}
        if options.peer:
            port = start_peer(stack, peer_python(options.peer), teacher.url)
            targets["peer"] = Target(port, "any-key", question)
        warm_up(targets.values(), warm)
        [(share,)] = site.query(SHORTCUT_SHARE)
        print(f"The serving student's shortcut takes {share:.0%} of its sample.\n")

        # In alternating blocks, so that a slow spell of the machine falls on all alike.
        ways = {f"{name}, `/v1/systemone`": (target, single) for name, target in targets.items()}
        ways["jevsite, REST"] = replace(ours, question=None), rest
        timed: dict[str, list[Call]] = {name: [] for name in ways}
        for block in range(BLOCKS):
            for name, (target, texts) in ways.items():
                timed[name] += send_all(target, texts[block::BLOCKS])
                wait_until_idle()

        teacher.delay, rates = SLOW_TEACHER_SECONDS, {name: [] for name in targets}
        for level, callers in enumerate(CALLERS):
            for name, target in targets.items():
                calls = send_all(target, crowd[level :: len(CALLERS)], callers=callers)
                rates[name].append(local_rate(calls))
                wait_until_idle()

        teacher.delay = 0
        with training(site):
            timed["jevsite, while it trains"] = send_all(ours, busy)

    print("| One caller | Median, ms | p99, ms | Local |\n|---|---|---|---|")
    for name, calls in timed.items():
        print_latency(name, calls)
    print(f"\n| Local answers a second | {' | '.join(f'{n} callers' for n in CALLERS)} |")
    print(f"|{'---|' * (len(CALLERS) + 1)}")
    for name, figures in rates.items():
        print(f"| {name} | {' | '.join(f'{rate:.0f}' for rate in figures)} |")


if __name__ == "__main__":
    main()
