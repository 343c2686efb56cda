"""How many cases a question gets: those decided, from the tallies, and those that still wait."""

from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import Count, Min, Q, QuerySet
from django.utils import timezone

from routing.models import Ask, Case, Referral, Source, Tally
from routing.tallies import totals

Kind = Tally.Kind
# The kinds of first decision, by the source that their callers saw.
TIERS: dict[str, tuple[str, ...]] = {
    Source.STUDENT: (Kind.STUDENT,),
    Source.TEACHER: (Kind.TEACHER, Kind.REUSED),
    Source.REVIEWER: (Kind.REVIEWER, Kind.STANDING),
    Source.FALLBACK: (Kind.FALLBACK,),
}


class Pending(NamedTuple):
    undecided: int  # cases that have had no decision at all
    with_people: int  # whether or not their callers wait


def pending_among(cases: QuerySet[Case]) -> Pending:
    referred = cases.filter(pk__in=Referral.objects.values("case_id"))
    asked = cases.filter(pk__in=Ask.objects.values("case_id"), status=Case.Status.WITH_TEACHER)
    # One that waits again after a recall or an undo is in the tallies already.
    undecided = Q(source="")
    people = referred.aggregate(all=Count("pk"), undecided=Count("pk", filter=undecided))
    return Pending(people["undecided"] + asked.filter(undecided).count(), people["all"])


def days_of_traffic(question_id: int, *, since: datetime) -> float:
    """Count from `since`, or from the question's first case if later. Less than a day is one."""
    now, tallies = timezone.now(), Tally.objects.filter(question_id=question_id)
    first = tallies.aggregate(first=Min("hour"))["first"] or now
    return max((now - max(first, since)) / timedelta(days=1), 1)


def cases_a_day(question_id: int, *, since: datetime) -> float:
    counts = totals(question_id, since=since)
    decided = sum(counts[kind] for kinds in TIERS.values() for kind in kinds)
    pending = pending_among(Case.objects.filter(question_id=question_id, created_at__gte=since))
    return (decided + pending.undecided) / days_of_traffic(question_id, since=since)
