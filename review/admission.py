"""Putting cases into the queue: those that routing refers, and those drawn for a spot check."""

import math
import secrets
from collections import defaultdict
from datetime import datetime, timedelta

from django.db.models import Exists, Max, OuterRef, QuerySet
from django.db.models.functions import Coalesce
from django.utils import timezone

from jevsite.db import writing
from review.models import Item, SpotCursor
from review.selectors import open_spot_checks
from review.settling import deliver, resume
from routing.models import Case, Question, Referral
from routing.routes import Route, route_of
from routing.selectors import locked_loop
from routing.stats.spot_checks import EARLY_CHECKS, EARLY_RATE, spot_check_rate

# No case gains more than this many ageing periods on another, so none can be put off for ever.
MOST_DOUBLINGS = 12
# Admitting more than this while a reviewer waits would show; a job admits the rest.
ADMITTED_ON_DEMAND = 50

# Reviewers who could foresee these draws could tell a check from an ordinary case.
draws = secrets.SystemRandom()


def admit_cases(*, limit: int = 500) -> bool:
    """Queue what has arrived for any question, and say whether more may be left."""
    new = Referral.objects.filter(admitted=False).order_by("pk")
    referrals: defaultdict[int, list[int]] = defaultdict(list)
    for pk, question_id in new.values_list("pk", "case__question_id")[:limit]:
        referrals[question_id].append(pk)
    unseen = _low_draws().filter(
        question=OuterRef("pk"), pk__gt=Coalesce(OuterRef("spot_cursor__last_case"), 0)
    )
    drawn = Question.objects.filter(Exists(unseen), provisional=False).order_by()
    for question_id in sorted({*referrals, *drawn.values_list("pk", flat=True)}):
        # Nothing is lost if this commit is: the referrals are simply admitted again.
        with writing(flush=False):
            route = route_of(locked_loop(question_id))
            _admit_spot_checks(route)
            _admit_referrals(route, new.filter(pk__in=referrals.get(question_id, ())))
    return sum(map(len, referrals.values())) == limit


def turn_at(route: Route, *, since: datetime, risk: float) -> datetime:
    """Return a time by which to order cases, so that each one's risk doubles as it ages.

    Two waiting cases never change places, which is why a plain index can serve the order.
    """
    share = risk / (float(route.costs.matrix.max()) or 1)
    doublings = MOST_DOUBLINGS + math.log2(max(share, 2**-MOST_DOUBLINGS))
    return since - doublings * timedelta(hours=route.policy.review.ageing_hours)


def _low_draws() -> QuerySet[Case]:
    return Case.objects.filter(sampled=True, draw__lt=EARLY_RATE)


def _new_item(route: Route, case: Case) -> Item:
    spec = route.policy.review
    return Item(
        question_id=case.question_id,
        case=case,
        digest=case.digest,
        needed=spec.overlap if draws.random() < spec.overlap_share else 1,
        blind=draws.random() < spec.blind_share,
        since=case.created_at,
    )


def _admit_spot_checks(route: Route) -> None:
    """Open the lowest new draws, as far as there is room. Nothing else about a case has a say."""
    question, spec = route.question, route.policy.review
    cursor, _ = SpotCursor.objects.get_or_create(question=question)
    unseen = _low_draws().filter(question=question, pk__gt=cursor.last_case)
    if not (last := unseen.aggregate(last=Max("pk"))["last"]):
        return
    checked = Case.objects.filter(question=question, verdict__gt="", spot_rate__isnull=False)
    rate = spot_check_rate(checked[:EARLY_CHECKS].count())
    still_open = open_spot_checks(question.pk).count()
    fresh = unseen.filter(
        pk__lte=last, draw__lt=rate, created_at__gt=timezone.now() - spec.spot_check_life
    ).exclude(origin=Case.Origin.HISTORY)
    cases = fresh.filter(verdict="", items=None).order_by("draw")
    items = [_new_item(route, case) for case in cases[: max(spec.open_spot_checks - still_open, 0)]]
    for item in items:
        item.kind, item.sampled, item.blind = Item.Kind.SPOT_CHECK, True, True
        item.spot_rate = min(rate, item.case.sample_rate)
        item.spot_until = item.since + spec.spot_check_life
    Item.objects.bulk_create(items)
    cursor.last_case = last
    cursor.save()


def _admit_referrals(route: Route, new: QuerySet[Referral]) -> None:
    referrals = list(new.select_related("case"))
    queued = Item.objects.filter(case__in=[each.case_id for each in referrals])
    earlier = {item.case_id: item for item in queued.exclude(kind=Item.Kind.GOLD)}
    new.update(admitted=True)
    items = [
        _referred(route, earlier.get(each.case_id) or _new_item(route, each.case), each)
        for each in referrals
    ]
    Item.objects.bulk_create(item for item in items if item.case_id not in earlier)
    for item in earlier.values():
        # People have answered it already, as a spot check or before a recall.
        if item.final:
            deliver(item)
        else:
            resume(item)


def _referred(route: Route, item: Item, referral: Referral) -> Item:
    case, waits = referral.case, referral.kind == Referral.Kind.WAITING
    item.referral, item.kind, item.reason = referral, referral.kind, referral.reason
    item.risk, item.suggestion, item.shortlist = referral.risk, referral.label, referral.shortlist
    item.since = referral.created_at if case.source else case.created_at
    item.expires_at = None if waits else item.since + route.policy.review.follow_up_life
    risk = referral.risk
    if case.sampled and not route.teachers:
        # References must come in by age, whatever a model thinks of them.
        item.sampled = item.blind = True
        risk = float(route.costs.risk(route.vector({})))
    item.turn_at = turn_at(route, since=item.since, risk=risk)
    return item
