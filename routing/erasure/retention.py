"""Applying the retention rules that admins have set."""

from collections.abc import Iterator
from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from jevsite.background import stopping
from jevsite.db import writing
from routing.erasure.text import BATCH, erase_text
from routing.models import Case, Loop
from routing.routes import route_of
from routing.selectors import locked_loop

# Between two batches, so that callers get to write.
REST = timedelta(milliseconds=25)


def apply_retention() -> None:
    for loop in Loop.objects.filter(question__provisional=False):
        rule = route_of(loop).policy.retention
        if days := rule.text_days or rule.case_days:
            for ids in _batches(_older_than(loop, days).filter(text__isnull=False)):
                _expire(loop, ids, delete=False)
        if rule.case_days:
            for ids in _batches(_older_than(loop, rule.case_days)):
                _expire(loop, ids, delete=True)


def _older_than(loop: Loop, days: int) -> QuerySet[Case]:
    cutoff = timezone.now() - timedelta(days=days)
    return Case.objects.filter(question_id=loop.pk, created_at__lt=cutoff)


def _batches(cases: QuerySet[Case]) -> Iterator[list[int]]:
    last = 0
    while ids := list(
        cases.filter(pk__gt=last).order_by("pk").values_list("pk", flat=True)[:BATCH]
    ):
        yield ids
        last = ids[-1]
        if stopping.wait(REST.total_seconds()):
            return


@writing(flush=False)
def _expire(seen: Loop, ids: list[int], *, delete: bool) -> None:
    """Erase one batch, or delete it, unless an admin has changed the rule meanwhile."""
    loop, batch = locked_loop(seen.pk), Case.objects.filter(pk__in=ids)
    if route_of(loop).policy.retention != route_of(seen).policy.retention:
        return
    if cases := list(batch.filter(text__isnull=False)):
        # Age says nothing of content, so these simply leave the sample, oldest first as always.
        loop.sample_from = max([loop.sample_from, *(case.pk + 1 for case in cases if case.sampled)])
        erase_text(loop, cases)
    if delete:
        batch.delete()
