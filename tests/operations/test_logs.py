import json
import logging
import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import pytest
from django.db import DatabaseError, connection, transaction

from jevsite.celery import app
from jevsite.operations.logs import JsonFormatter

TEXT = "my card number is 4000"
logger = logging.getLogger("jevsite.test")


@pytest.fixture
def written(caplog):
    def entries():
        lines = [JsonFormatter().format(record) for record in caplog.records]
        assert not [line for line in lines if "\n" in line or "card number" in line]
        return [json.loads(line) for line in lines]

    return entries


def test_a_failed_request_logs_where_but_not_what(api, monkeypatch, written):
    def fail(request, slug):
        try:
            int(request.data["state"])
        except ValueError as error:
            raise KeyError(request.data["state"]) from error

    monkeypatch.setattr("routing.api.views.loop_for", fail)
    api.client.raise_request_exception = False
    reply = api.post("questions/queue/cases", {"state": TEXT})

    assert (reply.status_code, reply.json()["error"]["code"]) == (500, "server_error")
    [entry] = written()
    assert [each["error"] for each in entry["errors"]] == ["KeyError", "ValueError"]
    assert entry["errors"][0]["frames"][-1].endswith("in fail")
    assert api.key not in str(entry)


def test_a_database_error_does_not_quote_its_input(db, written):
    with pytest.raises(DatabaseError) as raised, transaction.atomic():
        connection.cursor().execute(f'SELECT routing_case."{TEXT}" FROM routing_case')
    assert TEXT in str(raised.value)
    logger.error("It failed: %s", raised.value, exc_info=raised.value)
    assert written()[0]["errors"]


def test_a_failed_celery_job_does_not_quote_its_error(written):
    @app.task(name="failing", shared=False)
    def failing():
        int(TEXT)

    failing.apply()
    [entry] = written()
    assert "failing" in entry["message"]
    assert entry["errors"][0]["error"] == "ValueError"


def test_an_error_in_another_process_keeps_its_frames_only(written):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        logger.error("It failed.", exc_info=pool.submit(int, TEXT).exception())
    assert "in _process_worker" in str(written()[0]["errors"])


def test_keys_passwords_and_reset_links_are_masked(written):
    logger.error("%s at %s", "jvs_0123abcd whsec_c2Vj", "redis://:hunter2@cache/0")
    logger.error("Internal Server Error: /accounts/reset/MQ/c3x-1f2e/")
    assert [entry["message"] for entry in written()] == [
        "jvs_… whsec_… at redis://…@cache/0",
        "Internal Server Error: /accounts/reset/…",
    ]
