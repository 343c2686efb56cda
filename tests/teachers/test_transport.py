import gzip
import itertools
import multiprocessing
import os
import random
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from pathlib import Path

import pytest

from jevsite.errors import Refused
from routing.specs.teacher import TeacherSpec
from routing.teachers import Endpoint, Opinion, TeacherUnavailable, ask
from tests.loopback import JevTeacher, LoopbackServer, Response
from tests.teachers import test_anthropic, test_jev, test_openai_chat, test_openai_decisions
from tests.teachers.support import CASE, KEY, TEAM, endpoint, play


def test_calls_share_a_connection_but_no_cookies():
    response = Response(test_jev.choice("other", other=1.0), 200, {"Set-Cookie": "session=1"})
    with LoopbackServer(lambda request: response) as server:
        for _ in range(3):
            ask(endpoint("jev", server), CASE, [TEAM])

    assert len({request.client_port for request in server.requests}) == 1
    assert not any(request.headers["Cookie"] for request in server.requests)


def test_threads_are_answered_at_the_same_time_and_each_gets_its_own_answer():
    labels = list(TEAM.options) * 6
    all_arrived = threading.Barrier(len(labels), timeout=20)

    def echo(state, question):
        all_arrived.wait()
        return state

    with JevTeacher(echo) as teacher, ThreadPoolExecutor(len(labels)) as pool:
        replies = list(pool.map(lambda s: ask(endpoint("jev", teacher), s, [TEAM]), labels))

    assert [reply.answers[0].label for reply in replies] == labels


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_worker_can_ask_after_its_parent_has():
    with JevTeacher() as teacher:
        call = (endpoint("jev", teacher), CASE, [TEAM])
        before = ask(*call)
        with multiprocessing.get_context("fork").Pool(1) as pool:
            assert pool.apply_async(ask, call).get(timeout=30) == before


def test_a_silent_teacher_times_out():
    with JevTeacher(delay=60) as teacher, pytest.raises(TeacherUnavailable, match=r"within 0\.2 s"):
        ask(endpoint("jev", teacher, seconds=0.2), CASE, [TEAM])


def test_a_teacher_that_drips_bytes_times_out_too():
    def drip():
        while not server.stopped.wait(0.02):
            yield b" "

    server = LoopbackServer(lambda request: Response(drip()))
    with server, pytest.raises(TeacherUnavailable, match=r"within 0\.3 s"):
        ask(endpoint("jev", server, seconds=0.3), CASE, [TEAM])


def test_an_endless_or_explosive_reply_is_cut_off():
    endless = Response(itertools.repeat(b" " * 2**16))
    bomb = Response(gzip.compress(b" " * 2**24 + b"{}"), 200, {"Content-Encoding": "gzip"})

    for response in (endless, bomb):
        assert "at most 4 MiB" in play("jev", response)[0].answers[0].reason


def test_an_outage_is_tried_once_and_ends_when_the_teacher_is_back():
    with JevTeacher(status=503) as teacher:
        with pytest.raises(TeacherUnavailable, match="HTTP 503"):
            ask(endpoint("jev", teacher), CASE, [TEAM])
        assert len(teacher.calls) == 1
    with pytest.raises(TeacherUnavailable, match="could not be reached"):
        ask(endpoint("jev", teacher), CASE, [TEAM])
    teacher.status = 200
    with teacher:
        assert ask(endpoint("jev", teacher), CASE, [TEAM]).answers[0].label == "billing"


def test_a_redirect_does_not_take_the_case_elsewhere():
    with JevTeacher() as elsewhere, pytest.raises(TeacherUnavailable, match="redirects"):
        play("jev", Response(b"", 307, {"Location": f"{elsewhere.url}/v1/systemone"}))

    assert elsewhere.requests == []


def test_the_proxy_setting_is_honoured():
    script = (
        "import sys; from routing.teachers import *;"
        "ask(Endpoint('jev', sys.argv[1]), 'case', [Prompt('choice', None, {'a': None})])"
    )
    with JevTeacher() as teacher, LoopbackServer(lambda request: Response({})) as proxy:
        env = {k: v for k, v in os.environ.items() if not k.lower().endswith("_proxy")}
        subprocess.run(
            [sys.executable, "-c", script, teacher.url],
            env=env | {"HTTP_PROXY": proxy.url},
            cwd=Path(__file__).parents[2],
            check=True,
        )

    assert [request.path for request in proxy.requests] == [f"{teacher.url}/v1/systemone"]
    assert teacher.requests == []


@pytest.mark.parametrize(
    "url", ["nonsense", "ftp://127.0.0.1", "http://", "http://[", "http://:99999"]
)
def test_a_base_url_that_is_no_address_needs_an_admin(url):
    with pytest.raises(TeacherUnavailable, match="base_url") as raised:
        ask(Endpoint("jev", url), CASE, [TEAM])

    assert raised.value.needs_admin


@pytest.mark.parametrize("url", ["localhost:11434", "https://me:secret@teacher.test"])
def test_an_unfit_base_url_is_refused_in_one_line_that_does_not_quote_it(url):
    with pytest.raises(Refused, match=r"^base_url: must [^\n]+$") as raised:
        TeacherSpec.parse({"kind": "jev", "base_url": url, "training_permitted": True})
    assert url not in str(raised.value)


@pytest.mark.parametrize("key", [f"{KEY}\r\nX-Other: 1", f"{KEY}é"])
def test_a_mangled_key_is_neither_sent_nor_shown(key):
    with JevTeacher() as teacher, pytest.raises(TeacherUnavailable, match="API key") as raised:
        ask(endpoint("jev", teacher, key=key), CASE, [TEAM])

    assert teacher.requests == []
    assert KEY not in str(raised.value) + repr(endpoint("jev", teacher))


def mangled(body, rng):
    junk = [None, True, -1, 1e308, 10**400, float("nan"), "", "A", "\0", [], [[]], {}, {"a": {}}]
    parent = body = deepcopy(body)
    while True:
        key = rng.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))
        if not (parent[key] and isinstance(parent[key], dict | list)) or rng.random() < 0.15:
            parent[key] = rng.choice(junk)
            return body
        parent = parent[key]


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        ("jev", test_jev.choice("other", other=0.9, billing=0.1)),
        ("openai", {"choices": test_openai_chat.SURE_B["choices"]}),
        ("openai-decisions", test_openai_decisions.decision(test_openai_decisions.CHOICE)),
        ("anthropic", test_anthropic.message('{"label": "other"}')),
    ],
)
def test_a_mangled_reply_gives_a_sound_opinion_or_a_refusal(kind, body):
    rng = random.Random(0)
    with LoopbackServer(lambda request: Response(mangled(body, rng))) as server:
        for n in range(200):
            fresh = Endpoint(kind, endpoint(kind, server).base_url, model=f"mangled-{n}")
            [answer] = ask(fresh, CASE, [TEAM]).answers
            if isinstance(answer, Opinion):
                assert answer.label in TEAM.options
                assert sum((answer.probabilities or {"": 1}).values()) == pytest.approx(1)
            else:
                assert answer.reason
