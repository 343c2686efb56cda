"""From an item's verdicts to its case: who has the last word, and whom it reaches.

Call these with the question's loop locked.
"""

from collections.abc import Sequence

from django.db.models import Min, Q, QuerySet
from django.utils import timezone

from jevsite.background import nudge
from jevsite.db import writing
from jevsite.rows import insert, select, update
from review.models import Item, Lease, Verdict
from review.selectors import has_twin, open_spot_checks, text_of
from routing.models import Referral
from routing.routes import route_of
from routing.selectors import locked_loop
from routing.verdicts import (
    abandon_case,
    count_review,
    record_spot_check,
    settle_case,
    withdraw_verdict,
)

# A reviewer waits for this many identical cases to be settled; a job sees to the rest.
TWINS_AT_ONCE = 10


def add_verdict(verdict: Verdict) -> None:
    """Store a verdict and act on it. A gold case tests its reviewer, and leaves its case alone."""
    item = verdict.item
    begun = select(Verdict, "item_id = %s LIMIT 1", item.pk)
    insert([verdict])
    if item.kind == Item.Kind.GOLD:
        return
    if not begun:
        count_review(case=item.case, only_checked=item.kind == Item.Kind.SPOT_CHECK)
    resolve(item)


def resolve(item: Item) -> None:
    """Bring the item, its case and its twins into line with its verdicts, after any change."""
    verdicts = _verdicts_in_force(item)
    earlier_id, item.final = item.final_id, _final_verdict(item, verdicts)
    if item.final_id == earlier_id:
        item.state = _state(item, verdicts)
        update(item, "state")
        return
    twins = 0
    if earlier_id:
        followers = Item.objects.filter(final=earlier_id, final__item=item).exclude(pk=item.pk)
        twins += followers.update(final=item.final, undelivered=True)
    deliver(item)
    if item.final and has_twin(item):
        waiting = _settled_twins(item, verdicts)
        twins += waiting.update(final=item.final, state=Item.State.DONE, undelivered=True)
    if twins and deliver_to_twins(question_id=item.question_id, limit=TWINS_AT_ONCE):
        nudge("review.tasks.deliver_verdicts")


@writing()
def deliver_to_twins(*, question_id: int, limit: int) -> bool:
    """Pass verdicts on to identical cases, and say whether more may be left."""
    locked_loop(question_id)
    twins = Item.objects.filter(question_id=question_id, undelivered=True).order_by("pk")
    batch = list(twins.select_related("case", "final__person")[:limit])
    for item in batch:
        deliver(item)
    return len(batch) == limit


def deliver(item: Item) -> None:
    """Make the item's case show its final verdict, or that it has none any more."""
    final, item.undelivered = item.final, False
    if final is None:
        _reopen(item)
        return
    item.state, item.referral, item.assignee = Item.State.DONE, None, None
    item.save()
    if not final.label:
        _give_up(item, final)
        return
    if final.label not in route_of(locked_loop(item.question_id)).labels:
        _start_over(item)
        return
    if item.kind != Item.Kind.SPOT_CHECK:
        settle_case(
            case=item.case,
            label=final.label,
            person=final.person,
            reason=_reason(item, final),
            decides=item.kind != Item.Kind.REFERENCE,
            may_stand=item.spot_rate is None and final.item_id == item.pk,
        )
    if item.spot_rate:
        _count_spot_check(item, final)


def resume(item: Item) -> None:
    """Put an item back in the queue where it left off: with a lead, if people had a dispute."""
    item.state = _state(item, _verdicts_in_force(item))
    item.save()


def drop(item: Item, *, reason: str) -> None:
    """End an item's referral without a verdict. If it is an open spot check too, it stays one."""
    if item.referral_id:
        abandon_case(case=item.case, reason=reason)
    item.referral = item.expires_at = None
    if item.spot_until:
        item.kind = Item.Kind.SPOT_CHECK
    else:
        item.state = Item.State.DROPPED
    item.save()


def _verdicts_in_force(item: Item) -> list[Verdict]:
    return select(Verdict, "item_id = %s AND withdrawn_at IS NULL ORDER BY id", item.pk)


