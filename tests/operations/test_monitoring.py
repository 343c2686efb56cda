"""Probes and metrics."""

from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from jevsite.accounts.keys import create_key
from review.models import Item
from routing.models import Case
from tests.cascade import declare, stored


def scrape(key):
    headers = {"Authorization": f"Bearer {key}", "Accept": "text/plain;version=0.0.4"}
    text = Client().get("/metrics", headers=headers).content.decode()
    return {
        (sample.name.removeprefix("jevsite_"), *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }


@pytest.mark.parametrize("path", ["/healthz", "/readyz"])
def test_probes_answer_any_host_over_plain_http_with_no_key(client, db, settings, path):
    settings.SECURE_SSL_REDIRECT = True
    reply = client.get(path, HTTP_HOST="10.1.2.3:8000")
    assert (reply.status_code, reply.json()) == (200, {"status": "ok"})
    assert client.get("/accounts/login/", HTTP_HOST="10.1.2.3:8000").status_code == 400


def test_metrics_give_agreement_with_its_bounds_once_it_is_measured(api, teacher, draws):
    declare(teacher=teacher)
    assert ("agreement", "queue", "estimate") not in scrape(api.key)
    draws.value = 0.0
    cases = [api.submit(f"ticket {number}") for number in range(10)]
    Case.objects.update(audited=True, local_label="billing")
    Case.objects.filter(public_id=cases[0]["id"]).update(local_label="sales")

    metrics, status = scrape(api.key), api.get("questions/queue/status").json()
    assert metrics["agreement", "queue", "estimate"] == pytest.approx(0.9)
    assert metrics["agreement", "queue", "lower"] == status["agreement"]["lower"]
    assert metrics["agreement_status", "queue", status["agreement"]["status"]] == 1
    assert metrics["decisions_total", "queue", "teacher"] == 10
    assert metrics["teacher_answers_total", "queue", "main"] == 10
    assert metrics["request_seconds_count", "api/v1/questions/<slug:slug>/cases", "202"] >= 10


def test_metrics_give_the_age_of_both_queues(api, teacher):
    people, _ = declare("people"), declare(teacher=teacher)
    case, since = stored(api.submit("a", slug="people")), timezone.now() - timedelta(hours=1)
    Item.objects.create(question=people, case=case, kind=Item.Kind.WAITING, since=since)
    api.post("questions/queue/cases?wait=0", {"state": "b"})
    Case.objects.update(created_at=since)

    metrics = scrape(api.key)
    assert metrics["queue_age_seconds", "people"] == pytest.approx(3600, abs=60)
    assert metrics["teacher_queue_age_seconds", "queue"] == pytest.approx(3600, abs=60)
    assert metrics["queue_age_seconds", "queue"] == metrics["teacher_queue_cases", "people"] == 0


def test_a_limited_key_gets_only_its_questions_metrics(db, teacher):
    declare("mine"), declare("theirs", teacher=teacher)
    metrics = scrape(create_key(name="one", questions=["mine"]))
    assert {"mine" in series for series in metrics} == {True}
