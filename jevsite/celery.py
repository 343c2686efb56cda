"""The Celery application. Embedded, it only holds the jobs and their timetable."""

import os

from celery import Celery

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "jevsite.settings")

app = Celery("jevsite")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()
