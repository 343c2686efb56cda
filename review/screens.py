"""What the workbench shows. A blind lease's screen is built without any model's answer."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import Exists, OuterRef, Q

from jevsite.accounts.models import User
from review.leases import skipped_leases
from review.models import Item, Lease
from review.selectors import live_leases, text_of
from routing.routes import Route
from routing.student.text import flatten

DIGITS = 9


@dataclass(frozen=True)
class Choice:
    key: str
    description: str
    digit: int
    suggested: bool = False


@dataclass(frozen=True)
class Leftovers:
    """Why a queue has nothing for one person."""

    held: int  # by others, just now
    skipped: int  # by this person
    for_others: int  # answered by this person, or kept for someone else


def _options(route: Route) -> dict[str, str]:
    """Return each label's description as plain text, or nothing if it only repeats the label."""
    texts = {key: flatten(text or "") for key, text in route.prompt.options.items()}
    return {key: "" if _plain(text) == _plain(key) else text for key, text in texts.items()}


def case_screen(route: Route, lease: Lease) -> dict[str, Any]:
    item, options = lease.item, _options(route)
    hinted = [] if lease.blind else dict.fromkeys([item.suggestion, *item.shortlist])
    searchable = len(options) > DIGITS and route.prompt.type != "score"
    screen: dict[str, Any] = {
        "text": text_of(item.case_id),
        "reason": "" if lease.blind else item.reason,
        "choices": _choices(route, options, [key for key in hinted if key in options], searchable),
        "options": list(options.items()) if searchable else None,
    }
    if lease.ruling:
        said = list(item.verdicts.filter(withdrawn_at=None).values_list("label", "note"))
        # Sorted, since even the order of arrival could give a name away.
        screen["votes"] = sorted(Counter(label for label, _ in said).items())
        screen["notes"] = sorted(note for _, note in said if note)
        if searchable:
            given = sorted({label for label, _ in said if label in options})
            screen["choices"] = [Choice(k, options[k], n) for n, k in enumerate(given[:DIGITS], 1)]
    return screen


def leftovers(question_id: int, person: User, *, ruling: bool) -> Leftovers:
    state = Item.State.WITH_LEAD if ruling else Item.State.OPEN
    items = Item.objects.filter(question_id=question_id, state=state)
    # By digest, as a case's twins are held and skipped with it.
    held = Exists(live_leases(question_id).filter(digest=OuterRef("digest")))
    hidden = Q(digest__in=skipped_leases(question_id, person).values("digest"))
    skipped, in_hand = items.filter(hidden).count(), items.filter(held, ~hidden).count()
    return Leftovers(held=in_hand, skipped=skipped, for_others=items.count() - skipped - in_hand)


def _plain(text: str) -> str:
    return text.casefold().replace("_", " ")


def _choices(
    route: Route, options: dict[str, str], hinted: Sequence[str], searchable: bool
) -> list[Choice]:
    """Number the shortlist. A few options keep their digits instead, as fingers learn them."""
    keys = hinted[:DIGITS] if searchable else list(options)
    first = 0 if route.prompt.type == "score" else 1
    return [
        Choice(key, options[key], digit, suggested=key in hinted[:1])
        for digit, key in enumerate(keys, first)
    ]
