"""Two servers and two workers, each with its own folder, on one PostgreSQL and one Redis."""

import itertools
import re
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import pytest
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.witnesses import PHRASES, VAGUE, teacher_answer
from tests.loopback import JevTeacher
from tests.servers import Site, eventually, redis_server
from tests.webhooks.receiver import Receiver

TOML = """
[teachers.main]
kind = "jev"
base_url = "{url}"
api_key_env = "JEVSITE_TEACHER_KEY"
training_permitted = true
timeout_seconds = 300
concurrency = 4

[questions.queue]
type = "choice"
criteria = {{ billing = "Charges and refunds", technical = "Things not working" }}
teachers = ["main"]
target_agreement = 0.9

[questions.refund]
type = "choice"
criteria = {{ billing = "Charges and refunds", technical = "Things not working" }}
teachers = ["main"]
always_review.segments = {segments}
"""
numbers = itertools.count()


class Cluster(ExitStack):
    def start(self, folder, database_url):
        self.redis = self.enter_context(redis_server())
        self.teacher = self.enter_context(JevTeacher(teacher_answer))
        self.receiver = self.enter_context(Receiver())
        shared = {
            "DATABASE_URL": database_url,
            "REDIS_URL": self.redis.url,
            "JEVSITE_ALLOW_PRIVATE_WEBHOOKS": "true",
        }
        # Each has its own key for the teacher, which shows who made a call.
        one, two, *others = (
            self.enter_context(Site(folder / name, JEVSITE_TEACHER_KEY=name, **shared))
            for name in ("web-1", "web-2", "worker-1", "worker-2")
        )
        self.one, self.two = self.hosts = one, two
        # Together, so that they race to migrate and to choose the secret key.
        self.servers = together(Site.serve, self.hosts)
        self.workers = [site.worker() for site in others]
        self.configure(segments=[])
        self.receiver.secret = one.run("webhook", "add", self.receiver.url).stdout.split()[-1]
        self.api, self.browser = two.client(), one.sign_in()

    def configure(self, *, segments):
        self.one.apply(TOML.format(url=self.teacher.url, segments=segments))

    def submit(self, host, state=None, *, question="refund", wait=60, headers=None, **fields):
        url = f"{host.url}/api/v1/questions/{question}/cases?wait={wait}"
        return self.api.post(url, json={"state": state or new_state(), **fields}, headers=headers)

    def read(self, host, case):
        return self.api.get(f"{host.url}/api/v1/cases/{case['id']}").json()

    @contextmanager
    def teacher_held(self):
        """Keep every call waiting until the end of the block. Yields the states that wait."""
        release, held = threading.Event(), []

        def once_released(state, question):
            held.append(state)
            release.wait()
            return teacher_answer(state, question)

        eventually(lambda: not self.one.query("SELECT id FROM routing_ask"))
        self.teacher.answer = once_released
        try:
            yield held
        finally:
            release.set()

    def calls(self):
        return Counter(call["state"] for call in self.teacher.calls)

    def announced(self):
        events = [each for each in self.receiver.events if each["type"] == "case.decided"]
        return Counter({each["id"]: each["data"]["id"] for each in events}.values())

    def decisions_counted(self, host):
        families = text_string_to_metric_families(self.api.get(f"{host.url}/metrics").text)
        samples = (sample for family in families for sample in family.samples)
        return sum(each.value for each in samples if each.name == "jevsite_decisions_total")


def together(function, items):
    with ThreadPoolExecutor(len(items)) as pool:
        return list(pool.map(function, items))


def new_state():
    number = next(numbers)
    return f"{list(PHRASES.values())[number % 2]} {number}"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, postgres):
    with Cluster() as cluster:
        cluster.start(tmp_path_factory.mktemp("hosts"), postgres.new_database())
        yield cluster


def test_both_workers_teach_one_student_that_serves_on_both_hosts(cluster):
    cases, sources = {}, {host: Counter() for host in cluster.hosts}

    def send(host):
        reply = cluster.submit(host, state := new_state(), question="queue")
        case = cases[state] = reply.raise_for_status().json()
        decision = case["decision"] or eventually(lambda: cluster.read(host, case)["decision"])
        assert state.startswith(PHRASES[decision["label"]])
        assert decision["source"] == "student" or state in cluster.calls()
        sources[host][decision["source"]] += 1

    def both_answer_locally():
        together(send, cluster.hosts * 4)
        callers = {request.headers["Authorization"] for request in cluster.teacher.requests}
        assert callers <= {"Bearer worker-1", "Bearer worker-2"}
        return len(callers) == 2 and all(each["student"] for each in sources.values())

    eventually(both_answer_locally, every=0.15)
    eventually(lambda: cluster.announced().keys() >= {case["id"] for case in cases.values()})
    assert set(cluster.calls().values()) == set(cluster.announced().values()) == {1}
    assert cluster.one.query("SELECT MAX(number) FROM routing_decision") == [(1,)]


def test_retries_that_race_on_both_hosts_make_one_case(cluster):
    state, once = new_state(), {"Idempotency-Key": "once"}
    replies = together(lambda host: cluster.submit(host, state, headers=once), cluster.hosts * 4)

    assert len({reply.json()["id"] for reply in replies}) == 1
    assert eventually(lambda: cluster.read(cluster.two, replies[0].json())["decision"])
    assert cluster.calls()[state] == 1
    assert cluster.submit(cluster.two, "Another body", headers=once).status_code == 422


