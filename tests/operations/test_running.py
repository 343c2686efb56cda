"""Real servers that are stopped and restored."""

from concurrent.futures import ThreadPoolExecutor

from tests.servers import Site, eventually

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
