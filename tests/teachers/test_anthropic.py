import pytest
from anthropic import Anthropic
from anthropic.types import Message
from anthropic.types.message_create_params import MessageCreateParamsNonStreaming

from routing.teachers import Opinion, Prompt
from tests.loopback import LoopbackServer, Response
from tests.teachers.support import CASE, KEY, TEAM, URGENT, conforms, play


def message(text, stop_reason="end_turn"):
    content = [
        {"type": "thinking", "thinking": '{"label": "other"}', "signature": "s"},
        {"type": "text", "text": text},
    ]
    usage = {"input_tokens": 50, "cache_read_input_tokens": 30, "output_tokens": 8}
    body = {"id": "m", "type": "message", "role": "assistant", "model": "claude-haiku-5-5"}
    body |= {"content": content, "stop_reason": stop_reason, "usage": usage}
    Message.model_validate(body)
    return body


def test_labels_are_hard_in_any_letter_case_and_cached_tokens_count():
    bodies = message('{"label": "Lockers"}'), message('{"label": "true"}')

    reply, _ = play("anthropic", *bodies, prompts=[TEAM, URGENT])

    assert reply.answers == [Opinion("lockers", None), Opinion("true", None)]
    assert (reply.model, reply.input_tokens, reply.output_tokens) == ("claude-haiku-5-5", 160, 16)


def test_the_request_is_the_one_that_the_sdk_would_send():
    body = message('{"label": "other"}')
    _, [ours] = play("anthropic", body)
    with LoopbackServer(lambda request: Response(body)) as server:
        Anthropic(api_key=KEY, base_url=server.url).messages.create(**ours.json())
    [theirs] = server.requests

    assert conforms(ours.json(), MessageCreateParamsNonStreaming)
    assert ours.json()["messages"] == [{"role": "user", "content": CASE}]
    assert CASE not in ours.json()["system"]
    assert ours.path == theirs.path
    for header in ("anthropic-version", "authorization"):
        assert ours.headers[header] == theirs.headers[header]


def test_labels_that_differ_only_by_case_go_by_number():
    prompt = Prompt("choice", None, {"US": "The country", "us": "The pronoun"})

    reply, [request] = play("anthropic", message('{"label": "#2"}'), prompts=[prompt])

    assert reply.answers == [Opinion("us", None)]
    assert "#2 = us: The pronoun" in request.json()["system"]


@pytest.mark.parametrize(
    ("ending", "reason"),
    [
        ("refusal", "declined"),
        ("max_tokens", "ran out of tokens"),
        ("model_context_window_exceeded", "too long"),
        ("schema_enforcement_failed", "no answer"),
        ("pause_turn", "no answer"),
        ("tool_use", "no answer"),
        ("stop_sequence", "no answer"),
    ],
)
def test_only_a_finished_turn_is_believed(ending, reason):
    reply, _ = play("anthropic", message('{"label": "other"}', ending))

    assert reason in reply.answers[0].reason
    assert reply.output_tokens == 8
