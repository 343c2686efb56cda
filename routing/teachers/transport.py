"""One call to a remote teacher, within a deadline and a limit on the reply's size."""

import asyncio
import json
from collections.abc import Coroutine, Mapping
from datetime import timedelta
from functools import lru_cache
from typing import Any

import aiohttp
from pydantic_core import from_json

from routing import outbound

from .base import Reply, TeacherUnavailable
from .failures import Rejected, raise_for_failure

MAX_REPLY_BYTES = 4 * 2**20


def run(call: Coroutine[Any, Any, Reply], *, within: timedelta) -> Reply:
    """Block until an adapter has its reply or the time is up."""
    return outbound.client("teachers").run(_within(within.total_seconds(), call))


async def post(
    url: str, body: dict[str, Any], *, api_key: str, headers: Mapping[str, str] | None = None
) -> dict[str, Any]:
    """Return the JSON object of a good reply; else raise `Rejected` or `TeacherUnavailable`."""
    headers = {"Accept": "application/json", **_authorization(api_key), **(headers or {})}
    session, content = outbound.client("teachers").session, json.dumps(body).encode()
    try:
        async with session.post(**_destination(url), data=content, headers=headers) as response:
            document = await _read_object(response)
    except aiohttp.ClientConnectorCertificateError:
        raise TeacherUnavailable(
            "The teacher's certificate is not trusted. SSL_CERT_FILE can name its authority.",
            needs_admin=True,
        ) from None
    except outbound.FAILURES as error:
        raise TeacherUnavailable(
            f"The teacher could not be reached ({type(error).__name__})."
        ) from None
    raise_for_failure(response.status, response.headers, document or {})
    if document is None:
        raise Rejected(f"The reply was not a JSON object of at most {MAX_REPLY_BYTES >> 20} MiB.")
    return document


async def _within(seconds: float, call: Coroutine[Any, Any, Reply]) -> Reply:
    try:
        async with asyncio.timeout(seconds):
            return await call
    except TimeoutError:
        raise TeacherUnavailable(f"The teacher did not answer within {seconds:g} s.") from None


@lru_cache(maxsize=256)
def _destination(url: str) -> dict[str, Any]:
    if not (address := outbound.parse_address(url)):
        raise TeacherUnavailable(
            "The teacher's base_url is not an http or https address.", needs_admin=True
        )
    try:
        return {"url": address, **outbound.options_for(address)}
    except outbound.UnusableSetting as error:
        raise TeacherUnavailable(str(error), needs_admin=True) from None


def _authorization(api_key: str) -> dict[str, str]:
    key = api_key.strip()
    if not (key.isascii() and key.isprintable()):
        raise TeacherUnavailable(
            "The teacher's API key holds a character that no key has.", needs_admin=True
        )
    return {"Authorization": f"Bearer {key}"} if key else {}


async def _read_object(response: aiohttp.ClientResponse) -> dict[str, Any] | None:
    content = bytearray()
    async for chunk in response.content.iter_any():
        content += chunk
        if len(content) > MAX_REPLY_BYTES:
            return None
    try:
        document = from_json(content)
    except ValueError:
        return None
    return document if isinstance(document, dict) else None
