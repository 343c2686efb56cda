"""Deleting what the site made for itself and will not read again."""

from django.db.models import Max, Q
from django.utils import timezone

from jevsite.db import writing
from routing.learning.examples import training_labels
from routing.models import Calibration, Case, Embedding, Loop, StandingVerdict
from routing.selectors import locked_loop
from routing.serving import ready_encoder

BATCH = 500
CALIBRATIONS_KEPT = 10


def prune_embeddings() -> None:
    """Keep those of the sample and of the cases that train. Any other can be made again."""
    encoder, last = ready_encoder(), 0
    first_read = {
        loop.pk: min([loop.sample_from, *training_labels(loop)]) for loop in Loop.objects.all()
    }
    rows = Embedding.objects.order_by("pk").values_list("pk", "digest", "encoder")
    while encoder and (batch := list(rows.filter(pk__gt=last)[:BATCH])):
        read = _still_read({digest for _, digest, _ in batch}, first_read)
        unread = [pk for pk, digest, by in batch if digest not in read or by != encoder.identity]
        if unread:
            with writing(flush=False):
                Embedding.objects.filter(pk__in=unread).delete()
        last = batch[-1][0]


def _still_read(digests: set[str], first_read: dict[int, int]) -> set[str]:
    labelled = Q(reference__gt="") | Q(verdict__gt="") | Q(outcome__gt="")
    cases = Case.objects.filter(
        labelled | Q(sampled=True) | ~Q(status=Case.Status.DECIDED),
        question_id__in=first_read,
        digest__in=digests,
        text__isnull=False,
    )
    latest = cases.values_list("question_id", "digest").annotate(Max("pk"))
    return {digest for question_id, digest, pk in latest if pk >= first_read[question_id]}


def prune_calibrations() -> None:
    for question_id in set(Calibration.objects.values_list("question_id", flat=True)):
        newest_first = Calibration.objects.filter(question_id=question_id).order_by("-pk")
        if old := set(newest_first.values_list("pk", flat=True)[CALIBRATIONS_KEPT:]):
            with writing(flush=False):
                in_force = locked_loop(question_id).calibration_id
                newest_first.filter(pk__in=old - {in_force}).delete()


def prune_standing_verdicts() -> None:
    with writing(flush=False):
        StandingVerdict.objects.filter(expires_at__lt=timezone.now()).delete()
