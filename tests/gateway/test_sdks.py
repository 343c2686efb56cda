"""TypeSafe's own SDKs against a running site, given only its address and a key."""

import asyncio
import itertools
import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import typesafe_sdk as sdk

from tests.gateway.support import HARM, TEAM, URGENT
from tests.loopback import JevTeacher
from tests.servers import Site, eventually, program

TEACHER_TOML = """
[teachers.main]
kind = "jev"
base_url = "{url}"
training_permitted = true
default = true
"""
QUESTIONS_TOML = """
[questions.{who}-team]
type = "choice"
instructions = "Which team? ({who})"
criteria = {{ billing = "Charges and refunds", technical = "Things not working", sales = "Buying" }}
teachers = ["main"]
target_agreement = 0.8

[questions.{who}-urgent]
type = "noul"
instructions = "Is it urgent? ({who})"
teachers = ["main"]
target_agreement = 0.8
cutoff = 0.75

[questions.{who}-harm]
type = "score"
instructions = "How bad? ({who})"
criteria = ["mild", {{ is = "costly" }}, "dire"]
teachers = ["main"]
target_agreement = 0.8
"""
# A narrow key's first call is forbidden, and its second is over its limit.
KEYS = """
from jevsite.accounts.keys import create_key
print(create_key(name="service"))
for name in "abc":
    print(create_key(name=name, questions=["other"], requests_per_minute=1))
"""
UNDECLARED = {"new": {"type": "noul", "instructions": "Is it new?"}}
LOCAL = "student,student,student"
LONG = "I was charged twice for order é. " * 50
ERRORS = ["BadRequest", "Authentication", "PermissionDenied", "NotFound", "UnprocessableEntity"]
ERRORS += ["RateLimit", "InternalServer"]

tickets = (
    f"{phrase} {number}"
    for number in itertools.count()
    for phrase in ("I was charged twice for order", "The app crashes on screen")
)


def questions_of(who):
    """Each language has its own questions, so that each starts cold."""
    named = {"team": TEAM, "urgent": URGENT, "harm": HARM}
    return {k: q | {"instructions": f"{q['instructions']} ({who})"} for k, q in named.items()}


QUESTIONS = questions_of("python")


def finish(coroutine):
    """Run it on another thread: Playwright may have left an event loop running in this one."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(asyncio.run, coroutine).result()


def by_phrase(state, question):
    if "charged" in state:
        return {"choice": "billing", "noul": {"true": 0.7}, "score": "0"}[question["type"]]
    return {"choice": "technical", "noul": {"true": 0.8}, "score": "2"}[question["type"]]


def check(state, answers):
    read = (
        answers["team"]["choice"],
        answers["urgent"]["noul"] >= 0.75,
        answers["harm"]["score"] > 1,
    )
    assert read == (("billing", False, False) if "charged" in state else ("technical", True, True))
    assert list(answers["harm"]["legend"].values()) == HARM["criteria"]


def sources(state, reply):
    check(state, reply.model_dump(mode="json")["answers"])
    assert reply.request_id.startswith("req_")
    return reply.raw_http_response.headers["Jevsite-Source"]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A site that the two Python clients have taken from a cold start to local answers."""
    with JevTeacher(by_phrase) as teacher, Site(tmp_path_factory.mktemp("site")) as site:
        declared = (QUESTIONS_TOML.format(who=who) for who in ("python", "node"))
        site.apply(TEACHER_TOML.format(url=teacher.url) + "".join(declared))
        key, *site.narrow_keys = site.run("shell", "--no-imports", "-c", KEYS).stdout.split()
        site.teacher, site.config = teacher, {"base_url": site.url, "api_key": key}
        site.jev = site.enter_context(sdk.TypeSafeClient(**site.config))
        site.serve()
        state = next(tickets)
        assert sources(state, site.jev.system_one(state, QUESTIONS)) == "teacher,teacher,teacher"
        eventually(lambda: LOCAL in finish(send_some(site)))
        yield site


async def send_some(site):
    states = list(itertools.islice(tickets, 8))
    async with sdk.AsyncTypeSafeClient(**site.config) as client:
        replies = await asyncio.gather(*(client.system_one(each, QUESTIONS) for each in states))
    return list(map(sources, states, replies))


