"""HTTP servers on the loopback interface that stand in for outside services."""

import json
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    headers: Message
    body: bytes
    client_port: int

    def json(self):
        return json.loads(self.body)


@dataclass(frozen=True)
class Response:
    """`body` is bytes, an iterator of bytes (sent as they come) or anything else (sent as JSON)."""

    body: Any = b""
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.server.connections.add(self.connection)
        with suppress(OSError):
            super().handle()
        self.server.connections.discard(self.connection)

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, self.path, self.headers, body, self.client_address[1])
        self.server.owner.requests.append(request)
        if response := self.server.owner.respond(request):
            self._send(response)
        else:
            self.close_connection = True

    do_GET = do_PUT = do_DELETE = do_POST

    def _send(self, response):
        if isinstance(body := response.body, Iterator):
            chunks, framing = body, {"Connection": "close"}
        else:
            chunks = [body if isinstance(body, bytes) else json.dumps(body).encode()]
            framing = {"Content-Length": str(len(chunks[0]))}
        self.send_response(response.status)
        for header in {"Content-Type": "application/json", **framing, **response.headers}.items():
            self.send_header(*header)
        self.end_headers()
        for chunk in chunks:
            self.wfile.write(chunk)

    def log_message(self, format, *args):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 256


class LoopbackServer:
    """A threaded keep-alive server, as a context manager.

    `respond` turns a `Request` into a `Response`, or into None to hang up. Name a `port` to come
    back at the same address after an outage.
    """

    def __init__(self, respond: Callable[[Request], Response | None], *, port: int = 0):
        self.respond = respond
        self.port = port
        self.requests: list[Request] = []
        self.stopped = threading.Event()

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def __enter__(self):
        self.stopped.clear()
        self._server = _Server(("127.0.0.1", self.port), _Handler)
        self._server.owner, self._server.connections = self, set()
        self.port = self._server.server_port
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *exc_info):
        self.stopped.set()
        self._server.shutdown()
        for connection in list(self._server.connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        self._server.server_close()


def labels_of(question):
    match question["type"]:
        case "noul":
            return ["true", "false"]
        case "score":
            return [str(level) for level in range(len(question["criteria"]))]
    return list(question["criteria"])


def first_label(state, question):
    return labels_of(question)[0]


def jev_answer(question, answer):
    """Word a label, or a dict of label to probability, as Jev does."""
    given = answer if isinstance(answer, dict) else {answer: 1.0}
    p = dict.fromkeys(labels_of(question), 0.0) | given
    if question["type"] == "noul":
        return {"type": "noul", "noul": given.get("true", 1 - p["false"])}
    top, n = max(p, key=p.get), len(p)
    confidence = round((n * p[top] - 1) / (n - 1), 2) if n > 1 else 1.0
    common = {"type": question["type"], "confidence": confidence, "probabilities": p}
    if question["type"] == "choice":
        return common | {"choice": top}
    legend = dict(zip(labels_of(question), question["criteria"], strict=True))
    return common | {"score": sum(int(level) * p[level] for level in legend), "legend": legend}


class JevTeacher(LoopbackServer):
    """A teacher that speaks Jev's protocol. Its attributes can be changed while it runs.

    `answer(state, question)` returns a label or a dict of label to probability. `delay` is in
    seconds. A `status` other than 200 plays an outage. `calls` holds every request's body.
    """

    def __init__(self, answer=first_label, *, model="jev-1.14.0", delay=0.0, status=200, port=0):
        super().__init__(self._respond, port=port)
        self.answer = answer
        self.model = model
        self.delay = delay
        self.status = status
        self.calls: list[dict] = []

    def _respond(self, request):
        if (request.method, request.path) != ("POST", "/v1/systemone"):
            return Response({"detail": "Not Found"}, 404)
        call = request.json()
        self.calls.append(call)
        self.stopped.wait(self.delay)
        headers = {"x-typesafe-request-id": f"req_{len(self.calls):032x}"}
        if self.status != 200:
            return Response({"detail": "The teacher is playing a failure."}, self.status, headers)
        answers = {
            name: jev_answer(question, self.answer(call["state"], question))
            for name, question in call["questions"].items()
        }
        usage = {"input_tokens": len(request.body) // 4, "output_tokens": 10 * len(answers)}
        return Response({"model": self.model, "usage": usage, "answers": answers}, 200, headers)
