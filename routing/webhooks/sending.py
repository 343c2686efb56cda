"""Signed POSTs to one receiver, by the Standard Webhooks scheme."""

import asyncio
import json
import socket
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from http import HTTPStatus
from http.client import responses
from typing import Any

import aiohttp
from standardwebhooks import Webhook

from jevsite.errors import Refused
from routing import outbound
from routing.webhooks.addresses import checked_hosts, parse_url

LANES = 16
TIMEOUT = timedelta(seconds=10)
CONNECT_TIMEOUT = timedelta(seconds=4)
# No call of a round starts later than this, so a round's length has a bound.
LAST_START = timedelta(seconds=2)
# A short reply is read to its end, which keeps the connection; none of it is stored.
MOST_REPLY_BYTES = 64 * 1024

Payload = dict[str, Any]


@dataclass(frozen=True)
class Attempt:
    result: str
    status: int | None = None
    retry_after: timedelta | None = None

    @property
    def delivered(self) -> bool:
        return self.status is not None and 200 <= self.status < 300


class Sender:
    """Looks the receiver's name up once, and from then on calls the addresses that it checked."""

    def __init__(self, url: str) -> None:
        self._url = parse_url(url)
        self._client = outbound.client("webhooks")

    def send(self, payloads: Sequence[Payload], *, secrets: Sequence[str]) -> dict[str, Attempt]:
        """Return an attempt by payload id. A slow receiver leaves later payloads untried."""
        try:
            _ = self._hosts, self._options
        except (Refused, outbound.UnusableSetting) as error:
            problem = str(error)
        except socket.gaierror:
            problem = f"DNS has no address for {self._url.host}."
        else:
            return self._client.run(self._round(payloads, secrets))
        return {payload["id"]: Attempt(problem) for payload in payloads}

    @cached_property
    def _hosts(self) -> list[str]:
        return checked_hosts(self._url)

    @cached_property
    def _options(self) -> dict[str, Any]:
        """The proxy and the certificate go by the receiver's name, not by its address."""
        return outbound.options_for(self._url) | {
            "server_hostname": self._url.raw_host if self._url.scheme == "https" else None,
            "timeout": aiohttp.ClientTimeout(connect=CONNECT_TIMEOUT.total_seconds()),
            "auto_decompress": False,
        }

    async def _round(
        self, payloads: Sequence[Payload], secrets: Sequence[str]
    ) -> dict[str, Attempt]:
        attempts, queue = {}, iter(payloads)
        last_start = time.monotonic() + LAST_START.total_seconds()

        async def lane() -> None:
            while time.monotonic() < last_start and (payload := next(queue, None)):
                attempts[payload["id"]] = attempt = await self._attempt(payload, secrets)
                if attempt.retry_after:
                    return

        await asyncio.gather(*(lane() for _ in range(LANES)))
        return attempts

    async def _attempt(self, payload: Payload, secrets: Sequence[str]) -> Attempt:
        body, deadline = json.dumps(payload).encode(), asyncio.timeout(TIMEOUT.total_seconds())
        try:
            async with deadline:
                response = await self._post(body, _signed(payload["id"], body, secrets))
        except aiohttp.ClientConnectorCertificateError:
            return Attempt("The certificate is not trusted. SSL_CERT_FILE can name its issuer.")
        except outbound.FAILURES as error:
            if deadline.expired():
                return Attempt(f"No reply within {TIMEOUT.total_seconds():g} s.")
            return Attempt(f"The receiver could not be reached ({type(error).__name__}).")
        await _discard(response, until=deadline.when())
        return _judge(response)

    async def _post(self, body: bytes, headers: dict[str, str]) -> aiohttp.ClientResponse:
        *others, last = self._hosts
        for host in others:
            with suppress(aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError):
                return await self._post_to(host, body, headers)
        return await self._post_to(last, body, headers)

    async def _post_to(
        self, host: str, body: bytes, headers: dict[str, str]
    ) -> aiohttp.ClientResponse:
        headers = {"Host": str(self._url.host_port_subcomponent), **headers}
        url = self._url.with_host(host)
        return await self._client.session.post(url, data=body, headers=headers, **self._options)


def _signed(message_id: str, body: bytes, secrets: Sequence[str]) -> dict[str, str]:
    now = datetime.now(UTC)
    signatures = (Webhook(secret).sign(message_id, now, body) for secret in secrets)
    return {
        "webhook-id": message_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": " ".join(signatures),
    }


async def _discard(response: aiohttp.ClientResponse, *, until: float | None) -> None:
    with suppress(asyncio.IncompleteReadError, *outbound.FAILURES):
        async with response, asyncio.timeout_at(until):
            await response.content.readexactly(MOST_REPLY_BYTES)


def _judge(response: aiohttp.ClientResponse) -> Attempt:
    status = response.status
    result = f"{status} {responses.get(status, '')}".strip()
    if 300 <= status < 400:
        result += ". Redirects are not followed."
    busy = status in (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.SERVICE_UNAVAILABLE)
    return Attempt(result, status, outbound.read_retry_after(response.headers) if busy else None)
