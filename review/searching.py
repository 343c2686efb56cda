"""Finding cases. A request looks through a bounded stretch of them, however rare its matches."""

import json
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from operator import or_
from typing import Any
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Substr
from pydantic_core import from_json

from review.models import Item
from review.selectors import last_in_line, overdue_ids, overflow
from routing.models import Case, CaseText, Decision, Question
from routing.routes import Route, route_of
from routing.student.text import flatten

PAGE = 50
STRETCH = 20_000
PREVIEW = 300


def _queued(state: Item.State) -> Q:
    return Q(Exists(Item.objects.filter(case=OuterRef("pk"), state=state)))


def _routes() -> list[Route]:
    return [route_of(question.loop) for question in Question.objects.listed()]


def _among(subqueries: Iterable[QuerySet[Any]]) -> Q:
    return reduce(or_, (Q(pk__in=ids) for ids in subqueries), Q(pk__in=[]))


def _overdue() -> Q:
    return _among(ids for route in _routes() for ids in overdue_ids(route))


def _overflowing() -> Q:
    return _among(last_in_line(route).values("case_id")[: overflow(route)] for route in _routes())


def _decided_again() -> Q:
    return Q(Exists(Decision.objects.filter(case=OuterRef("pk"), number=2)))


MARKS: dict[str, tuple[str, Callable[[], Q]]] = {
    "overdue": ("Overdue", _overdue),
    "overflow": ("Over capacity", _overflowing),
    "with_lead": ("Waiting for a lead", lambda: _queued(Item.State.WITH_LEAD)),
    "verdict": ("With a verdict", lambda: Q(verdict__gt="")),
    "corrected": ("Decided more than once", _decided_again),
    "sampled": ("Sampled", lambda: Q(sampled=True)),
    "spot_check": ("Spot checks", lambda: Q(spot_rate__isnull=False)),
    "gold": ("Gold", lambda: _queued(Item.State.GOLD)),
}


@dataclass(frozen=True)
class Found:
    cases: list[Case]  # newest first
    before: int | None  # where to go on, unless every case has been looked at


def find_cases(
    *, question: Question | None, words: str, conditions: Q, before: int | None, limit: int = PAGE
) -> Found:
    """Return matching cases with ids below `before`. An id or external id is found at once."""
    cases = Case.objects.filter(question=question) if question else Case.objects.all()
    older = Q(pk__lt=before) if before else Q()
    cases, floor = cases.filter(older), None
    if words and (named := _named(words)).exists():
        cases = cases.filter(pk__in=named.values("pk"))
    else:
        floor = cases.order_by("-pk").values_list("pk", flat=True)[STRETCH - 1 : STRETCH].first()
        stretch = older & Q(pk__gte=floor or 0)
        cases = cases.filter(stretch)
        if words:
            stored = json.dumps(words, ensure_ascii=False)[1:-1]
            # Bounded too, or PostgreSQL may read all newer texts on its way to the stretch.
            holding = CaseText.objects.filter(stretch, state_json__icontains=stored)
            cases = cases.filter(Exists(holding.filter(pk=OuterRef("pk"))))
    found = list(cases.filter(conditions).prefetch_related("question").order_by("-pk")[: limit + 1])
    return Found(found[:limit], found[limit - 1].pk if len(found) > limit else floor)


def previews(case_ids: Collection[int]) -> dict[int, str]:
    """Return how each case's text begins, without reading the rest of it."""
    texts = CaseText.objects.filter(pk__in=case_ids)
    starts = texts.values_list("pk", Substr("state_json", 1, PREVIEW))
    return {
        pk: flatten(from_json(start, allow_partial="trailing-strings"))
        + ("…" if len(start) == PREVIEW else "")
        for pk, start in starts
    }


def _named(name: str) -> QuerySet[Case]:
    with suppress(ValueError):
        if (by_id := Case.objects.filter(public_id=UUID(name))).exists():
            return by_id
    # The second condition repeats the index's own, which SQLite needs in order to use it.
    return Case.objects.filter(external_id=name, external_id__gt="")
