"""Agreement with the reference, from the sample."""

from dataclasses import replace
from datetime import datetime
from itertools import pairwise

import numpy as np
from django.db.models import Count, F, Min, Q, QuerySet, Value
from django.db.models.functions import Coalesce, NullIf

from audit.scope import Scope
from routing.models import Case, Change, Loop, Policy
from routing.routes import route_of
from routing.selectors import audited_cases
from routing.stats.agreement import WINDOWS, Agreement, Status, is_broken, measure_agreement

LOSS = Q(local_label__gt="") & ~Q(local_label=F("reference"))
# A case's label is the one that the models gave, which is all that a caller can go by.
LABEL_GIVEN = Coalesce(NullIf("local_label", Value("")), "reference")
STOPS = (Change.Kind.BREAK, Change.Kind.SUSPENSION)
COUNTS = {"losses": Count("pk", filter=LOSS), "cases": Count("pk")}


def current_agreement(loop: Loop) -> Agreement:
    """Return where the promise stands. With no target nothing is promised, so it is never OK."""
    target = route_of(loop).policy.target_agreement or 1.0
    if loop.broken_at:
        return replace(_breaking_agreement(loop, target), status=Status.BROKEN)
    counts = audited_cases(loop).filter(draw__lt=loop.lowest_rate).aggregate(**COUNTS)
    return measure_agreement(**counts, target=target)


def agreement_within(scope: Scope, *, target: float) -> Agreement:
    """Return the agreement of a span, breaks and all."""
    return measure_agreement(**at_one_rate(audited(scope)).aggregate(**COUNTS), target=target)


def audited(scope: Scope) -> QuerySet[Case]:
    return scope.cases().filter(sampled=True, audited=True, reference__gt="")


def audit_period(loop: Loop) -> QuerySet[Case]:
    """Return the audited cases of the present period, or while broken of the one that broke."""
    if not loop.broken_at:
        return audited_cases(loop)
    period = audited_cases(Loop(pk=loop.pk)).filter(created_at__lte=loop.broken_at)
    restart = max(_restarts(loop.pk, before=loop.broken_at), default=None)
    return period.filter(created_at__gt=restart) if restart else period


def at_one_rate(sample: QuerySet[Case]) -> QuerySet[Case]:
    """Keep the cases that the lowest sampling rate would have drawn: a uniform sample."""
    return sample.filter(draw__lt=sample.aggregate(rate=Min("sample_rate", default=1))["rate"])


def _breaking_agreement(loop: Loop, target: float) -> Agreement:
    """Return the shortest window that fails in the period that the break ended."""
    period = audit_period(loop)
    latest: dict[str, bool] = {}
    for digest, lost in period.annotate(lost=LOSS).order_by("-pk").values_list("digest", "lost"):
        latest.setdefault(digest, lost)
    losses = np.array([*latest.values()][::-1], dtype=bool)
    windows = (losses[-size:] for size in WINDOWS)
    window = next((w for w in windows if is_broken(w, np.arange(len(w)), target=target)), losses)
    return measure_agreement(losses=int(window.sum()), cases=len(window), target=target)


def _restarts(question_id: int, *, before: datetime) -> list[datetime]:
    """Return when the audit began afresh: at breaks, suspensions and raised targets."""
    earlier = {"question_id": question_id, "created_at__lt": before}
    stops = Change.objects.filter(kind__in=STOPS, **earlier)
    policies = Policy.objects.filter(**earlier).order_by("version")
    raised = [
        new.created_at for old, new in pairwise(policies) if new.spec.budget < old.spec.budget
    ]
    return [*stops.values_list("created_at", flat=True), *raised]
