"""Callers light enough to leave a small machine's processors to the server under test."""

import http.client
import json
import threading
import time
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Call:
    sent: float
    seconds: float
    local: bool


@dataclass(frozen=True)
class Target:
    """A server's way in. With a `question` that is Jev's protocol, and otherwise our REST call."""

    port: int
    key: str
    question: dict[str, Any] | None = None
    slug: str = "benchmark"

    def request(self, text: str) -> tuple[str, bytes]:
        if self.question is None:
            return f"/api/v1/questions/{self.slug}/cases", json.dumps({"state": text}).encode()
        body = {"model": "jev-latest", "state": text, "questions": {"q": self.question}}
        return "/v1/systemone", json.dumps(body).encode()


def send_all(
    target: Target, texts: Iterable[str], *, callers: int = 1, rate: float = np.inf
) -> list[Call]:
    """Send each text once, from callers that each wait for their reply."""
    headers = {"Authorization": f"Bearer {target.key}", "Content-Type": "application/json"}
    requests, lock, start = (
        enumerate(map(target.request, texts)),
        threading.Lock(),
        time.monotonic(),
    )

    def work(_: int) -> list[Call]:
        connection, calls = http.client.HTTPConnection("127.0.0.1", target.port), []
        while True:
            with lock:
                number, (path, body) = next(requests, (0, ("", b"")))
            if not path:
                connection.close()
                return calls
            if (early := start + number / rate - time.monotonic()) > 0:
                time.sleep(early)
            sent = time.monotonic()
            connection.request("POST", path, body, headers)
            content = (reply := connection.getresponse()).read()
            calls.append(Call(sent, time.monotonic() - sent, _is_local(reply, content)))

    with ThreadPoolExecutor(callers) as pool:
        return [call for calls in pool.map(work, range(callers)) for call in calls]


def _is_local(reply: http.client.HTTPResponse, content: bytes) -> bool:
    if reply.status not in (200, 201):
        raise RuntimeError(f"{reply.status}: {content[:200]!r}")
    source = reply.getheader("x-jevstiller-source") or reply.getheader("Jevsite-Source")
    return source in ("local", "student") or b'"source":"student"' in content


def local_milliseconds(calls: Sequence[Call]) -> tuple[float, float]:
    """Return the median and the 99th percentile of the local answers' times."""
    median, p99 = np.percentile([1000 * call.seconds for call in calls if call.local], [50, 99])
    return median, p99


def local_rate(calls: Sequence[Call]) -> float:
    """Return local answers a second, for as long as there were cases left to send."""
    start, end = min(call.sent for call in calls), max(call.sent for call in calls)
    return sum(call.local and call.sent + call.seconds <= end for call in calls) / (end - start)
