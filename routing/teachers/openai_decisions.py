"""OpenAI's Decisions API: all prompts in one call."""

from collections.abc import Sequence
from typing import Any

from . import replies
from .base import Content, Endpoint, Opinion, Prompt, Refusal, Reply
from .chat import TASKS, as_text
from .transport import post

MODEL = "gpt-6-luna"


async def ask(endpoint: Endpoint, state: Content, prompts: Sequence[Prompt]) -> Reply:
    body = {
        "model": endpoint.model or MODEL,
        # Always text: a list here would be taken for messages, with roles of the case's choosing.
        "input": as_text(state),
        "questions": [_question(prompt) for prompt in prompts],
    }
    url = f"{endpoint.base_url.rstrip('/')}/decisions"
    document = await post(url, body, api_key=endpoint.api_key)
    answers = replies.list_at(document, "answers")
    # Answers are matched by position, so one missing would shift the others.
    if len(answers) != len(prompts):
        answers = [None] * len(prompts)
    return Reply(
        list(map(_answer, prompts, answers)),
        model=replies.reported_model(document),
        input_tokens=replies.tokens(document, "input_tokens"),
        output_tokens=replies.tokens(document, "output_tokens"),
    )


def _question(prompt: Prompt) -> dict[str, Any]:
    instructions = as_text(prompt.instructions) or TASKS[prompt.type]
    described = {label: as_text(description) for label, description in prompt.options.items()}
    if prompt.type == "noul":
        # A predicate has no criteria, so they join the instructions.
        criteria = [f"{label} means: {text}" for label, text in described.items() if text]
        return {"type": "predicate", "instructions": "\n".join([instructions, *criteria])}
    field, key = ("choices", "value") if prompt.type == "choice" else ("levels", "label")
    options = [
        {key: label, "description": text} if text else {key: label}
        for label, text in described.items()
    ]
    return {"type": prompt.type, "instructions": instructions, field: options}


def _answer(prompt: Prompt, answer: Any) -> Opinion | Refusal:
    if not isinstance(answer, dict):
        return replies.NO_ANSWER
    if answer.get("type") == "refusal":
        return replies.DECLINED
    if prompt.type == "noul":
        return replies.yes_no_opinion(prompt, answer.get("probability"))
    label = replies.text_at(answer, "choice") if prompt.type == "choice" else None
    key = "value" if prompt.type == "choice" else "label"
    weights = {
        replies.text_at(entry, key): replies.dig(entry, "probability")
        for entry in replies.list_at(answer, "probabilities")
    }
    return replies.opinion(prompt, weights or None, label=label)
