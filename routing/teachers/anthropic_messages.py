"""Anthropic's Messages API. It has no log-probabilities, so every label is a hard one."""

from collections.abc import Sequence
from typing import Any

from . import replies
from .base import Content, Endpoint, Opinion, Prompt, Refusal, Reply, TeacherUnavailable
from .chat import CUT_OFF, LabelEnum, as_text, joined
from .failures import Rejected
from .transport import post

HEADERS = {"anthropic-version": "2026-10-21"}
# Thinking counts against the limit, and some models cannot turn it off.
MAX_TOKENS = 4096
INPUT_COUNTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
BAD_ENDINGS = {
    "refusal": replies.DECLINED,
    "max_tokens": CUT_OFF,
    "model_context_window_exceeded": replies.TOO_LONG,
}
UNFIT_MODEL = "does not support output format"


async def ask(endpoint: Endpoint, state: Content, prompts: Sequence[Prompt]) -> Reply:
    return joined([await _ask_one(endpoint, as_text(state), prompt) for prompt in prompts])


async def _ask_one(endpoint: Endpoint, case: str, prompt: Prompt) -> Reply:
    enum = LabelEnum(prompt)
    body = {
        "model": endpoint.model,
        "max_tokens": MAX_TOKENS,
        "system": enum.system,
        "messages": [{"role": "user", "content": case}],
        "output_config": {"format": {"type": "json_schema", "schema": enum.schema}},
    }
    url = f"{endpoint.base_url.rstrip('/').removesuffix('/v1')}/v1/messages"
    try:
        document = await post(url, body, api_key=endpoint.api_key, headers=HEADERS)
    except Rejected as rejected:
        if UNFIT_MODEL in rejected.complaint:
            raise TeacherUnavailable(
                "The teacher needs a model that supports structured outputs.", needs_admin=True
            ) from None
        return Reply([Refusal(str(rejected))])
    return Reply(
        [_answer(enum, document)],
        model=replies.reported_model(document),
        input_tokens=replies.tokens(document, *INPUT_COUNTS),
        output_tokens=replies.tokens(document, "output_tokens"),
    )


def _answer(enum: LabelEnum, document: dict[str, Any]) -> Opinion | Refusal:
    if (ending := replies.text_at(document, "stop_reason")) != "end_turn":
        return BAD_ENDINGS.get(ending, replies.NO_ANSWER)
    blocks = replies.list_at(document, "content")
    return enum.read("".join(replies.text_at(block, "text") for block in blocks))
