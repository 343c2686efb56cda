"""TypeSafe's Jev, and local servers that speak its protocol: all prompts in one call."""

from collections.abc import Sequence
from typing import Any

from . import replies
from .base import Content, Endpoint, Opinion, Prompt, Refusal, Reply
from .transport import post

MODEL = "jev-latest"


async def ask(endpoint: Endpoint, state: Content, prompts: Sequence[Prompt]) -> Reply:
    named = {f"q{position}": prompt for position, prompt in enumerate(prompts)}
    body = {
        "model": endpoint.model or MODEL,
        "state": state,
        "questions": {name: _question(prompt) for name, prompt in named.items()},
    }
    base_url = endpoint.base_url.rstrip("/").removesuffix("/v1")
    document = await post(f"{base_url}/v1/systemone", body, api_key=endpoint.api_key)
    return Reply(
        [_answer(prompt, replies.dig(document, "answers", name)) for name, prompt in named.items()],
        model=replies.reported_model(document),
        input_tokens=replies.tokens(document, "input_tokens"),
        output_tokens=replies.tokens(document, "output_tokens"),
    )


def _question(prompt: Prompt) -> dict[str, Any]:
    criteria: Content | None
    match prompt.type:
        case "choice":
            criteria = prompt.options
        case "noul":
            criteria = {label: text for label, text in prompt.options.items() if text} or None
        case "score":
            criteria = [text or label for label, text in prompt.options.items()]
    question = {"type": prompt.type, "instructions": prompt.instructions, "criteria": criteria}
    return {key: value for key, value in question.items() if value is not None}


def _answer(prompt: Prompt, answer: Any) -> Opinion | Refusal:
    if not isinstance(answer, dict):
        return replies.NO_ANSWER
    if prompt.type == "noul":
        return replies.yes_no_opinion(prompt, answer.get("noul"))
    label = replies.text_at(answer, "choice") if prompt.type == "choice" else None
    return replies.opinion(prompt, answer.get("probabilities"), label=label)
