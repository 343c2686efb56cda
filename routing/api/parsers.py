"""Request bodies: strict JSON in UTF-8, perhaps compressed, bounded in size and depth."""

import gzip
import sys
import zlib
from collections.abc import Callable, Mapping
from io import BytesIO
from typing import IO, Any

from django.conf import settings
from django.http import HttpRequest
from pydantic_core import from_json
from rest_framework.parsers import BaseParser

from jevsite.errors import Refused, TooLarge

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

DECODERS: dict[str, Callable[[BytesIO], Any]] = {"gzip": gzip.open, "zstd": zstd.open}


class Unreadable(Refused):
    code = "parse_error"


class Unsupported(Refused):
    code = "unsupported_media_type"
    status = 415


class JSONParser(BaseParser):
    media_type = "application/json"

    def parse(
        self,
        stream: IO[bytes],
        media_type: str | None = None,
        parser_context: Mapping[str, Any] | None = None,
    ) -> Any:
        assert parser_context
        return read_json(stream, parser_context["request"].META)


def read_json(stream: IO[bytes] | HttpRequest, environ: Mapping[str, Any]) -> Any:
    body = _bounded(stream)
    if (encoding := environ.get("HTTP_CONTENT_ENCODING", "").lower()) not in ("", "identity"):
        body = _decoded(body, encoding)
    try:
        return from_json(body, allow_inf_nan=False)
    except ValueError as error:
        # The parser has several words for an escaped surrogate that lacks its partner.
        hint = " (a lone surrogate?)" if "hex escape" in str(error) else ""
        raise Unreadable(f"The body is not valid JSON: {error}{hint}") from None


def _decoded(body: bytes, encoding: str) -> bytes:
    if encoding not in DECODERS:
        raise Unsupported(f"Content-Encoding must be {' or '.join(DECODERS)}, or be left out.")
    try:
        return _bounded(DECODERS[encoding](BytesIO(body)))
    except (OSError, EOFError, zlib.error, zstd.ZstdError) as error:
        raise Unreadable(f"The body is not valid {encoding}: {error}") from None


def _bounded(stream: IO[bytes] | HttpRequest) -> bytes:
    limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
    if len(body := stream.read(limit + 1)) > limit:
        raise TooLarge(f"The body is too large: the limit is {limit // 2**20} MB.")
    return body
