"""The HTTP client for teachers and webhooks. It knows nothing of Django.

A blocking client times each socket operation separately, so a server that drips bytes could hold
a worker beyond its lease. Calls therefore run on an event loop, where a deadline cancels them.
"""

import asyncio
import os
import ssl
import sys
import threading
from collections.abc import Coroutine, Mapping
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any, TypeVar
from urllib.parse import quote, urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
import truststore
from aiohttp.http import HttpProcessingError
from yarl import URL

Result = TypeVar("Result")

# Their messages can quote the URL or a header, so callers show only the kind of error.
FAILURES = (aiohttp.ClientError, HttpProcessingError, OSError, UnicodeError)
MAX_RETRY_AFTER = timedelta(hours=1)
# Many servers drop an idle connection after 5 s; letting go first avoids that race.
KEEP_ALIVE = timedelta(seconds=4)

_starting = threading.Lock()


class UnusableSetting(Exception):
    def __init__(self) -> None:
        super().__init__("HTTPS_PROXY, SSL_CERT_FILE or a related setting is not usable.")


@dataclass(frozen=True)
class Client:
    """An event loop in a thread of its own, with the connections that it keeps."""

    loop: asyncio.AbstractEventLoop
    session: aiohttp.ClientSession

    def run(self, call: Coroutine[Any, Any, Result]) -> Result:
        return asyncio.run_coroutine_threadsafe(call, self.loop).result()


def client(name: str) -> Client:
    """Return this process's client of that name. Safe to call from any thread."""
    with _starting:
        return _start(name, os.getpid())


def parse_address(url: str) -> URL | None:
    """Return an http or https URL that can be called, or None for anything else."""
    with suppress(ValueError):
        address, parts = URL(url), urlsplit(url)
        # These raise for a character, or an empty label, that no host name can have.
        host = str(address.with_host(address.raw_host or "").raw_host).encode("idna")
        is_web = address.scheme in ("http", "https") and address.port
        if is_web and b"%" not in host and url.isprintable():
            # Escapes stay as they were written, since a URL may carry a signature of itself.
            path, query = (quote(part, safe="%/?:@!$&'()*+,;=[]") for part in parts[2:4])
            return URL.build(
                scheme=address.scheme,
                authority=address.raw_authority,
                path=path,
                query_string=query,
                encoded=True,
            )
    return None


def options_for(address: URL) -> dict[str, Any]:
    """Return a request's keywords: no redirects, and the environment's proxy and authorities."""
    try:
        trusted = _authorities() if address.scheme == "https" else True
    except OSError:
        raise UnusableSetting from None
    return {"allow_redirects": False, "proxy": _proxy_for(address), "ssl": trusted}


def read_retry_after(headers: Mapping[str, str]) -> timedelta | None:
    readers = [
        lambda: timedelta(milliseconds=float(headers["retry-after-ms"])),
        lambda: timedelta(seconds=float(headers["retry-after"])),
        lambda: parsedate_to_datetime(headers["retry-after"]) - datetime.now(UTC),
    ]
    for read in readers:
        with suppress(KeyError, ValueError, TypeError, OverflowError):
            return min(max(read(), timedelta(0)), MAX_RETRY_AFTER)
    return None


# Kept by process id: a forked worker inherits neither the thread nor usable sockets.
@cache
def _start(name: str, pid: int) -> Client:
    started = Future[Client]()

    async def keep() -> None:
        async with _new_session() as session:
            started.set_result(Client(asyncio.get_running_loop(), session))
            await asyncio.Event().wait()

    threading.Thread(target=asyncio.run, args=[keep()], name=name, daemon=True).start()
    return started.result()


def _new_session() -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        # Callers set their own deadlines and their own limits on concurrency.
        connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=KEEP_ALIVE.total_seconds()),
        timeout=aiohttp.ClientTimeout(),
        # Calls to one host can carry different keys, and must not share a session.
        cookie_jar=aiohttp.DummyCookieJar(),
        headers={"Content-Type": "application/json", "User-Agent": "jevsite"},
        max_field_size=2**16,
    )


def _proxy_for(address: URL) -> URL | None:
    proxies = getproxies()
    named = proxies.get(address.scheme) or proxies.get("all")
    if not named or proxy_bypass(f"{address.raw_host}:{address.port}"):
        return None
    if proxy := parse_address(named if "://" in named else f"http://{named}"):
        return proxy
    raise UnusableSetting


@cache
def _authorities() -> ssl.SSLContext:
    file, folder = (os.environ.get(name) or None for name in ("SSL_CERT_FILE", "SSL_CERT_DIR"))
    # On macOS, the system's authorities are in its keychain, which OpenSSL does not read.
    if sys.platform == "darwin" and not (file or folder):
        return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    return ssl.create_default_context(cafile=file, capath=folder)
