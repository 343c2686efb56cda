"""The WSGI application, and the production server that `serve` and `demo` put around it."""

import os
import socket
import threading
from collections.abc import Iterable
from contextlib import ExitStack
from io import BytesIO
from multiprocessing.util import Finalize
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.urls import get_resolver
from granian import Granian
from granian.constants import Interfaces
from granian.log import LogLevels
from threadpoolctl import threadpool_limits

from jevsite.background import Runner
from jevsite.errors import Refused
from jevsite.processes import exit_with_parent, heavy_process

# More than the callers who may wait for a teacher, so that local answers always find a thread.
THREADS = 512

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "jevsite.settings")
_django = get_wsgi_application()


def application(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
    # Django reads a chunked body, which states no length, as empty.
    if "HTTP_TRANSFER_ENCODING" in environ and not environ.get("CONTENT_LENGTH"):
        body = environ["wsgi.input"].read(settings.DATA_UPLOAD_MAX_MEMORY_SIZE + 1)
        environ.update({"wsgi.input": BytesIO(body), "CONTENT_LENGTH": str(len(body))})
    return _django(environ, start_response)


def start_process() -> WSGIApplication:
    """Ready one server process: warm it and, embedded, start the background work."""
    from routing.serving import warm_encoder

    exit_with_parent()
    _ = get_resolver().url_patterns
    threadpool_limits(1)
    threading.Thread(target=warm_encoder, daemon=True).start()
    if not settings.CELERY_BROKER_URL:
        stack = ExitStack()
        stack.enter_context(Runner())
        stack.enter_context(heavy_process())
        Finalize(None, stack.close, exitpriority=10)
    return application


def require_free_port(host: str, port: int) -> str:
    """Return the host's address. The server itself would share a busy port without a word."""
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        socket.create_server(address, family=family).close()
    except (OSError, OverflowError) as error:
        raise Refused(f"Cannot listen on {host}:{port}: {error}") from None
    return str(address[0])


def serve(*, host: str, port: int) -> None:
    Granian(
        "jevsite.wsgi:start_process",
        factory=True,
        address=require_free_port(host, port),
        port=port,
        interface=Interfaces.WSGI,
        blocking_threads=THREADS,
        backlog=4 * THREADS,
        respawn_failed_workers=True,
        workers_kill_timeout=10,
        log_level=LogLevels.error,
    ).serve()
