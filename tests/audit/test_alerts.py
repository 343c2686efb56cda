import socket
import time
from datetime import timedelta

import pytest
from django.db.models import F
from django.utils import timezone

from audit.alerts import mail_alerts, open_alerts, update_alerts
from audit.announcements import STEADY, announce_changes
from audit.models import Alert, Announcement
from audit.words import next_steps
from jevsite.accounts.models import User
from jevsite.background import Runner
from jevsite.db import writing
from routing.learning.certifying import clear_break
from routing.loop import suspend
from routing.models import Case, Event, Loop, Teacher
from routing.selectors import locked_loop
from tests.audit.support import break_for_real, findings_of, sampled
from tests.cascade import declare, drain, skip_waits


@pytest.fixture(autouse=True)
def admin(person):
    person("admin"), person("lead")
    for role in ("admin", "lead"):
        User.objects.filter(role=role).update(email=f"{role}@example.com")


def look():
    """Look twice, as nothing may be told twice."""
    for _ in range(2):
        update_alerts()
        mail_alerts()
    return [alert.kind for alert in open_alerts()]


def told(kind, field):
    return [event.data[field] for event in Event.objects.filter(kind=kind).order_by("pk")]


def announced():
    announce_changes()
    return told(Event.Kind.STATUS_CHANGED, "status")


def recover(question):
    with writing():
        clear_break(loop := locked_loop(question.pk))
        loop.save()


def test_each_break_is_told_once_by_page_mail_and_webhook(
    question, api, teacher, draws, auditor, mailoutbox
):
    assert look() == []
    break_for_real(api, teacher, draws)

    assert look() == told(Event.Kind.ALERT, "kind") == ["broken"]
    [mail] = mailoutbox
    assert (mail.to, mail.subject) == (
        ["admin@example.com"],
        "[jevsite] Agreement is broken: queue",
    )
    assert "/audit/queue/" in mail.body
    for path in ("/audit/", "/audit/queue/"):
        assert "fell below their agreement target" in auditor.get(path).text

    recover(question)
    assert look() == []
    break_for_real(api, teacher, draws)
    assert (look(), len(mailoutbox)) == (["broken"], 2)


def test_a_teacher_that_pauses_again_and_again_is_one_episode(question, api, teacher, mailoutbox):
    def pause_and_resume():
        teacher.status = 401
        api.submit("ticket")
        assert look() == ["teacher_paused"]
        assert "why the teacher main is paused" in next_steps(findings_of(question))[0].text
        teacher.status = 200
        skip_waits()
        drain()
        assert look() == []

    pause_and_resume()
    pause_and_resume()
    assert len(mailoutbox) == 1

    Alert.objects.update(cleared_at=F("cleared_at") - timedelta(hours=1))
    pause_and_resume()
    assert len(mailoutbox) == len(told(Event.Kind.ALERT, "kind")) == 2


@pytest.mark.parametrize(
    ("spent", "days_ago", "alerts"),
    [(7.9, 0, []), (8, 0, ["cap_near"]), (10, 0, ["teacher_paused"]), (9, 1, [])],
)
def test_a_cap_warns_before_it_pauses(db, teacher, spent, days_ago, alerts):
    declare(teacher=teacher, teacher_settings={"daily_cap": 10, "input_price": 1})
    Teacher.objects.update(spent=spent, spent_on=timezone.localdate() - timedelta(days_ago))

    assert look() == alerts


def test_overdue_cases_raise_an_alert_that_counts_them(teacher, api, mailoutbox):
    declare(teacher=teacher, review={"deadline_minutes": 10})
    for count in (1, 2):
        api.post("questions/queue/cases?wait=0", {"state": "ticket"})
        Case.objects.update(created_at=timezone.now() - timedelta(minutes=11))
        assert look() == ["overdue"]
        assert Alert.objects.get().message.endswith(f"deadline: {count}.")
    drain()

    assert (look(), len(mailoutbox)) == ([], 1)


def test_mail_that_could_not_be_sent_is_sent_later(question, settings, mailoutbox):
    Loop.objects.update(broken_at=timezone.now())
    working = settings.EMAIL_BACKEND
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
        settings.EMAIL_HOST, settings.EMAIL_PORT = deaf.getsockname()
        look()
    settings.EMAIL_BACKEND = working
    look()
    assert not mailoutbox

    Alert.objects.update(mail_due_at=F("mail_due_at") - timedelta(minutes=6))
    look()
    assert len(mailoutbox) == 1


def test_the_server_raises_alerts_by_itself(transactional_db, question):
    Loop.objects.update(broken_at=timezone.now(), due_at=None)

    with Runner():
        deadline = time.monotonic() + 30
        while not open_alerts().exists() and time.monotonic() < deadline:
            time.sleep(0.05)

    assert told(Event.Kind.ALERT, "subject") == ["queue"]


def test_ok_is_announced_at_once_and_a_wobble_never(question):
    assert announced() == []
    sampled(question, agreeing=150)
    assert announced() == announced() == ["OK"]

    sampled(question, losses=1)
    assert announced() == ["OK"]
    Announcement.objects.update(differs_since=F("differs_since") - STEADY / 2)
    sampled(question, agreeing=90)
    assert announced() == ["OK"]

    sampled(question, losses=2)
    announced()
    Announcement.objects.update(differs_since=F("differs_since") - STEADY / 2)
    assert announced() == ["OK"]
    Announcement.objects.update(differs_since=F("differs_since") - STEADY / 2)
    assert announced() == announced() == ["OK", "inconclusive"]


def test_a_suspension_ends_ok_at_once(question):
    sampled(question, agreeing=150)
    announced()
    with writing():
        suspend(locked_loop(question.pk), "The teacher reports another model.")

    assert announced() == announced() == ["OK", "inconclusive"]


def test_a_raised_target_ends_ok_at_once(question, teacher):
    sampled(question, agreeing=500)
    announce_changes()

    declare(teacher=teacher, target_agreement=0.99)
    announce_changes()

    events = Event.objects.filter(kind=Event.Kind.STATUS_CHANGED).order_by("pk")
    assert [event.data["status"] for event in events] == ["OK", "inconclusive"]


def test_a_break_and_the_way_back_are_each_announced_once(question, api, teacher, draws):
    sampled(question, agreeing=150)
    announced()
    break_for_real(api, teacher, draws)
    announced()
    recover(question)
    announced()
    sampled(question, agreeing=150)

    assert announced() == ["OK", "BROKEN", "inconclusive", "OK"]
