import threading
from datetime import timedelta

from jevsite.background import job, stopping
from jevsite.processes import run_heavy
from routing import asking, tallies
from routing.learning.lease import due_loops

_training = threading.Lock()


@job()
def ask_teacher(teacher_id: int) -> None:
    asking.work_for_teacher(teacher_id=teacher_id)


@job(every=timedelta(seconds=1))
def sweep_asks() -> None:
    asking.sweep_asks()


@job(every=timedelta(seconds=0.5))
def train() -> None:
    # There is one heavy process, so further calls would only queue behind it.
    if not _training.acquire(blocking=False):
        return
    try:
        for question_id in list(due_loops().values_list("pk", flat=True)):
            if not stopping.is_set():
                run_heavy("routing.learning.trainer.advance", question_id=question_id)
    finally:
        _training.release()


@job()
def audit_period(question_id: int) -> None:
    run_heavy("routing.loop.audit_whole_period", question_id=question_id)


@job(every=timedelta(seconds=15))
def merge_tallies() -> None:
    tallies.merge_tallies()
