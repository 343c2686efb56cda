from datetime import timedelta

from audit import alerts, announcements
from jevsite.background import job


@job(every=timedelta(seconds=5))
def update_alerts() -> None:
    alerts.update_alerts()


@job(every=timedelta(seconds=10))
def mail_alerts() -> None:
    alerts.mail_alerts()


@job(every=timedelta(seconds=30))
def announce_changes() -> None:
    announcements.announce_changes()
