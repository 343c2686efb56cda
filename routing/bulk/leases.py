"""One worker at a time on an import, and none after it has been cancelled."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta

from django.db.models import QuerySet
from django.utils import timezone

from jevsite.db import writing
from routing.bulk.models import Import
from routing.selectors import locked_loop

# Opening a large workbook is one long step, whereas every step of feeding is short.
LEASES: dict[str, timedelta] = {
    Import.Status.READING: timedelta(minutes=3),
    Import.Status.RUNNING: timedelta(seconds=20),
}


class Overtaken(Exception):
    """The import was cancelled, or another worker has it."""


def lease_end(status: str) -> datetime:
    return timezone.now() + LEASES.get(status, timedelta(0))


def unleased() -> QuerySet[Import]:
    return Import.objects.filter(status__in=LEASES, leased_until__lte=timezone.now())


@contextmanager
def leased(import_id: int) -> Iterator[Import | None]:
    """Yield the import if it has work that nobody is doing."""
    with writing(flush=False):
        if source := unleased().select_for_update(no_key=True).filter(pk=import_id).first():
            source.leased_until = lease_end(source.status)
            source.save(update_fields=["leased_until"])
    with suppress(Overtaken):
        yield source
    if source:
        with writing(flush=False):
            _held(source).update(leased_until=timezone.now())


@contextmanager
def step(source: Import, *, flush: bool = True) -> Iterator[None]:
    """Open a transaction that ends by saving the import and renewing its lease."""
    with writing(flush=flush):
        if source.status == Import.Status.RUNNING:
            locked_loop(source.question_id)
        if not _held(source).select_for_update(no_key=True).first():
            raise Overtaken
        yield
        source.leased_until = lease_end(source.status)
        source.save()


def _held(source: Import) -> QuerySet[Import]:
    """The lease's end serves as its token."""
    return Import.objects.filter(
        pk=source.pk, status=source.status, leased_until=source.leased_until
    )
