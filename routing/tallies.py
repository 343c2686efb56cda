"""Reading the hourly totals, and merging the rows that writers add to them."""

from collections import Counter
from datetime import datetime

from django.db.models import Sum

from jevsite.db import writing
from routing.models import Tally

PLACE = ("question_id", "hour", "segment", "kind", "teacher")
BATCH = 2000


def totals(question_id: int, *, since: datetime | None = None) -> Counter[str]:
    """Return the count of each `Tally.Kind`."""
    rows = Tally.objects.filter(question_id=question_id)
    if since:
        rows = rows.filter(hour__gte=since.replace(minute=0, second=0, microsecond=0))
    return Counter(dict(rows.values_list("kind").annotate(Sum("count"))))


def merge_tallies() -> None:
    while Tally.objects.filter(merged=False).exists() and _merge_batch() == BATCH:
        pass


@writing(flush=False)
def _merge_batch() -> int:
    unmerged = Tally.objects.filter(merged=False).select_for_update(skip_locked=True)
    ids = list(unmerged.order_by("pk").values_list("pk", flat=True)[:BATCH])
    batch = Tally.objects.filter(pk__in=ids)
    for place in (
        batch.values(*PLACE).annotate(n=Sum("count"), total=Sum("amount")).order_by(*PLACE)
    ):
        count, amount = place.pop("n"), place.pop("total")
        row = Tally.objects.select_for_update().filter(**place, merged=True).first()
        row = row or Tally(**place, count=0, merged=True)
        row.count += count
        row.amount += amount
        row.save()
    batch.delete()
    return len(ids)
