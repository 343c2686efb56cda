from datetime import timedelta

from jevsite.background import job
from jevsite.processes import run_heavy
from routing.erasure import pruning, retention, students
from routing.models import Embedding


@job(every=timedelta(hours=1))
def apply_retention() -> None:
    retention.apply_retention()


@job(every=timedelta(minutes=5))
def replace_stale_students() -> None:
    students.replace_stale_students()


@job(every=timedelta(hours=6))
def prune() -> None:
    pruning.prune_calibrations()
    pruning.prune_standing_verdicts()
    if Embedding.objects.exists():
        run_heavy("routing.erasure.pruning.prune_embeddings")
