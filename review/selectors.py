"""Reading the queue. Counts and lists use indexes alone, and never a case's text."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from statistics import median
from typing import Any

from django.db.models import Count, F, Min, Q, QuerySet
from django.utils import timezone

from jevsite.accounts.models import User
from jevsite.accounts.roles import LEADS, OVERSEERS, Role
from jevsite.rows import select
from review.models import Item, Lease, Verdict
from routing.deadlines import late_with_teachers
from routing.models import Case, CaseText, Loop, Question
from routing.routes import Route, route_of

PACE_VERDICTS = 500


@dataclass(frozen=True)
class Backlog:
    waiting: int  # callers who wait for a person
    others: int  # follow-ups, spot checks and other sampled cases
    with_lead: int  # of all those
    overdue: int  # with people or with a teacher
    overflow: int  # waiting beyond what is left of today's capacity
    oldest_wait: timedelta | None
    median_seconds: float | None  # per verdict, of late

    @property
    def with_reviewers(self) -> int:
        return self.waiting + self.others - self.with_lead


def questions_of(person: User) -> QuerySet[Question]:
    questions = Question.objects.filter(provisional=False)
    return questions if person.role in OVERSEERS else questions.filter(assignments__person=person)


def people_for(item: Item) -> QuerySet[User]:
    """Return those whose role and questions allow them to take the item as it stands."""
    allowed = Q(role__in=LEADS)
    if item.state != Item.State.WITH_LEAD:
        allowed |= Q(role=Role.REVIEWER, assignments__question=item.question_id)
    return User.objects.filter(allowed, is_active=True).distinct()


def item_of(case: Case) -> Item | None:
    return case.items.exclude(kind=Item.Kind.GOLD).first()


def text_of(case_id: int) -> CaseText | None:
    return next(iter(select(CaseText, "case_id = %s", case_id)), None)


def has_twin(item: Item, *, sampled: bool = False) -> bool:
    """Say whether an identical case is unfinished; with `sampled`, a sampled one."""
    twin = """
        digest = %s AND question_id = %s AND state IN ('open', 'with_lead') AND id <> %s
        AND (sampled OR NOT %s) LIMIT 1
    """
    return bool(select(Item, twin, item.digest, item.question_id, item.pk, sampled))


def unfinished_items(question_id: int) -> QuerySet[Item]:
    return Item.objects.filter(question_id=question_id, state__in=Item.UNFINISHED)


def waiting_items(question_id: int) -> QuerySet[Item]:
    return unfinished_items(question_id).filter(kind=Item.Kind.WAITING)


def open_spot_checks(question_id: int) -> QuerySet[Item]:
    return Item.objects.filter(question_id=question_id, spot_until__isnull=False)


def live_leases(question_id: int) -> QuerySet[Lease]:
    return Lease.objects.filter(
        question_id=question_id, state=Lease.State.HELD, expires_at__gt=timezone.now()
    )


def ended_leases(person: User, question_id: int) -> QuerySet[Lease]:
    """Return a person's answers and skips, latest first."""
    leases = Lease.objects.filter(person=person, question_id=question_id, ended_at__isnull=False)
    return leases.order_by("-ended_at")


def backlog(question_id: int) -> Backlog:
    """Count a question's queue, as far as referrals have been admitted to it."""
    route, now = route_of(Loop.objects.get(pk=question_id)), timezone.now()
    groups = unfinished_items(question_id).values("state", "kind")
    rows = list(groups.annotate(n=Count("pk"), oldest=Min("since")))
    callers = [row for row in rows if row["kind"] == Item.Kind.WAITING]
    waiting = sum(row["n"] for row in callers)
    return Backlog(
        waiting=waiting,
        others=sum(row["n"] for row in rows) - waiting,
        with_lead=sum(row["n"] for row in rows if row["state"] == Item.State.WITH_LEAD),
        overdue=sum(ids.count() for ids in overdue_ids(route)),
        overflow=overflow(route),
        oldest_wait=max((now - row["oldest"] for row in callers), default=None),
        median_seconds=_median_seconds(question_id),
    )


def overflow(route: Route) -> int:
    """Return how many waiting cases will not fit into what is left of today's capacity."""
    if (capacity := route.policy.review.daily_capacity) is None:
        return 0
    today = Verdict.objects.filter(question=route.question, created_at__gte=midnight())
    reviewed = today.filter(item__final=F("pk")).count()
    return max(waiting_items(route.question.pk).count() - max(capacity - reviewed, 0), 0)


def last_in_line(route: Route) -> QuerySet[Item]:
    """Return the waiting items in the order in which they overflow."""
    return waiting_items(route.question.pk).order_by("risk", "-since")


def overdue_ids(route: Route) -> list[QuerySet[Any]]:
    """Return subqueries for the cases past their deadline: with people, and with teachers."""
    if (deadline := route.policy.review.deadline) is None:
        return []
    cutoff = timezone.now() - deadline
    return [
        waiting_items(route.question.pk).filter(since__lt=cutoff).values("case_id"),
        late_with_teachers(route.question.pk, arrived_before=cutoff).values("pk"),
    ]


def midnight() -> datetime:
    return timezone.localtime().replace(hour=0, minute=0, second=0, microsecond=0)


def _median_seconds(question_id: int) -> float | None:
    timed = Verdict.objects.filter(~Q(seconds=None), question_id=question_id)
    seconds = timed.order_by("-created_at").values_list("seconds", flat=True)[:PACE_VERDICTS]
    return median(filter(None, seconds)) if any(seconds) else None
