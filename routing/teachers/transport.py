"""The HTTP client that all remote teachers share.

A blocking client times each socket operation separately, so a server that drips bytes could hold
a worker beyond its lease. Calls therefore run on one event loop, where a deadline cancels them.
"""

import asyncio
import json
import os
import threading
from collections.abc import Coroutine, Mapping
from contextlib import suppress
from datetime import timedelta
from functools import cache
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Any

import httpx2
from pydantic_core import from_json

from .base import Reply, TeacherUnavailable
from .failures import Rejected, raise_for_failure

MAX_REPLY_BYTES = 4 * 2**20

_starting = threading.Lock()


def run(call: Coroutine[Any, Any, Reply], *, within: timedelta) -> Reply:
    """Block until an adapter has its reply or the time is up."""
    seconds = within.total_seconds()
    with _starting:
        loop = _loop(os.getpid())
    try:
        return asyncio.run_coroutine_threadsafe(asyncio.wait_for(call, seconds), loop).result()
    except TimeoutError:
        raise TeacherUnavailable(f"The teacher did not answer within {seconds:g} s.") from None


async def post(
    url: str, body: dict[str, Any], *, api_key: str, headers: Mapping[str, str] | None = None
) -> dict[str, Any]:
    """Return the JSON object of a good reply; else raise `Rejected` or `TeacherUnavailable`."""
    headers = {"Content-Type": "application/json", **_authorization(api_key), **(headers or {})}
    request = _client(os.getpid()).stream(
        "POST", _address(url), content=json.dumps(body), headers=headers
    )
    try:
        async with request as response:
            document = await _read_object(response)
    # The library's messages can quote the URL or a header, so only the kind of error is kept.
    except (httpx2.HTTPError, OSError, UnicodeError) as error:
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            raise TeacherUnavailable(
                "The teacher's certificate is not trusted. SSL_CERT_FILE can name its authority.",
                needs_admin=True,
            ) from None
        raise TeacherUnavailable(
            f"The teacher could not be reached ({type(error).__name__})."
        ) from None
    raise_for_failure(response, document or {})
    if document is None:
        raise Rejected(f"The reply was not a JSON object of at most {MAX_REPLY_BYTES >> 20} MiB.")
    return document


def _address(url: str) -> httpx2.URL:
    with suppress(httpx2.InvalidURL, UnicodeError):
        address = httpx2.URL(url)
        # The parser percent-encodes characters that no host name can have.
        has_host = address.host and "%" not in address.host
        if address.scheme in ("http", "https") and has_host and 0 < (address.port or 1) < 2**16:
            return address
    raise TeacherUnavailable(
        "The teacher's base_url is not an http or https address.", needs_admin=True
    )


def _authorization(api_key: str) -> dict[str, str]:
    key = api_key.strip()
    if not (key.isascii() and key.isprintable()):
        raise TeacherUnavailable(
            "The teacher's API key holds a character that no key has.", needs_admin=True
        )
    return {"Authorization": f"Bearer {key}"} if key else {}


async def _read_object(response: httpx2.Response) -> dict[str, Any] | None:
    content = bytearray()
    async for chunk in response.aiter_bytes():
        content += chunk
        if len(content) > MAX_REPLY_BYTES:
            return None
    try:
        document = from_json(content)
    except ValueError:
        return None
    return document if isinstance(document, dict) else None


# Both are kept by process id: a forked worker inherits neither the thread nor usable sockets.
@cache
def _loop(pid: int) -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="teachers", daemon=True).start()
    return loop


@cache
def _client(pid: int) -> httpx2.AsyncClient:
    try:
        return httpx2.AsyncClient(
            timeout=None,
            # Many servers drop an idle connection after 5 s; letting go first avoids that race.
            limits=httpx2.Limits(max_keepalive_connections=32, keepalive_expiry=4),
            # Teachers on one host have different keys and must not share a session.
            cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
            headers={"Accept": "application/json", "User-Agent": "jevsite"},
        )
    except (OSError, ValueError, ImportError, httpx2.InvalidURL):
        raise TeacherUnavailable(
            "HTTPS_PROXY, SSL_CERT_FILE or a related setting is not usable.", needs_admin=True
        ) from None
