from typing import Any

from celery.beat import EmbeddedService
from celery.signals import worker_ready, worker_shutting_down
from django.conf import settings
from django.core.management import BaseCommand, CommandError

from jevsite.background import THREADS, stopping
from jevsite.celery import app
from jevsite.processes import heavy_process


class Command(BaseCommand):
    help = "Run a Celery worker with its own beat. Any number of them may share one Redis."

    def handle(self, **_: Any) -> None:
        if not settings.CELERY_BROKER_URL:
            raise CommandError("REDIS_URL is not set, so `jevsite serve` does this work itself.")
        worker_shutting_down.connect(lambda **_: stopping.set(), weak=False)
        # A thread, since Celery's own `--beat` is a process that outlives a killed worker.
        beat = EmbeddedService(app, thread=True, scheduler_cls="celery.beat.Scheduler")
        worker_ready.connect(lambda **_: beat.start(), weak=False)
        options = [
            "--pool=threads",
            f"--concurrency={THREADS}",
            "--without-gossip",
            "--without-mingle",
        ]
        with heavy_process():
            app.worker_main(["--quiet", "worker", *options])
