"""Real servers that are stopped, restored, starved of their database or run side by side."""

from concurrent.futures import ThreadPoolExecutor

import httpx2

from tests.servers import Site, eventually, free_port

TOML = """
[teachers.main]
kind = "jev"
base_url = "{url}"
training_permitted = true

[questions.queue]
type = "noul"
instructions = "Is it urgent?"
teachers = ["main"]
"""


def submit(api, state, wait=60):
    return api.post("questions/queue/cases", params={"wait": wait}, json={"state": state})


def test_stopping_frees_waiting_callers_and_keeps_the_teachers_answer(tmp_path, teacher):
    with Site(tmp_path) as site, ThreadPoolExecutor(1) as pool:
        site.apply(TOML.format(url=teacher.url))
        api, web, teacher.delay = site.client(), site.serve(), 60
        waiting = pool.submit(submit, api, "in flight")
        eventually(lambda: teacher.calls)

        web.popen.terminate()
        assert waiting.result().status_code == 202
        teacher.stopped.set()
        assert web.popen.wait(60) == 0

        teacher.status = 503
        web.start()
        case = f"cases/{waiting.result().json()['id']}"
        assert api.get(case).json()["decision"]["source"] == "teacher"
        assert len(teacher.calls) == 1

        teacher.status = 200
        site.run("backup", tmp_path / "backup.zip")
        later = submit(api, "after the backup").json()
        site.run("restore", tmp_path / "backup.zip", "--force")
        assert api.get(case).status_code == 200
        assert api.get(f"cases/{later['id']}").status_code == 404
        assert submit(api, "after the restore").status_code == 201


def test_hosts_with_their_own_folders_share_sessions_and_outlast_an_outage(tmp_path, postgres):
    # Nothing listens where Redis should be, which must not stop a host from being ready.
    variables = {
        "DATABASE_URL": postgres.new_database(),
        "REDIS_URL": f"redis://127.0.0.1:{free_port()}",
    }
    with (
        Site(tmp_path / "one", **variables) as one,
        Site(tmp_path / "two", **variables) as two,
        ThreadPoolExecutor(2) as pool,
        httpx2.Client(timeout=60) as browser,
    ):
        list(pool.map(Site.serve, [one, two]))
        password = one.run("createuser", "ada", "--role", "admin").stdout.split()[-1]
        browser.get(f"{one.url}/accounts/login/")
        form = {"username": "ada", "password": password}
        token = {"X-CSRFToken": browser.cookies["csrftoken"]}
        browser.post(f"{one.url}/accounts/login/", data=form, headers=token)
        page, key = f"{two.url}/accounts/password/", {"Authorization": "Bearer any"}
        assert browser.get(page).status_code == browser.get(f"{two.url}/readyz").status_code == 200

        postgres.stop()
        try:
            urls = [f"{two.url}/healthz", f"{two.url}/readyz", page, f"{two.url}/api/v1/questions"]
            with ThreadPoolExecutor(len(urls)) as visitors:
                replies = list(visitors.map(lambda url: browser.get(url, headers=key), urls))
        finally:
            postgres.start()
        assert [reply.status_code for reply in replies] == [200, 503, 503, 503]
        assert "cannot use its database" in replies[2].text
        assert replies[3].json()["error"]["code"] == "unavailable"
        eventually(lambda: browser.get(page).status_code == 200)
