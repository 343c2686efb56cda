"""Any Chat Completions server: a distribution where it gives log-probabilities, else an enum."""

import re
import time
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from functools import lru_cache
from typing import Any

from . import replies
from .base import Content, Endpoint, Prompt, Refusal, Reply
from .chat import CUT_OFF, LabelEnum, as_text, joined
from .failures import Rejected
from .letters import MAX_OPTIONS, Letters
from .transport import post

LETTER_TOKENS = 16
# Reasoning counts against the limit, and some models cannot turn it off.
ENUM_TOKENS = 4096
QUIRK_MEMORY = timedelta(hours=1)
SMALLEST_CONTEXT = 1000

# The fields that we can do without, each with what is sent in its place once a server refuses it.
FALLBACKS = {
    "top_logprobs": lambda _: {"top_logprobs": 5},
    "logprobs": lambda _: {},
    "max_completion_tokens": lambda limit: {"max_tokens": limit},
    "reasoning_effort": lambda _: {},
    "response_format": lambda _: {},
    "temperature": lambda _: {},
    "store": lambda _: {},
}


async def ask(endpoint: Endpoint, state: Content, prompts: Sequence[Prompt]) -> Reply:
    period = int(time.monotonic() // QUIRK_MEMORY.total_seconds())
    server = _Server(endpoint, _refused_fields(endpoint.base_url, endpoint.model, period))
    return joined([await _ask_one(server, as_text(state), prompt) for prompt in prompts])


@lru_cache(maxsize=256)
def _refused_fields(base_url: str, model: str, period: int) -> set[str]:
    """What a model is known to refuse. Each period starts afresh, in case it was upgraded."""
    return set()


class _Server:
    """Sends a request without the fields that this model refuses, learning them as it goes."""

    def __init__(self, endpoint: Endpoint, refused: set[str]) -> None:
        self.endpoint = endpoint
        self.refused = refused

    async def complete(self, system: str, case: str, **fields: Any) -> dict[str, Any] | None:
        """Return the completion, or None on learning that there will be no log-probabilities."""
        url = f"{self.endpoint.base_url.rstrip('/')}/chat/completions"
        messages = [{"role": "system", "content": system}, {"role": "user", "content": case}]
        fields |= {"reasoning_effort": "none", "store": False}
        refused = set(self.refused)
        while not ("logprobs" in fields and "logprobs" in refused):
            body = {"model": self.endpoint.model, "messages": messages}
            for name, value in fields.items():
                body |= FALLBACKS[name](value) if name in refused else {name: value}
            try:
                document = await post(url, body, api_key=self.endpoint.api_key)
            except Rejected as rejected:
                if not (field := _blamed(rejected.complaint, fields, refused)):
                    raise
                refused.add(field)
            else:
                # Only a success proves that the fields were the trouble, and not the case.
                self.refused |= refused
                return document
        self.refused.add("logprobs")
        return None


def _blamed(complaint: str, fields: dict[str, Any], refused: set[str]) -> str | None:
    words = set(re.findall(r"\w+", complaint))
    if "top_logprobs" in words & refused:
        words.add("logprobs")
    suspects = (words & fields.keys()) - refused
    return next((name for name in FALLBACKS if name in suspects), None)


async def _ask_one(server: _Server, case: str, prompt: Prompt) -> Reply:
    calls = []
    try:
        if len(prompt.options) <= MAX_OPTIONS:
            calls.append(await _ask_for_letter(server, case, prompt))
        if not joined(calls).answers:
            calls.append(await _ask_for_enum(server, case, prompt))
    except Rejected as rejected:
        calls.append(Reply([Refusal(str(rejected))]))
    return joined(calls)


async def _ask_for_letter(server: _Server, case: str, prompt: Prompt) -> Reply:
    """The reply has no answer if the model wrote anything but a letter."""
    letters = Letters(prompt)
    document = await server.complete(
        letters.system, case, logprobs=True, top_logprobs=20, max_completion_tokens=LETTER_TOKENS
    )
    if document is None:
        return Reply([])
    choice, cost = replies.dig(document, "choices", 0), _cost(document)
    if refusal := _refusal(choice, case, cost):
        return replace(cost, answers=[refusal])
    text = replies.text_at(choice, "message", "content")
    tokens = replies.list_at(choice, "logprobs", "content")
    still_thinking = not text and replies.dig(choice, "finish_reason") == "length"
    if still_thinking or (text and not tokens):
        server.refused.add("logprobs")
    answer = letters.read(text, tokens)
    return replace(cost, answers=[answer] if answer else [])


async def _ask_for_enum(server: _Server, case: str, prompt: Prompt) -> Reply:
    enum = LabelEnum(prompt)
    schema = {"name": "label", "strict": True, "schema": enum.schema}
    document = await server.complete(
        enum.system,
        case,
        response_format={"type": "json_schema", "json_schema": schema},
        temperature=0,
        max_completion_tokens=ENUM_TOKENS,
    )
    choice, cost = replies.dig(document, "choices", 0), _cost(document or {})
    answer = enum.read(replies.text_at(choice, "message", "content"))
    if isinstance(answer, Refusal) and replies.dig(choice, "finish_reason") == "length":
        answer = CUT_OFF
    return replace(cost, answers=[_refusal(choice, case, cost) or answer])


def _cost(document: dict[str, Any]) -> Reply:
    return Reply(
        [],
        model=replies.reported_model(document),
        input_tokens=replies.tokens(document, "prompt_tokens"),
        output_tokens=replies.tokens(document, "completion_tokens"),
    )


def _refusal(choice: Any, case: str, cost: Reply) -> Refusal | None:
    if choice is None:
        return replies.NO_ANSWER
    filtered = replies.dig(choice, "finish_reason") == "content_filter"
    if filtered or replies.dig(choice, "message", "refusal"):
        return replies.DECLINED
    # Ollama cuts a prompt to fit its context and answers anyway. Every word is at least a token.
    if SMALLEST_CONTEXT <= cost.input_tokens < len(case.split()):
        return Refusal("The teacher read only part of the case: its context is too small.")
    return None
