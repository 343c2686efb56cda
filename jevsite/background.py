"""Declaring and nudging background jobs, which Celery or the embedded runner then runs.

A job takes ids and is safe to run twice or at the same time. A nudge only hastens it: every job
that matters is also found by a periodic sweep of the rows.
"""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from typing import Self

from celery import Task
from django.conf import settings
from django.db import connection, transaction
from django.utils import timezone
from kombu import Connection
from kombu.exceptions import OperationalError

from jevsite.celery import app
from jevsite.db import release_connection

logger = logging.getLogger(__name__)

THREADS = 64
BROKER_RETRY = timedelta(seconds=5)

# Set while this process shuts down. A job that loops checks it.
stopping = threading.Event()


def job(*, every: timedelta | None = None) -> Callable[[Callable[..., None]], Task]:
    """Declare a job in an app's tasks.py; with `every`, one that runs by the clock."""

    def declare(function: Callable[..., None]) -> Task:
        name = f"{function.__module__}.{function.__name__}"
        if every:
            app.conf.beat_schedule[name] = {
                "task": name,
                "schedule": every,
                # Due at once, or a worker that restarts often would never reach the rare jobs.
                "last_run_at": timezone.now() - every,
                "options": {"expires": max(every.total_seconds(), 10)},
            }
        return app.task(function, name=name)

    return declare


def nudge(name: str, *ids: int) -> None:
    """Start the job with this dotted name once the open transaction, if any, has committed."""
    transaction.on_commit(lambda: _send(name, ids), robust=True)


def _send(name: str, ids: tuple[int, ...]) -> None:
    if settings.CELERY_BROKER_URL:
        _broker.send(name, ids)
    elif Runner.current:
        Runner.current.submit(name, ids)


class _Broker:
    """Publishes from a thread of its own, so that no caller ever waits for Redis."""

    def __init__(self) -> None:
        self._publisher = ThreadPoolExecutor(1, "nudge")
        self._link: Connection | None = None
        self._down_until = 0.0

    def send(self, name: str, ids: tuple[int, ...]) -> None:
        self._publisher.submit(self._publish, name, ids)

    def _publish(self, name: str, ids: tuple[int, ...]) -> None:
        if time.monotonic() < self._down_until:
            return
        try:
            self._link = self._link or app.connection_for_write(
                transport_options={"max_retries": 0, "socket_timeout": 1}
            )
            app.send_task(name, ids, retry=False, connection=self._link)
        except OperationalError as error:
            self._link = None
            self._down_until = time.monotonic() + BROKER_RETRY.total_seconds()
            logger.warning("Redis is unreachable, so work waits for the sweep: %s", error)


_broker = _Broker()


class Runner:
    """Runs the jobs and their timetable in this process, in place of Celery workers and beat."""

    current: "Runner | None" = None

    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(THREADS, "job")
        self._clocks: list[threading.Thread] = []

    def __enter__(self) -> Self:
        app.loader.import_default_modules()
        stopping.clear()
        Runner.current = self
        for entry in app.conf.beat_schedule.values():
            clock = threading.Thread(
                target=self._repeat, args=(entry["task"], entry["schedule"]), daemon=True
            )
            self._clocks.append(clock)
            clock.start()
        return self

    def __exit__(self, *_: object) -> None:
        Runner.current = None
        stopping.set()
        for clock in self._clocks:
            clock.join()
        self._pool.shutdown(cancel_futures=True)
        stopping.clear()

    def submit(self, name: str, ids: tuple[int, ...]) -> None:
        self._pool.submit(self._run, name, ids)

    def _repeat(self, name: str, every: timedelta) -> None:
        while not stopping.is_set():
            self._run(name, ())
            stopping.wait(every.total_seconds())
        connection.close()

    def _run(self, name: str, ids: tuple[int, ...]) -> None:
        try:
            app.tasks[name].run(*ids)
        except Exception:
            logger.exception("%s failed; the sweep will try again", name)
        finally:
            release_connection()
