from typing import Any

from celery.signals import worker_shutting_down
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
        with heavy_process():
            app.worker_main(
                [
                    "--quiet",
                    "worker",
                    "--pool=threads",
                    f"--concurrency={THREADS}",
                    "--beat",
                    "--scheduler=celery.beat.Scheduler",
                    "--without-gossip",
                    "--without-mingle",
                ]
            )
