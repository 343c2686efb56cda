"""What the clock does to the queue: expiry, deadlines and the day's capacity."""

from collections.abc import Iterable
from itertools import islice

from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from jevsite.db import writing
from review.models import Item
from review.selectors import last_in_line, live_leases, overdue_ids, overflow
from review.settling import deliver_to_twins, drop
from routing.deadlines import fall_back, with_fallback
from routing.models import Case, Loop, Referral
from routing.routes import Route, route_of
from routing.selectors import locked_loop

# Small enough that no reviewer waits long for the question's lock.
BATCH = 50


def deliver_verdicts() -> None:
    undelivered = Item.objects.filter(undelivered=True).order_by("question_id")
    while question_id := undelivered.values_list("question_id", flat=True).first():
        deliver_to_twins(question_id=question_id, limit=BATCH)


def expire_items() -> None:
    """Drop follow-ups and spot checks by their age alone, and items whose referral has gone."""
    now, unfinished = timezone.now(), Item.objects.filter(state__in=Item.UNFINISHED)
    for due in (
        Item.objects.filter(spot_until__isnull=False, spot_until__lte=now),
        unfinished.filter(expires_at__lte=now),
        unfinished.filter(referral=None, kind__in=Referral.Kind.values),
    ):
        for pk, question_id in list(due.values_list("pk", "question_id")):
            with writing(flush=False):
                locked_loop(question_id)
                # Someone who has the case on screen may finish it.
                in_hand = Exists(live_leases(question_id).filter(item=OuterRef("pk")))
                for item in due.filter(~in_hand, pk=pk):
                    _expire(item)


def apply_fallbacks() -> None:
    """Answer overdue and overflow cases, in the questions whose admin chose that."""
    chosen = Q(question__policy__settings__review__fallback__in=["best-answer", "action"])
    for loop in Loop.objects.filter(chosen):
        route = route_of(loop)
        _fall_back(route, _overdue(route), why="The deadline passed.")
        _fall_back(route, _overflowing(route), why="The day's review capacity is taken.")


def _expire(item: Item) -> None:
    now = timezone.now()
    if item.spot_until and item.spot_until <= now:
        item.spot_rate = item.spot_until = None
        # With no teacher, a referred one is still owed as a reference.
        item.sampled = item.sampled and item.case.awaits_reference
        item.save()
    lapsed = item.expires_at and item.expires_at <= now
    if item.is_unfinished and (lapsed or not item.referral_id):
        drop(item, reason="Nobody answered in time.")


def _overdue(route: Route) -> list[int]:
    late = (with_fallback(route, Case.objects.filter(pk__in=ids)) for ids in overdue_ids(route))
    return [pk for cases in late for pk in cases.values_list("pk", flat=True)]


def _overflowing(route: Route) -> list[int]:
    """Return the least risky of the waiting cases, leaving as many as today has room for."""
    if not (excess := overflow(route)):
        return []
    answerable = with_fallback(route, Case.objects.filter(pk=OuterRef("case_id")))
    waiting = last_in_line(route).filter(Exists(answerable))
    return list(waiting.values_list("case_id", flat=True)[:excess])


def _fall_back(route: Route, case_ids: Iterable[int], *, why: str) -> None:
    remaining = iter(case_ids)
    while batch := list(islice(remaining, BATCH)):
        with writing():
            answered = fall_back(question_id=route.question.pk, case_ids=batch, why=why)
            Item.objects.filter(case__in=answered, kind=Item.Kind.WAITING).update(
                kind=Item.Kind.FOLLOW_UP,
                expires_at=timezone.now() + route.policy.review.follow_up_life,
            )
