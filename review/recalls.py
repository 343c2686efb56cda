"""Recalls: counted by a job, confirmed by a lead, then worked off in batches."""

from django.db.models import Q, QuerySet
from django.utils import timezone

from jevsite.accounts.models import User
from jevsite.background import nudge, stopping
from jevsite.db import writing
from review.models import Recall
from routing.changes import log_change
from routing.models import Case, Change
from routing.recall import decide_again, recallable_cases
from routing.selectors import locked_loop

BATCH = 100
JOB = "review.tasks.advance_recalls"


@writing()
def draft_recall(*, recall: Recall, by: User) -> None:
    """Save the selection and have it counted. It ends now, so it cannot catch its own results."""
    recall.author, recall.until = str(by), min(recall.until, timezone.now())
    recall.save()
    nudge(JOB)


@writing()
def start_recall(*, recall: Recall, by: User) -> None:
    counted = Recall.objects.filter(pk=recall.pk, started_at=None, total__gt=0)
    if counted.update(started_at=timezone.now(), author=str(by)):
        summary = f"Recalled {recall.total:,} decisions of {recall}."
        log_change(Change.Kind.DATA, summary, by=by, question_id=recall.question_id)
        nudge(JOB)


def advance_recalls() -> None:
    for recall in Recall.objects.filter(Q(total=None) | ~Q(started_at=None), finished_at=None):
        if recall.total is None:
            total = _selected(recall).count()
            with writing():
                Recall.objects.filter(pk=recall.pk, total=None).update(total=total)
        while recall.started_at and not (recall.finished_at or stopping.is_set()):
            # Looking for the next cases can take long, so it is done before taking the lock.
            found = _selected(recall).filter(pk__gt=recall.last_case).order_by("pk")
            _recall_batch(recall, list(found.values_list("pk", flat=True)[:BATCH]))


@writing()
def _recall_batch(recall: Recall, found: list[int]) -> None:
    locked_loop(recall.question_id)
    recall.refresh_from_db()
    still = _selected(recall).filter(pk__in=found, pk__gt=recall.last_case)
    case_ids = list(still.values_list("pk", flat=True))
    decide_again(question_id=recall.question_id, case_ids=case_ids)
    recall.recalled += len(case_ids)
    recall.last_case = max([recall.last_case, *found])
    if len(found) < BATCH:
        recall.finished_at = timezone.now()
    recall.save()


def _selected(recall: Recall) -> QuerySet[Case]:
    return recallable_cases(
        recall.question_id,
        student_version=recall.student_version,
        policy_version=recall.policy_version,
        since=recall.since,
        until=recall.until,
    )
