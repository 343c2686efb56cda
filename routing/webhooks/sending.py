"""Signed POSTs to one receiver, by the Standard Webhooks scheme.

Calls run on an event loop so that one thread serves many, and so that a deadline can cut off a
receiver that drips its reply.
"""

import asyncio
import json
import socket
import ssl
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cache, cached_property
from typing import Any, Self
from urllib.request import getproxies, proxy_bypass

import httpx2
from standardwebhooks import Webhook

from jevsite.errors import Refused
from routing.teachers.failures import read_retry_after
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
        return self.status is not None and httpx2.codes.is_success(self.status)


class Sender:
    """Keeps its connections between rounds. Use it as a context manager."""

    def __init__(self, url: str) -> None:
        self._url = parse_url(url)
        self._runner = asyncio.Runner()
        # The loop gets a thread of its own, since the caller's may already run one.
        self._thread = ThreadPoolExecutor(1, "webhooks")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if "_client" in vars(self):
            self._thread.submit(self._runner.run, self._client.aclose()).result()
            self._thread.submit(self._runner.close).result()
        self._thread.shutdown()

    def send(self, payloads: Sequence[Payload], *, secrets: Sequence[str]) -> dict[str, Attempt]:
        """Return an attempt by payload id. A slow receiver leaves later payloads untried."""
        try:
            _ = self._hosts, self._client
        except Refused as error:
            problem = str(error)
        except socket.gaierror:
            problem = f"DNS has no address for {self._url.host}."
        except (OSError, ValueError, ImportError, httpx2.InvalidURL):
            problem = "HTTPS_PROXY, SSL_CERT_FILE or a related setting is not usable."
        else:
            return self._thread.submit(self._runner.run, self._round(payloads, secrets)).result()
        return {payload["id"]: Attempt(problem) for payload in payloads}

    @cached_property
    def _hosts(self) -> list[str]:
        return checked_hosts(self._url)

    @cached_property
    def _client(self) -> httpx2.AsyncClient:
        return httpx2.AsyncClient(
            proxy=_proxy_for(self._url),
            verify=_trust(),
            trust_env=False,
            timeout=httpx2.Timeout(None, connect=CONNECT_TIMEOUT.total_seconds()),
            headers={"Content-Type": "application/json", "User-Agent": "jevsite"},
        )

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
        body = json.dumps(payload).encode()
        try:
            async with asyncio.timeout(TIMEOUT.total_seconds()) as deadline:
                response = await self._post(body, _signed(payload["id"], body, secrets))
        except TimeoutError:
            return Attempt(f"No reply within {TIMEOUT.total_seconds():g} s.")
        # The library's messages can quote the URL, so only the kind of error is kept.
        except (httpx2.HTTPError, httpx2.InvalidURL, OSError) as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                return Attempt("The certificate is not trusted. SSL_CERT_FILE can name its issuer.")
            return Attempt(f"The receiver could not be reached ({type(error).__name__}).")
        await _discard(response, until=deadline.when())
        return _judge(response)

    async def _post(self, body: bytes, headers: dict[str, str]) -> httpx2.Response:
        *others, last = self._hosts
        for host in others:
            with suppress(httpx2.ConnectError, httpx2.ConnectTimeout):
                return await self._post_to(host, body, headers)
        return await self._post_to(last, body, headers)

    async def _post_to(self, host: str, body: bytes, headers: dict[str, str]) -> httpx2.Response:
        request = self._client.build_request(
            "POST",
            self._url.copy_with(host=host),
            content=body,
            headers={"Host": self._url.netloc.decode(), **headers},
            extensions={"sni_hostname": self._url.raw_host.decode()},
        )
        return await self._client.send(request, stream=True, follow_redirects=False)


def _signed(message_id: str, body: bytes, secrets: Sequence[str]) -> dict[str, str]:
    now = datetime.now(UTC)
    signatures = (Webhook(secret).sign(message_id, now, body) for secret in secrets)
    return {
        "webhook-id": message_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": " ".join(signatures),
    }


async def _discard(response: httpx2.Response, *, until: float | None) -> None:
    with suppress(httpx2.HTTPError, OSError):
        async with asyncio.timeout_at(until):
            async for _ in response.aiter_raw():
                if response.num_bytes_downloaded > MOST_REPLY_BYTES:
                    break
    await response.aclose()


def _judge(response: httpx2.Response) -> Attempt:
    status = response.status_code
    result = f"{status} {httpx2.codes.get_reason_phrase(status)}".strip()
    if response.is_redirect:
        result += ". Redirects are not followed."
    busy = status in (httpx2.codes.TOO_MANY_REQUESTS, httpx2.codes.SERVICE_UNAVAILABLE)
    return Attempt(result, status, read_retry_after(response.headers) if busy else None)


def _proxy_for(url: httpx2.URL) -> str | None:
    """Choose by the receiver's name: the client sees only an address, which NO_PROXY would miss."""
    proxies = getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if not proxy or proxy_bypass(url.netloc.decode()):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


@cache
def _trust() -> ssl.SSLContext:
    return httpx2.create_ssl_context()