def test_a_caller_who_waits_on_one_host_is_woken_by_a_case_that_the_other_took(cluster):
    state, once = new_state(), {"Idempotency-Key": "awaited"}
    with ThreadPoolExecutor(1) as pool:
        with cluster.teacher_held() as held:
            case = cluster.submit(cluster.one, state, wait=0, headers=once).json()
            waiting = pool.submit(cluster.submit, cluster.two, state, wait=60, headers=once)
            eventually(lambda: held)
            assert cluster.submit(cluster.two, state, wait=1, headers=once).status_code == 202
            assert not waiting.done()
        # A caller whom nothing woke would get the same reply, but only when its wait ran out.
        reply = waiting.result(timeout=40)

    assert (reply.status_code, reply.json()["id"]) == (201, case["id"])
    assert reply.json()["decision"]["source"] == "teacher"
    assert held == [state]


def test_a_teachers_concurrency_holds_across_workers(cluster):
    with cluster.teacher_held() as held:
        cases = [cluster.submit(host, wait=0).json() for host in cluster.hosts * 6]
        eventually(lambda: len(held) >= 4)
        # Time for each beat to sweep, which would find the other eight.
        cases.append(cluster.submit(cluster.one, wait=2).json())
        assert len(held) == 4
    eventually(lambda: all(cluster.read(cluster.two, case)["decision"] for case in cases))


def test_a_case_opened_on_one_host_is_answered_on_the_other_in_the_same_session(cluster):
    case = cluster.submit(cluster.two, VAGUE, needs_person=True).json()

    def answer_next():
        page = cluster.browser.get(f"{cluster.one.url}/review/refund/").raise_for_status().text
        if form := re.search(r"/review/refund/[\w-]+/verdict/", page):
            label = "technical" if PHRASES["technical"] in page else "billing"
            reply = cluster.browser.post(cluster.two.url + form[0], data={"label": label})
            assert reply.headers["Location"] == "/review/refund/"
        return cluster.read(cluster.one, case)["decision"]

    assert eventually(answer_next)["reviewer"] == "admin"
    eventually(lambda: case["id"] in cluster.announced())


def test_a_new_policy_applies_on_both_hosts_at_the_next_call(cluster):
    def statuses():
        return [cluster.submit(host, segment="vip").json()["status"] for host in cluster.hosts]

    assert statuses() == ["decided"] * 2
    cluster.configure(segments=["vip"])
    assert statuses() == ["with_reviewer"] * 2


def test_a_keys_rate_limit_and_its_revocation_hold_on_both_hosts(cluster):
    def statuses():
        urls = [f"{host.url}/api/v1/questions" for host in cluster.hosts]
        return [cluster.api.get(url, headers=headers).status_code for url in urls]

    key = cluster.one.run("createkey", "slow", "--requests-per-minute", 2).stdout.split()[-1]
    headers = {"Authorization": f"Bearer {key}"}
    assert statuses() + statuses() == [200, 200, 429, 429]

    [(key_id,)] = cluster.one.query("SELECT id FROM accounts_apikey WHERE name = 'slow'")
    cluster.browser.post(f"/integrations/keys/{key_id}/revoke/")
    assert statuses() == [401, 401]


def test_a_file_uploaded_to_one_host_is_started_on_the_other_and_run_by_a_worker(cluster):
    states = [new_state() for _ in range(3)]
    files = {"file": ("cases.csv", "\n".join(["text", *states]).encode())}
    form = {"question": "refund", "kind": "cases"}
    page = cluster.browser.post("/integrations/files/", data=form, files=files).headers["Location"]

    eventually(lambda: f"{page}start/" in cluster.browser.get(cluster.two.url + page).text)
    cluster.browser.post(f"{cluster.two.url}{page}start/")
    eventually(lambda: all(cluster.calls()[state] == 1 for state in states))


def test_two_beats_keep_the_totals_right_and_either_is_enough(cluster):
    def totals_agree():
        [(decided,)] = cluster.one.query("SELECT COUNT(*) FROM routing_decision WHERE number = 1")
        return [cluster.decisions_counted(host) for host in cluster.hosts] == [decided] * 2

    cluster.submit(cluster.one)
    eventually(totals_agree, every=1)

    cluster.workers[0].stop()
    case = cluster.submit(cluster.one).json()
    # Only a beat sends events on their way.
    assert eventually(lambda: cluster.announced()[case["id"]]) == 1


def test_a_host_is_ready_without_redis_and_outlasts_the_databases_outage(cluster, postgres):
    def status(path):
        return cluster.browser.get(cluster.two.url + path).status_code

    cluster.redis.stop()
    cluster.servers[1].stop()
    cluster.servers[1].start()
    assert status("/readyz") == 200
    cluster.redis.start()

    postgres.stop()
    try:
        probe, ready, page, call = together(
            lambda visit: visit[0].get(cluster.two.url + visit[1]),
            [
                (cluster.browser, "/healthz"),
                (cluster.browser, "/readyz"),
                (cluster.browser, "/accounts/password/"),
                (cluster.api, "/api/v1/questions"),
            ],
        )
    finally:
        postgres.start()
    assert [each.status_code for each in (probe, ready, page, call)] == [200, 503, 503, 503]
    assert "cannot use its database" in page.text
    assert call.json()["error"]["code"] == "unavailable"
    eventually(lambda: status("/accounts/password/") == 200)
