"""The examples in the docs, run as a reader would run them."""

import json
import re
import subprocess
import sys

from tests.servers import ROOT, Site, program


def examples(page, language):
    text = (ROOT / "docs" / page).read_text()
    return re.findall(rf"^```{language}\n(.*?)^```$", text, re.DOTALL | re.MULTILINE)


def test_the_examples_do_what_the_docs_say(tmp_path, teacher):
    program("curl")
    teacher.answer = lambda state, question: (
        {"true": 0.2}
        if question["type"] == "noul"
        else ({"billing": 0.96, "technical": 0.04} if "charged" in state else "technical")
    )
    with Site(tmp_path) as site:
        [toml] = examples("api.md", "toml")
        site.apply(toml.replace("http://127.0.0.1:9000", teacher.url))
        api = site.client()
        key = api.headers["Authorization"].removeprefix("Bearer ")
        env = site.env | {"SITE": site.url, "KEY": key}
        env |= {"TYPESAFE_BASE_URL": site.url, "TYPESAFE_API_KEY": key}
        site.serve()

        def run(page, language, interpreter):
            return [
                subprocess.check_output([interpreter, "-c", code], env=env, text=True, timeout=60)
                for code in examples(page, language)
            ]

        case, found, questions = map(json.loads, run("api.md", "sh", "sh"))
        assert run("api.md", "python", sys.executable) == ["technical\n"]
        assert run("drop-in.md", "python", sys.executable) == ["billing 0.2\nteacher,teacher\n"]
        reported = api.get("cases?external_id=ticket-1043").json()["results"]

    [shown] = map(json.loads, examples("api.md", "json"))
    assert shown.pop("decision").items() <= case["decision"].items()
    assert (shown | {"id": case["id"]}).items() <= case.items()
    assert found == {"results": [case], "next": None}
    assert [question["slug"] for question in questions["results"]] == ["ticket-queue"]
    assert [each["outcome"] for each in reported] == ["technical"]
