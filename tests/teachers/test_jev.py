import pytest
from typesafe_sdk import TypeSafeClient
from typesafe_sdk._schemas.models import SystemOneRequest, SystemOneResponse

from routing.teachers import Opinion, Prompt, Refusal, ask
from tests.loopback import JevTeacher
from tests.teachers.support import ANGER, CASE, KEY, TEAM, URGENT, endpoint, play


def choice(label, **probabilities):
    answer = {"type": "choice", "choice": label, "confidence": 0.5, "probabilities": probabilities}
    usage = {"input_tokens": 400, "output_tokens": 9}
    body = {"model": "jev-1.14.0", "usage": usage, "answers": {"q0": answer}}
    SystemOneResponse.model_validate(body)
    return body


def opinions(state, question):
    return {
        "choice": {"lockers": 0.75, "other": 0.25},
        "noul": {"true": 0.25},
        "score": {"1": 0.25, "2": 0.75},
    }[question["type"]]


def test_all_three_types_are_asked_in_one_call_that_fits_the_sdk_schema():
    with JevTeacher(opinions) as teacher:
        reply = ask(endpoint("jev", teacher), {"note": CASE}, [TEAM, URGENT, ANGER])

    assert reply.answers == [
        Opinion("lockers", {"billing": 0, "lockers": 0.75, "other": 0.25}),
        Opinion("false", {"true": 0.25, "false": 0.75}),
        Opinion("2", {"0": 0, "1": 0.25, "2": 0.75}),
    ]
    [call] = teacher.calls
    assert SystemOneRequest.model_validate(call).state == {"note": CASE}
    assert call["questions"]["q1"]["criteria"] == {"true": "Cannot wait a day"}
    assert call["questions"]["q2"]["criteria"] == ["calm", {"tone": "cross"}, "2"]
    assert teacher.requests[0].headers["Authorization"] == f"Bearer {KEY}"


def test_the_real_sdk_accepts_the_loopback_teacher():
    questions = {
        "team": {"type": "choice", "criteria": TEAM.options},
        "urgent": {"type": "noul", "instructions": "Is it urgent?"},
        "anger": {"type": "score", "criteria": ["calm", "cross", "furious"]},
    }
    with JevTeacher(opinions) as teacher, TypeSafeClient(api_key=KEY, base_url=teacher.url) as sdk:
        answers = sdk.system_one(CASE, questions).answers

    assert answers["team"].choice == "lockers"
    assert answers["urgent"].noul == 0.25
    assert answers["anger"].score == 1.75


def test_rounded_probabilities_are_renormalised_and_a_near_tie_keeps_the_choice():
    reply, _ = play("jev", choice("other", other=0.49, billing=0.5, lockers=0.0))

    assert reply.answers[0].label == "other"
    assert list(reply.answers[0].probabilities) == list(TEAM.options)
    assert list(reply.answers[0].probabilities.values()) == pytest.approx([50 / 99, 0, 49 / 99])
    assert (reply.model, reply.input_tokens, reply.output_tokens) == ("jev-1.14.0", 400, 9)


def test_many_options_that_all_round_to_zero_are_a_flat_distribution():
    labels = [f"o{n}" for n in range(250)]
    prompt = Prompt("choice", None, dict.fromkeys(labels))

    reply, _ = play("jev", choice("o7", **dict.fromkeys(labels, 0.0)), prompts=[prompt])

    assert reply.answers == [Opinion("o7", dict.fromkeys(labels, 1 / 250))]


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (choice(CASE, billing=1.0), "not one of the options"),
        (choice("billing", billing=0.1, sales=0.9), "not a distribution"),
        (choice("billing", billing=1.5, other=-0.5), "not a distribution"),
        (choice("billing", billing=float("nan")), "not a distribution"),
        (choice("billing", billing=0.1, other=0.9), "contradicts"),
    ],
)
def test_nonsense_refuses_the_case(body, reason):
    [answer] = play("jev", body)[0].answers

    assert reason in answer.reason
    assert CASE not in answer.reason


def test_a_missing_answer_spoils_only_its_own_prompt():
    reply, _ = play("jev", choice("billing", billing=1.0), prompts=[TEAM, URGENT])

    assert [type(answer) for answer in reply.answers] == [Opinion, Refusal]


def test_the_model_and_token_counts_are_always_fit_to_store():
    usage = {"input_tokens": -1, "output_tokens": 10**30}
    body = choice("billing", billing=1.0) | {"model": "je\0v" + "x" * 999, "usage": usage}

    reply, _ = play("jev", body)

    assert (reply.model, reply.input_tokens, reply.output_tokens) == ("jev" + "x" * 96, 0, 0)
