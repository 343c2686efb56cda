"""The WSGI application, and the production server that `serve` and `demo` put around it."""

import gc
import os
import signal
import socket
import threading
from collections.abc import Iterable
from contextlib import ExitStack
from io import BytesIO
from multiprocessing.util import Finalize
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from django.conf import settings
from django.core.handlers.exception import convert_exception_to_response
from django.core.handlers.wsgi import WSGIHandler
from django.core.wsgi import get_wsgi_application
from django.urls import get_resolver
from django.utils.module_loading import import_string
from granian import Granian
from granian.constants import Interfaces
from granian.log import LogLevels
from threadpoolctl import threadpool_limits

from jevsite.background import Runner, stopping
from jevsite.errors import Refused
from jevsite.processes import exit_with_parent, heavy_process, keep_children_lean

# More than the callers who may wait for a teacher, so that local answers always find a thread.
THREADS = 512
API_PATHS = ("/api/v1/", "/v1/")

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "jevsite.settings")
_pages = get_wsgi_application()


class _ApiHandler(WSGIHandler):
    """Serves calls that bring a key, without the middleware that only pages need."""

    def load_middleware(self, is_async: bool = False) -> None:
        vars(self).update(
            _view_middleware=[], _template_response_middleware=[], _exception_middleware=[]
        )
        chain = convert_exception_to_response(self._get_response)  # type: ignore[attr-defined]
        for path in reversed(settings.API_MIDDLEWARE):
            chain = convert_exception_to_response(import_string(path)(chain))
        self._middleware_chain = chain


_api = _ApiHandler()


def application(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
    # Django reads a chunked body, which states no length, as empty.
    if "HTTP_TRANSFER_ENCODING" in environ and not environ.get("CONTENT_LENGTH"):
        body = environ["wsgi.input"].read(settings.DATA_UPLOAD_MAX_MEMORY_SIZE + 1)
        environ.update({"wsgi.input": BytesIO(body), "CONTENT_LENGTH": str(len(body))})
    has_key = environ.get("HTTP_AUTHORIZATION", "").lower().startswith("bearer ")
    is_call = has_key and environ["PATH_INFO"].startswith(API_PATHS)
    return (_api if is_call else _pages)(environ, start_response)


def start_process() -> WSGIApplication:
    """Ready one server process: warm it and, embedded, start the background work."""
    from routing.serving import warm_encoder

    exit_with_parent()
    _ = get_resolver().url_patterns
    threadpool_limits(1)
    # Or each full collection would walk every imported module while callers wait.
    gc.freeze()
    threading.Thread(target=warm_encoder, daemon=True).start()
    if not settings.CELERY_BROKER_URL:
        stack = ExitStack()
        stack.enter_context(Runner())
        stack.enter_context(heavy_process())
        Finalize(None, stack.close, exitpriority=10)
    # Last of all: the server's native threads abort if they wake while the interpreter unwinds.
    Finalize(None, os._exit, args=(0,), exitpriority=-100)
    _watch_for_stop()
    return application


def _watch_for_stop() -> None:
    """Set `stopping` as soon as the process is told to end, so that waiting callers are let go.

    The server installs its own handlers later, but Python still reports each signal to this pipe.
    """
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    signal.set_wakeup_fd(writer)

    def watch() -> None:
        while os.read(reader, 1)[0] not in (signal.SIGINT, signal.SIGTERM):
            pass
        stopping.set()

    threading.Thread(target=watch, daemon=True).start()


def require_free_port(host: str, port: int) -> str:
    """Return the host's address. The server itself would share a busy port without a word."""
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        socket.create_server(address, family=family).close()
    except (OSError, OverflowError) as error:
        raise Refused(f"Cannot listen on {host}:{port}: {error}") from None
    return str(address[0])


def serve(*, host: str, port: int) -> None:
    keep_children_lean()
    Granian(
        "jevsite.wsgi:start_process",
        factory=True,
        address=require_free_port(host, port),
        port=port,
        interface=Interfaces.WSGI,
        blocking_threads=THREADS,
        backlog=4 * THREADS,
        respawn_failed_workers=True,
        workers_kill_timeout=25,
        log_level=LogLevels.error,
        log_dictconfig=settings.LOGGING,
    ).serve()
