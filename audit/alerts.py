"""Raising an alert once when trouble starts, and clearing it when it ends."""

import logging
from collections.abc import Iterator
from datetime import timedelta

from django.conf import settings
from django.core.mail import send_mail
from django.db.models import Q, QuerySet
from django.utils import timezone

from audit.models import Alert
from jevsite.accounts.models import User
from jevsite.accounts.roles import ADMINS
from jevsite.db import writing
from review.selectors import backlog
from routing.models import Event, Question, Teacher
from routing.routes import Route

logger = logging.getLogger(__name__)

NEAR_CAP = 0.8
# Trouble that returns this soon is the same episode: it shows again, but tells nobody again.
SAME_EPISODE = timedelta(minutes=30)
MAIL_RETRY = timedelta(minutes=5)
MAIL_LIFE = timedelta(days=1)


def open_alerts(route: Route | None = None) -> QuerySet[Alert]:
    """Return all open alerts, or those about one question and its teachers."""
    alerts = Alert.objects.filter(cleared_at=None)
    if route is None:
        return alerts
    return alerts.filter(
        Q(question=route.question) | Q(question=None, subject__in=route.policy.teachers)
    )


def update_alerts() -> None:
    known = {(alert.kind, alert.subject): alert for alert in open_alerts()}
    for trouble in (*_question_troubles(), *_teacher_troubles()):
        alert = known.pop((trouble.kind, trouble.subject), None)
        if alert is None:
            _raise(trouble)
        elif alert.message != trouble.message:
            with writing(flush=False):
                Alert.objects.filter(pk=alert.pk).update(message=trouble.message)
    if known:
        with writing():
            open_alerts().filter(pk__in=[a.pk for a in known.values()]).update(
                cleared_at=timezone.now()
            )


def mail_alerts() -> None:
    """Send what is due to the admins. An alert is marked as sent only after the server took it."""
    now = timezone.now()
    for alert in Alert.objects.filter(mail_due_at__lte=now, raised_at__gt=now - MAIL_LIFE):
        row = Alert.objects.filter(pk=alert.pk)
        with writing():
            claimed = row.filter(mail_due_at=alert.mail_due_at).update(mail_due_at=now + MAIL_RETRY)
        if not claimed:
            continue
        try:
            _mail(alert)
        except OSError as error:
            logger.warning("An alert could not be mailed, and will be tried again: %s", error)
            return
        with writing():
            row.update(mail_due_at=None)


def _question_troubles() -> Iterator[Alert]:
    for question in Question.objects.listed():
        about = {"question": question, "subject": question.slug}
        if question.loop.broken_at:
            message = (
                f"The answers to {question} fell below their agreement target, so its student is "
                "out of service. Cases go on without it until a new one is certified."
            )
            yield Alert(kind=Alert.Kind.BROKEN, message=message, **about)
        review = question.policy.spec.review if question.policy else None
        if not review or (review.deadline is None and review.daily_capacity is None):
            continue
        queue = backlog(question.pk)
        if queue.overdue:
            message = f"Cases of {question} past their deadline: {queue.overdue:,}."
            yield Alert(kind=Alert.Kind.OVERDUE, message=message, **about)
        if queue.overflow:
            message = f"Cases of {question} beyond today's review capacity: {queue.overflow:,}."
            yield Alert(kind=Alert.Kind.OVERFLOW, message=message, **about)


def _teacher_troubles() -> Iterator[Alert]:
    for teacher in Teacher.objects.all():
        cap = teacher.spec.daily_cap
        if teacher.is_paused:
            why = "It has reached its daily cap." if teacher.is_over_cap else teacher.trouble
            message = f"Cases for the teacher {teacher} are waiting. {why}"
            yield Alert(kind=Alert.Kind.TEACHER_PAUSED, subject=teacher.slug, message=message)
        if cap and NEAR_CAP * cap <= teacher.spent_today < cap:
            message = (
                f"The teacher {teacher} has spent {teacher.spent_today / cap:.0%} of its daily "
                f"cap of {cap:g}. At the cap it pauses until midnight."
            )
            yield Alert(kind=Alert.Kind.CAP_NEAR, subject=teacher.slug, message=message)


@writing()
def _raise(trouble: Alert) -> None:
    same = Alert.objects.filter(kind=trouble.kind, subject=trouble.subject)
    # A break ends only with a new certificate, so each one is news.
    recent = same.filter(cleared_at__gt=timezone.now() - SAME_EPISODE).exclude(
        kind=Alert.Kind.BROKEN
    )
    if recent.update(cleared_at=None, message=trouble.message):
        return
    fields = {"question": trouble.question, "message": trouble.message}
    alert, new = same.get_or_create(
        kind=trouble.kind, subject=trouble.subject, cleared_at=None, defaults=fields
    )
    if new:
        data = {"kind": alert.kind, "subject": alert.subject, "message": alert.message}
        Event.objects.create(kind=Event.Kind.ALERT, question=alert.question, data=data)


def _mail(alert: Alert) -> None:
    admins = User.objects.filter(role__in=ADMINS, is_active=True).exclude(email="")
    send_mail(
        subject=f"[jevsite] {alert.get_kind_display()}: {alert.subject}",
        message=f"{alert.message}\n\n{settings.SITE_URL}{alert.get_absolute_url()}\n",
        from_email=None,
        recipient_list=list(admins.values_list("email", flat=True)),
    )
