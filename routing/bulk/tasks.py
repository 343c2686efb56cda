import threading
from datetime import timedelta

from jevsite.background import job, stopping
from jevsite.processes import run_heavy
from routing.bulk.feeding import has_room
from routing.bulk.imports import tidy_imports
from routing.bulk.leases import unleased

_working = threading.Lock()


@job(every=timedelta(seconds=0.5))
def advance_imports() -> None:
    # There is one heavy process, so further calls would only queue behind it.
    if not _working.acquire(blocking=False):
        return
    try:
        for source in unleased().order_by("leased_until"):
            if has_room(source) and not stopping.is_set():
                run_heavy("routing.bulk.feeding.advance", import_id=source.pk)
    finally:
        _working.release()


@job(every=timedelta(minutes=1))
def tidy() -> None:
    tidy_imports()
