"""`demo` and `replay`, run as a user runs them."""

import csv
import json
import re
import signal
import subprocess
from itertools import takewhile

import httpx2
import pytest

from jevsite.demo.tickets import generate
from routing.student.text import flatten
from tests.servers import Process, Site, eventually, listening


@pytest.fixture
def site(tmp_path):
    """A real store that the commands must leave alone, and a database they must not reach for."""
    (tmp_path / "tmp").mkdir()
    variables = {"DATABASE_URL": "postgresql://127.0.0.1:9/real", "TMPDIR": str(tmp_path / "tmp")}
    with Site(tmp_path, **variables) as site:
        yield site
    assert not (tmp_path / "data").exists()
    assert not list((tmp_path / "tmp").glob("jevsite-*"))


def write_log(path, count):
    with path.open("w", newline="", encoding="utf-8-sig") as file:
        rows = csv.writer(file, delimiter=";")
        rows.writerows([["Message", "Queue", "Gold"], ["No label", "", ""]])
        for ticket in generate(count, seed=1):
            said = max(ticket.teacher, key=ticket.teacher.get)
            rows.writerow([flatten(ticket.state), said, ticket.truth])
    return [path, "--text", "message", "--teacher", "queue"]


def test_replay_reports_what_a_log_would_save(site, tmp_path):
    log, report = write_log(tmp_path / "<log>.csv", 600), tmp_path / "report.html"

    done = site.run("replay", *log, "--target", "0.9", "--json", "--report", report)

    found = json.loads(done.stdout)
    assert (found["cases"], found["rejected_rows"]) == (600, 1)
    assert found["calls_avoided"] == pytest.approx(1 - found["teacher_calls"] / 600)
    assert 0.2 < found["calls_avoided"] < found["coverage"]
    assert found["agreement"] >= 0.9
    assert found["accuracy"]["cascade"] > 0.8
    html = report.read_text()
    assert html.count("<figure") == 3
    assert "<log>" not in html
    assert not re.search(r"<(link|script|img)\b", html)


def test_replay_of_a_short_log_says_what_the_student_lacks(site, tmp_path):
    done = site.run("replay", *write_log(tmp_path / "log.csv", 30), "--report", tmp_path / "r.html")
    assert "0.0% of calls avoided" in done.stdout
    assert "needs at least 175 sampled cases" in done.stdout
    assert "Left out" in done.stderr


def test_replay_names_a_missing_column(site, tmp_path):
    done = site.run("replay", write_log(tmp_path / "log.csv", 3)[0], check=False)
    assert done.returncode == 1
    assert "text" in done.stderr
    assert "Traceback" not in done.stderr


def test_the_demo_leaves_a_serving_student_a_queue_and_a_status(site, browser):
    command = site.command("demo", "--port", site.port, "--cases", 900)
    demo = Process(command, env=site.env, stdout=subprocess.PIPE, text=True).start()
    try:
        printed = "".join(takewhile(lambda line: "Ctrl-C" not in line, demo.popen.stdout))
        assert "A student serves" in printed
        eventually(lambda: listening(site.port))
        page = browser.new_page(base_url=site.url)
        page.goto(re.search(r"Open +(\S+)", printed)[1])
        page.get_by_label("Username").fill("admin")
        page.get_by_label("Password").fill(re.search(r"admin / (\S+)", printed)[1])
        page.keyboard.press("Enter")
        page.wait_for_url(f"{site.url}/audit/ticket-queue/")
        assert "simulated teacher" in page.inner_text("body")
        page.goto("/review/ticket-queue/")
        assert "/verdict/" in page.content()
        page.close()

        key = {"Authorization": re.search(r"Bearer \w+", printed)[0]}
        status = httpx2.get(f"{site.url}/api/v1/questions/ticket-queue/status", headers=key)
        assert status.json()["agreement"]["n"] > 0
    finally:
        demo.stop(signal.SIGINT)
    assert demo.popen.returncode == 0
