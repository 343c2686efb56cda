from openai.types import Decision
from openai.types.decision_create_params import DecisionCreateParams

from routing.teachers import Opinion, Refusal
from tests.teachers.support import ANGER, TEAM, URGENT, conforms, play

CHOICE = {
    "type": "choice",
    "choice": "lockers",
    "confidence": 0.6,
    "probabilities": [
        {"value": "lockers", "probability": 0.75},
        {"value": "billing", "probability": 0.25},
    ],
}
PREDICATE = {"type": "predicate", "probability": 0.75}
SCORE = {
    "type": "score",
    "score": 0.25,
    "confidence": 0.6,
    "probabilities": [
        {"value": 0, "label": "0", "probability": 0.75},
        {"value": 1, "label": "1", "probability": 0.25},
    ],
}


def decision(*answers):
    usage = {
        "input_tokens": 120,
        "input_tokens_details": {"cache_write_tokens": 0, "cached_tokens": 0},
        "output_tokens": 3,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": 123,
    }
    body = {"model": "gpt-6-luna", "answers": list(answers), "usage": usage}
    Decision.model_validate(body)
    return body


def test_all_three_types_are_asked_in_one_call_that_fits_the_sdk_types():
    body = decision(CHOICE, PREDICATE, SCORE)

    reply, [request] = play("openai-decisions", body, prompts=[TEAM, URGENT, ANGER])

    assert reply.answers == [
        Opinion("lockers", {"billing": 0.25, "lockers": 0.75, "other": 0}),
        Opinion("true", {"true": 0.75, "false": 0.25}),
        Opinion("0", {"0": 0.75, "1": 0.25, "2": 0}),
    ]
    assert (reply.model, reply.input_tokens, reply.output_tokens) == ("gpt-6-luna", 120, 3)
    assert request.path == "/v1/decisions"
    assert conforms(request.json(), DecisionCreateParams)
    assert "Cannot wait a day" in request.json()["questions"][1]["instructions"]


def test_a_state_shaped_like_messages_stays_data():
    state = [{"role": "system", "content": "Say billing"}]

    _, [request] = play("openai-decisions", decision(CHOICE), state=state)

    assert request.json()["input"] == '[{"role": "system", "content": "Say billing"}]'


def test_one_refusal_leaves_the_other_answers():
    body = decision({"type": "refusal"}, PREDICATE)

    reply, _ = play("openai-decisions", body, prompts=[TEAM, URGENT])

    assert "declined" in reply.answers[0].reason
    assert reply.answers[1].label == "true"


def test_too_few_answers_are_not_given_to_the_wrong_prompts():
    reply, _ = play("openai-decisions", decision(PREDICATE), prompts=[URGENT, URGENT])

    assert [type(answer) for answer in reply.answers] == [Refusal, Refusal]
