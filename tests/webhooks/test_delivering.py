from datetime import timedelta

from django.core.management import call_command
from django.utils import timezone

from routing.loop import announce_status
from routing.models import Change, Event, Loop
from routing.stats.agreement import Status
from routing.verdicts import settle_case
from routing.webhooks import sending
from routing.webhooks.endpoints import add_endpoint, resend, rotate_secret, send_test
from routing.webhooks.feed import publish_events
from routing.webhooks.models import Delivery, Endpoint
from tests.cascade import declare, stored
from tests.loopback import Response
from tests.servers import eventually
from tests.webhooks.receiver import Receiver, send_due, skip_waits


def statuses():
    return list(Delivery.objects.order_by("pk").values_list("status", flat=True))


def test_each_change_arrives_signed_with_the_decision_it_reports(endpoint, receiver, api, person):
    case = api.submit("Café refund", external_id="T-1")
    settle_case(case=stored(case), label="sales", person=person("reviewer"))
    announce_status(Loop.objects.get(), Status.BROKEN, "It fell.")
    send_due()

    events = {event["type"]: event["data"] for event in receiver.events}
    assert events == {
        "case.decided": case,
        "case.corrected": api.read(case),
        "question.status_changed": {
            "question": "queue",
            "status": Status.BROKEN.value,
            "reason": "It fell.",
        },
    }
    assert {request.path for request in receiver.requests} == {"/hook?token=t"}
    send_due()
    assert statuses() == ["delivered"] * len(receiver.requests)


def test_an_endpoint_gets_only_its_events_and_questions(endpoint, receiver, api, teacher):
    declare("other", teacher=teacher, instructions="Which desk?")
    Endpoint.objects.update(kinds=["case.decided"], questions=["other"])
    api.submit("One")
    wanted = api.submit("Two", slug="other")
    announce_status(Loop.objects.get(question__slug="other"), Status.BROKEN, "It fell.")
    send_due()
    assert [event["data"] for event in receiver.events] == [wanted]


def test_a_failing_receiver_is_probed_one_event_at_a_time_then_gets_all(endpoint, receiver, api):
    receiver.reply = lambda _: Response(status=500)
    for number in range(5):
        api.submit(f"Case {number}")
    send_due()
    send_due()
    assert len(receiver.requests) == 5
    skip_waits()
    send_due()
    assert len(receiver.requests) == 6
    assert Endpoint.objects.get().trouble == "500 Internal Server Error"

    receiver.reply = lambda _: None
    skip_waits()
    send_due()
    assert statuses() == ["delivered"] * 5
    assert len({request.headers["webhook-id"] for request in receiver.requests}) == 5
    assert Endpoint.objects.get().state == "on"


def test_an_event_that_is_always_refused_holds_up_no_other(endpoint, receiver, api):
    receiver.reply = lambda event: event["data"]["external_id"] and Response(status=400)
    api.submit("Refused", external_id="poison")
    send_due()
    api.submit("Fine")
    skip_waits()
    send_due()
    assert statuses() == ["pending", "delivered"]


def test_after_a_day_deliveries_fail_and_can_be_resent(endpoint, receiver, api):
    receiver.reply = lambda _: Response(status=500)
    for number in range(3):
        api.submit(f"Case {number}")
    send_due()
    skip_waits()
    now = timezone.now()
    Delivery.objects.update(expires_at=now, due_at=now - timedelta(days=1))
    send_due()
    assert statuses() == ["failed"] * 3

    receiver.reply = lambda _: None
    assert resend(endpoint=endpoint, by="test") == 3
    send_due()
    assert statuses() == ["delivered"] * 3


def test_retry_after_pauses_the_endpoint(endpoint, receiver, api):
    receiver.reply = lambda _: Response(status=429, headers={"Retry-After": "120"})
    api.submit("One")
    send_due()
    assert Endpoint.objects.get().next_round_at > timezone.now() + timedelta(seconds=100)


def test_410_switches_the_endpoint_off(endpoint, receiver, api):
    receiver.reply = lambda _: Response(status=410)
    api.submit("One")
    send_due()
    api.submit("Two")
    skip_waits()
    send_due()
    assert len(receiver.requests) == Delivery.objects.count() == 1
    assert "410 Gone" in Change.objects.latest("pk").summary


def test_a_receiver_that_hangs_or_drips_is_cut_off(endpoint, receiver, monkeypatch):
    def drip():
        while not receiver.stopped.wait(0.01):
            yield b"."

    receiver.reply = lambda _: Response(drip())
    monkeypatch.setattr(sending, "TIMEOUT", timedelta(seconds=1))
    assert send_test(endpoint=endpoint).delivered
    receiver.reply = lambda _: receiver.stopped.wait() and None
    assert send_test(endpoint=endpoint).result == "No reply within 1 s."


def test_a_hanging_receiver_holds_up_no_other(background, endpoint, receiver):
    with Receiver() as healthy:
        healthy.secret = add_endpoint(url=healthy.url, by="test").secret
        receiver.reply = lambda _: receiver.stopped.wait() and None
        for number in range(3):
            Event.objects.create(kind=Event.Kind.ALERT, data={"number": number})
            eventually(lambda number=number: len(healthy.events) > number)
        assert not endpoint.deliveries.exclude(attempts=0).exists()


def test_a_dead_workers_lease_runs_out(endpoint, receiver, api):
    api.submit("One")
    Endpoint.objects.update(leased_until=timezone.now() + timedelta(seconds=20))
    send_due()
    assert not receiver.requests
    Endpoint.objects.update(leased_until=timezone.now())
    send_due()
    assert len(receiver.events) == 1


def test_both_secrets_verify_for_a_while_after_rotation(endpoint, receiver):
    old = endpoint.secret
    rotate_secret(endpoint=endpoint, by="test")
    for receiver.secret in (endpoint.secret, old):
        assert send_test(endpoint=endpoint).delivered
    endpoint.old_secret_until = timezone.now()
    assert send_test(endpoint=endpoint).status == 401


def test_the_command_lists_tests_and_removes(transactional_db, endpoint, receiver, api):
    api.submit("One")
    publish_events()
    assert "on  1 pending, 0 failed" in call_command("webhook", "list")
    assert call_command("webhook", "test", endpoint.pk) == "200 OK"
    call_command("webhook", "remove", endpoint.pk)
    assert call_command("webhook", "list") == "No webhooks."
    assert not Change.objects.filter(summary__contains="token").exists()
