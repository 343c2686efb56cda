from collections.abc import Mapping
from typing import IO, Any

from django.conf import settings
from pydantic_core import from_json
from rest_framework.exceptions import ParseError
from rest_framework.parsers import BaseParser

from jevsite.errors import TooLarge


class JSONParser(BaseParser):
    """Strict JSON in UTF-8, bounded in size and depth."""

    media_type = "application/json"

    def parse(
        self,
        stream: IO[bytes],
        media_type: str | None = None,
        parser_context: Mapping[str, Any] | None = None,
    ) -> Any:
        limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
        if len(body := stream.read(limit + 1)) > limit:
            raise TooLarge(f"The body is too large: the limit is {limit // 2**20} MB.")
        try:
            return from_json(body, allow_inf_nan=False)
        except ValueError as error:
            # The parser has several words for an escaped surrogate that lacks its partner.
            hint = " (a lone surrogate?)" if "hex escape" in str(error) else ""
            raise ParseError(f"The body is not valid JSON: {error}{hint}") from None