def local_reply(site, questions):
    def attempt():
        reply = site.jev.system_one(state := next(tickets), questions)
        return sources(state, reply).startswith(LOCAL) and (state, reply)

    return eventually(attempt)


def test_python_gets_local_answers_of_all_three_types(site):
    _, reply = local_reply(site, QUESTIONS)

    assert (reply.model, reply.usage.input_tokens) == ("jevsite", 0)
    assert [model.name for model in site.jev.models.list().models] == ["jev-latest", "jev-preview"]


def test_the_teacher_is_asked_only_what_the_student_cannot_answer(site):
    def asked():
        state, reply = local_reply(site, QUESTIONS | UNDECLARED)
        [call] = [call for call in site.teacher.calls if call["state"] == state]
        assert reply.model == site.teacher.model
        return list(call["questions"].values())

    # A question that the student answers goes along only when its case is sampled.
    eventually(lambda: asked() == list(UNDECLARED.values()))


def test_python_compresses_a_long_state(site):
    reply = site.jev.system_one(LONG, QUESTIONS)

    assert reply.raw_http_response.request.headers["Content-Encoding"] == "zstd"
    assert sources(LONG, reply)


def test_pythons_retry_collects_a_slow_teachers_answer_with_no_second_call(site, monkeypatch):
    monkeypatch.setattr(site.teacher, "delay", 0.3)
    patient = sdk.RetryPolicy(max_retries=8)

    reply = site.jev.system_one(
        "Slow", UNDECLARED, extra_headers={"Jevsite-Wait": "0"}, retry=patient
    )

    assert "X-TypeSafe-Retry-Count" in reply.raw_http_response.request.headers
    assert [call["state"] for call in site.teacher.calls].count("Slow") == 1


@pytest.mark.parametrize("client_class", [sdk.TypeSafeClient, sdk.AsyncTypeSafeClient])
def test_python_raises_each_error_as_its_class(site, client_class):
    async def failure(config, **request):
        client = client_class(**site.config | config, retry=sdk.RetryPolicy(max_retries=0))
        request = {"state": "Hallo", "questions": QUESTIONS} | request
        try:
            if client_class is sdk.TypeSafeClient:
                with client:
                    client.system_one(**request)
            else:
                async with client:
                    await client.system_one(**request)
        except sdk.TypeSafeAPIError as error:
            return error.request_id and type(error).__name__

    narrow = {"api_key": site.narrow_keys.pop()}
    failures = [
        failure({}, model="unknown"),
        failure({"api_key": "wrong"}),
        failure(narrow),
        failure({"base_url": f"{site.url}/v1"}),
        failure({}, extra_body={"state": 7}),
        failure(narrow),
        failure({}, questions=UNDECLARED, extra_headers={"Jevsite-Wait": "0"}),
    ]

    assert list(map(finish, failures)) == [f"TypeSafe{name}Error" for name in ERRORS]


def test_javascript_goes_from_a_cold_start_to_local_answers_and_raises_each_error(site):
    # A folder made by: npm install node@22 @typesafe-ai/sdk@0.7
    node = program(f"{os.environ.get('TEST_NODE_MODULES', 'TEST_NODE_MODULES')}/.bin/node")
    job = {"questions": questions_of("node"), "long": LONG, "narrowKey": site.narrow_keys.pop()}
    env = site.env | {"TYPESAFE_BASE_URL": site.url, "TYPESAFE_API_KEY": site.config["api_key"]}

    command = [node, Path(__file__).with_name("client.mjs"), json.dumps(job)]
    seen = json.loads(subprocess.check_output(command, env=env, timeout=300))

    for reply in seen["replies"]:
        check(reply["state"], reply["answers"])
        assert reply["requestId"].startswith("req_")
    assert seen["replies"][0]["sources"] == "teacher,teacher,teacher"
    assert seen["replies"][-1]["sources"] == LOCAL
    assert seen["encodings"][0] == "zstd"
    assert [model["name"] for model in seen["models"]] == ["jev-latest", "jev-preview"]
    assert seen["errors"] == [f"{name}Error" for name in ERRORS]