def _final_verdict(item: Item, verdicts: Sequence[Verdict]) -> Verdict | None:
    """A lead's latest ruling wins. Without one, everybody must have given the same label."""
    if rulings := [verdict for verdict in verdicts if verdict.ruling]:
        return rulings[-1]
    labels = {verdict.label for verdict in verdicts}
    agreed = len(verdicts) >= item.needed and len(labels) == 1 and "" not in labels
    return verdicts[-1] if agreed else None


def _state(item: Item, verdicts: Sequence[Verdict]) -> str:
    if item.final_id:
        return Item.State.DONE
    return Item.State.WITH_LEAD if len(verdicts) >= item.needed else Item.State.OPEN


def _settled_twins(item: Item, verdicts: Sequence[Verdict]) -> QuerySet[Item]:
    """Return the unfinished items that show the same and ask no more than these verdicts give."""
    if not (text := text_of(item.case_id)):
        return Item.objects.none()
    twins = Item.objects.filter(
        digest=item.digest,
        question_id=item.question_id,
        state__in=Item.UNFINISHED,
        case__text__context_json=text.context_json,
    )
    if not any(verdict.ruling for verdict in verdicts):
        twins = twins.filter(needed__lte=len(verdicts))
    return twins if all(verdict.blind for verdict in verdicts) else twins.filter(sampled=False)


def _reason(item: Item, final: Verdict) -> str:
    if final.item_id != item.pk:
        return "A person decided an identical case."
    if final.ruling:
        return "A lead decided."
    return "A person decided." if item.needed == 1 else f"{item.needed} people agreed."


def _withdraw(item: Item) -> Referral | None:
    """Take back whatever people decided, and return the referral that is then open again."""
    referral = None
    if item.is_referred:
        Referral.objects.filter(case_id=item.case_id).delete()
        referral = Referral(
            case=item.case,
            kind=item.kind,
            reason=item.reason,
            risk=item.risk,
            label=item.suggestion,
            shortlist=item.shortlist,
            admitted=True,
        )
    withdraw_verdict(case=item.case, referral=referral)
    return referral


def _reopen(item: Item) -> None:
    item.referral = _withdraw(item)
    item.state = _state(item, _verdicts_in_force(item))
    if item.spot_rate and not item.spot_until:
        spec = route_of(locked_loop(item.question_id)).policy.review
        item.spot_until = item.case.created_at + spec.spot_check_life
    if not (item.is_referred or item.spot_until):
        item.state = Item.State.DROPPED
    item.save()


def _start_over(item: Item) -> None:
    """Ask again, since the option that people chose was retired before it reached the case."""
    item.verdicts.filter(withdrawn_at=None).update(withdrawn_at=timezone.now())
    item.leases.update(state=Lease.State.UNDONE, ended_at=None)
    item.final = None
    _reopen(item)


def _give_up(item: Item, ruling: Verdict) -> None:
    if item.case.verdict:
        _withdraw(item)
    abandon_case(case=item.case, reason="A lead could not tell.", person=ruling.person)
    Item.objects.filter(pk=item.pk).update(spot_until=None)


def _count_spot_check(item: Item, final: Verdict) -> None:
    """Count the answered spot checks whose turn has come.

    One that was also referred is answered early, for its risk. Counted at once, it would escape
    the expiry that awaits the others, and the checks would lean toward hard cases.

    A lead's correction counts though it is not blind, or wrong decisions would drop out.
    """
    checks = open_spot_checks(item.question_id)
    if item.spot_until and final.lease_id and not final.blind:
        checks.filter(pk=item.pk).update(spot_rate=None, spot_until=None)
        return
    fit = Q(final__blind=True) | Q(final__lease=None)
    due = checks.filter(fit, state=Item.State.DONE, undelivered=False)
    if turn := checks.filter(state__in=Item.UNFINISHED).aggregate(first=Min("case"))["first"]:
        in_turn = item.kind == Item.Kind.SPOT_CHECK and final.item_id == item.pk
        due = due.filter(case__lte=max(turn, item.case_id) if in_turn else turn)
    counted = list(due.exclude(final__label="").select_related("case", "final"))
    # With no `spot_until` it was counted before, and this is an amendment.
    for check in counted if item.spot_until else [item, *counted]:
        assert check.final
        assert check.spot_rate
        record_spot_check(case=check.case, label=check.final.label, chance=check.spot_rate)
    checks.filter(pk__in=[check.pk for check in counted]).update(spot_until=None)
