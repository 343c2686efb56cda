"""How well a question's reviewers agree: with one another, and with gold."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from jevsite.accounts.models import User
from review.models import Item, Verdict
from review.stats import Median, median_interval, peer_shares, tally_ratings
from routing.routes import Route
from routing.stats.raters import Alpha, confused_pairs, krippendorff_alpha
from routing.stats.weighted import Estimate, weighted_mean, weighted_rate

LATEST = 20_000


class Rating(NamedTuple):
    item: int
    person: int
    label: str
    seconds: float | None


@dataclass(frozen=True)
class Scorecard:
    person: User
    verdicts: int
    cannot_tell: int
    pace: Median | None  # seconds per verdict
    gold: Estimate
    peers: Estimate


@dataclass(frozen=True)
class Quality:
    verdicts: int
    alpha: Alpha | None
    confusions: list[tuple[str, str, int]]  # two labels, and the cases that were given both
    scorecards: list[Scorecard]
    gold_cases: int


def measure_quality(route: Route) -> Quality:
    """Judge the latest verdicts. Leads' rulings are left out: they saw what others said."""
    verdicts = Verdict.objects.filter(question=route.question, ruling=False, withdrawn_at=None)
    rows = verdicts.order_by("-created_at").values_list(*Rating._fields)[:LATEST]
    ratings = [Rating(*row) for row in rows]
    gold = _gold_labels(route)
    shared = _shared(route, [rating for rating in ratings if rating.item not in gold])

    _, cases = np.unique([rating.item for rating in shared], return_inverse=True)
    position = {label: index for index, label in enumerate(route.labels)}
    labels = np.array([position[rating.label] for rating in shared], dtype=int)
    counts = tally_ratings(cases, labels, width=len(position))
    peers = defaultdict(list)
    for rating, share in zip(shared, peer_shares(counts, cases, labels).tolist(), strict=True):
        peers[rating.person].append(share)
    return Quality(
        verdicts=len(ratings),
        alpha=krippendorff_alpha(counts, ordinal=route.prompt.type == "score"),
        confusions=[
            (route.labels[pair.first], route.labels[pair.second], pair.cases)
            for pair in confused_pairs(counts)
        ],
        scorecards=_scorecards(ratings, gold, peers),
        gold_cases=sum(map(bool, gold.values())),
    )


def _gold_labels(route: Route) -> dict[int, str]:
    """Return the known answer by item. A retired one is blank, and counts against nobody."""
    items = Item.objects.filter(
        question=route.question,
        state__in=[Item.State.GOLD, Item.State.DROPPED],
        kind=Item.Kind.GOLD,
    )
    return {
        pk: label if state == Item.State.GOLD and label in route.labels else ""
        for pk, state, label in items.values_list("pk", "state", "gold_label")
    }


def _shared(route: Route, ratings: Sequence[Rating]) -> list[Rating]:
    """Keep the labels of cases to which at least two people gave one."""
    known = set(route.labels)
    labelled = [rating for rating in ratings if rating.label in known]
    raters = Counter(rating.item for rating in labelled)
    return [rating for rating in labelled if raters[rating.item] > 1]


def _scorecards(
    ratings: Sequence[Rating], gold: dict[int, str], peers: dict[int, list[float]]
) -> list[Scorecard]:
    by_person = defaultdict(list)
    for rating in ratings:
        by_person[rating.person].append(rating)
    return [
        Scorecard(
            person=person,
            verdicts=len(own := by_person[person.pk]),
            cannot_tell=sum(not each.label for each in own),
            pace=median_interval([each.seconds for each in own if each.seconds is not None]),
            gold=weighted_rate(
                [each.label == gold[each.item] for each in own if gold.get(each.item)]
            ),
            peers=weighted_mean(peers.get(person.pk, []), low=0, high=1),
        )
        for person in User.objects.filter(pk__in=by_person)
    ]
