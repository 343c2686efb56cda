"""Prompts, and a way to put them to a server that plays given responses."""

from datetime import timedelta

from pydantic import TypeAdapter

from routing.teachers import Endpoint, Prompt, ask
from tests.loopback import LoopbackServer, Response

CASE = "The parcel locker ate my code"
KEY = "sk-Secret-123"

TEAM = Prompt("choice", "Which team?", {"billing": "Charges", "lockers": None, "other": None})
URGENT = Prompt("noul", "Is it urgent?", {"true": "Cannot wait a day", "false": None})
ANGER = Prompt("score", "How angry?", {"0": "calm", "1": {"tone": "cross"}, "2": None})


def endpoint(kind, server, *, seconds=20, key=KEY):
    """What the adapters learn about a model is kept by its name, so each server has its own."""
    base_url = f"{server.url}/v1" if kind.startswith("openai") else server.url
    model = f"model-{id(server)}-{server.port}"
    return Endpoint(kind, base_url, model, key, timeout=timedelta(seconds=seconds))


def play(kind, *responses, prompts=(TEAM,), state=CASE):
    """Return the reply and the requests. The last response repeats."""

    def respond(request):
        response = responses[min(len(server.requests), len(responses)) - 1]
        return response if isinstance(response, Response | None) else Response(response)

    with LoopbackServer(respond) as server:
        return ask(endpoint(kind, server), state, prompts), server.requests


def conforms(value, sdk_type):
    """Check a request against an SDK's TypedDict, whose iterables pydantic validates lazily."""

    def unrolled(part):
        if isinstance(part, dict):
            return {key: unrolled(item) for key, item in part.items()}
        lazy = hasattr(part, "__iter__") and not isinstance(part, str)
        return [unrolled(item) for item in part] if lazy else part

    adapter = TypeAdapter(sdk_type)
    return unrolled(adapter.validate_python(value)) == value
