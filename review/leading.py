"""What a lead may do to one case: correct it, hand it to someone, or make it gold."""

from django.utils import timezone

from jevsite.accounts.models import User
from jevsite.db import writing
from jevsite.errors import Conflict, Refused
from review.admission import admit_cases
from review.models import Item, Lease, Verdict
from review.selectors import item_of, people_for
from review.settling import add_verdict
from review.verdicts import check_answer, check_not_erased
from routing.changes import log_change
from routing.models import Case, Change
from routing.routes import route_of
from routing.selectors import locked_loop
from routing.submissions import check_label


def correct_case(*, case: Case, label: str, by: User, note: str = "") -> None:
    """Decide any case, whoever decided it before or holds it now. A repeat changes nothing."""
    admit_cases()
    with writing():
        route = route_of(locked_loop(case.question_id))
        check_label(route, label)
        check_answer(route, label=label, note=note)
        if note:
            check_not_erased(case)
        item = item_of(case) or Item(question_id=case.question_id, case=case, digest=case.digest)
        last = item.final
        if last and not last.lease_id and (last.label, last.note) == (label, note):
            return
        if item.kind not in (Item.Kind.WAITING, Item.Kind.FOLLOW_UP):
            item.kind = Item.Kind.CORRECTION
        item.save()
        said = {"person": by, "label": label, "note": note}
        add_verdict(Verdict(item=item, question_id=item.question_id, ruling=True, **said))


@writing()
def reassign_case(*, case: Case, person: User | None, by: User) -> None:
    """Take a case from whoever holds it, and keep it for `person`, or else for anyone."""
    locked_loop(case.question_id)
    item = item_of(case)
    if not (item and item.is_unfinished):
        raise Conflict("This case is not in the queue.")
    if person:
        _check_may_take(item, person)
    held = item.leases.filter(state__in=[Lease.State.HELD, Lease.State.SKIPPED])
    held.update(expires_at=timezone.now())
    item.assignee = person
    item.save(update_fields=["assignee"])
    summary = f"Reassigned the case {case} to {person or 'anyone'}."
    log_change(Change.Kind.DATA, summary, by=by, question_id=case.question_id)


@writing()
def set_gold(*, case: Case, label: str, by: User) -> None:
    """Make a case gold, with this as its known answer. A blank label retires it."""
    route = route_of(locked_loop(case.question_id))
    if label:
        check_label(route, label)
        Item.objects.update_or_create(
            case=case,
            kind=Item.Kind.GOLD,
            question_id=case.question_id,
            digest=case.digest,
            defaults={"gold_label": label, "state": Item.State.GOLD, "blind": True},
        )
    elif not case.items.filter(state=Item.State.GOLD).update(state=Item.State.DROPPED):
        return
    summary = f"Made the case {case} gold." if label else f"Retired the gold case {case}."
    log_change(Change.Kind.DATA, summary, by=by, question_id=case.question_id)


def _check_may_take(item: Item, person: User) -> None:
    if not people_for(item).contains(person):
        raise Refused(f"{person} may not work on this case.")
    given = item.verdicts.filter(person=person, withdrawn_at=None)
    if (given.exclude(label="") if item.state == Item.State.WITH_LEAD else given).exists():
        raise Refused(f"{person} has answered this case already.")
