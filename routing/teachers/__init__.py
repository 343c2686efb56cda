"""Ask a teacher, over whichever protocol it speaks."""

from collections.abc import Sequence

from . import anthropic_messages, jev, openai_chat, openai_decisions, recorded, transport
from .base import Content, Endpoint, Opinion, Prompt, Refusal, Reply, TeacherUnavailable
from .failures import Rejected

__all__ = [
    "Content",
    "Endpoint",
    "Opinion",
    "Prompt",
    "Refusal",
    "Reply",
    "TeacherUnavailable",
    "ask",
]

REMOTE_ADAPTERS = {
    "jev": jev.ask,
    "openai": openai_chat.ask,
    "openai-decisions": openai_decisions.ask,
    "anthropic": anthropic_messages.ask,
}


def ask(endpoint: Endpoint, state: Content, prompts: Sequence[Prompt]) -> Reply:
    """Return an opinion or a refusal for each prompt, or raise `TeacherUnavailable`.

    Safe to call from any thread. It never retries: the caller keeps retry times in its rows.
    """
    if not prompts:
        return Reply([])
    if endpoint.kind == "recorded":
        return recorded.ask(endpoint, state, prompts)
    if endpoint.kind not in REMOTE_ADAPTERS:
        raise TeacherUnavailable(
            f"A teacher of kind {endpoint.kind!r} cannot be asked.", needs_admin=True
        )
    adapter = REMOTE_ADAPTERS[endpoint.kind]
    try:
        return transport.run(adapter(endpoint, state, prompts), within=endpoint.timeout)
    except Rejected as rejected:
        return Reply([Refusal(str(rejected))] * len(prompts))
