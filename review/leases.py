"""Handing out cases. A lease ends by the clock alone, so no job has to return it."""

from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from jevsite.accounts.models import User
from jevsite.db import writing
from jevsite.errors import Conflict
from jevsite.rows import select
from review.admission import ADMITTED_ON_DEMAND, admit_cases
from review.choosing import choose_item, has_place
from review.models import Item, Lease
from review.selectors import has_twin, text_of
from review.settling import drop
from routing.models import Case
from routing.routes import Route, route_of
from routing.selectors import locked_loop

# A skipped case comes back after this long, in case nobody else takes it.
SKIP_LASTS = timedelta(days=1)


def take_next(*, question_id: int, person: User, ruling: bool = False) -> Lease | None:
    """Return the person's lease on their next case: the one they hold, if any.

    With `ruling`, it is a case on which reviewers differed or could not tell.
    """
    if lease := _claim(question_id, person, ruling):
        return lease
    admit_cases(limit=ADMITTED_ON_DEMAND)
    return _claim(question_id, person, ruling)


@writing(flush=False)
def renew_lease(*, lease: Lease) -> None:
    """Extend a hold, even one that has lapsed, unless someone else has had the case meanwhile."""
    route = lock_lease(lease)
    if lease.state == Lease.State.HELD:
        check_place(lease)
        _hold(route, lease)


@writing()
def skip_case(*, lease: Lease) -> None:
    """Hide the case, and identical ones, from this person alone."""
    lock_lease(lease)
    if lease.state == Lease.State.HELD:
        lease.state, lease.ended_at = Lease.State.SKIPPED, timezone.now()
        lease.expires_at = lease.ended_at + SKIP_LASTS
        lease.save()
        end_assignment(lease)


@writing()
def restore_skipped(*, question_id: int, person: User) -> None:
    locked_loop(question_id)
    skipped_leases(question_id, person).update(expires_at=timezone.now())


def skipped_leases(question_id: int, person: User) -> QuerySet[Lease]:
    return Lease.objects.filter(
        question_id=question_id,
        person=person,
        state=Lease.State.SKIPPED,
        expires_at__gt=timezone.now(),
    )


def lock_lease(lease: Lease) -> Route:
    """Lock the lease's question, and read the lease and its item as they are now."""
    route = route_of(locked_loop(lease.question_id))
    lease.refresh_from_db()
    [lease.item] = select(Item, "id = %s", lease.item_id)
    [lease.item.case] = select(Case, "id = %s", lease.item.case_id)
    return route


def check_place(lease: Lease) -> None:
    """Refuse unless the lease's item can still take this person's verdict."""
    item = lease.item
    if item.state not in _states(lease.ruling):
        raise Conflict("This case no longer needs your verdict.")
    lapsed = lease.expires_at <= timezone.now() or lease.state != Lease.State.HELD
    if lapsed and item.kind != Item.Kind.GOLD and not has_place(lease):
        raise Conflict("Someone else has taken this case meanwhile.")


def end_assignment(lease: Lease) -> None:
    """A case that a lead handed to this person is everybody's again once they have had a turn."""
    if lease.item.assignee_id == lease.person_id:
        lease.item.assignee = None
        lease.item.save(update_fields=["assignee"])


def _states(ruling: bool) -> list[str]:
    return [Item.State.WITH_LEAD] if ruling else [Item.State.OPEN, Item.State.GOLD]


# A lease lost to a power cut holds no work yet.
@writing(flush=False)
def _claim(question_id: int, person: User, ruling: bool) -> Lease | None:
    route = route_of(locked_loop(question_id))
    held = "question_id = %s AND state = 'held' AND expires_at > %s"
    for lease in select(Lease, held, question_id, timezone.now()):
        own = (lease.person_id, lease.ruling) == (person.pk, ruling)
        if own and lease.item.state in _states(ruling) and _is_reviewable(lease.item):
            return _hold(route, lease)
    while item := choose_item(route, person, ruling=ruling):
        if _is_reviewable(item):
            return _hold(route, _lease_on(item, person, ruling=ruling))
    return None


def _is_reviewable(item: Item) -> bool:
    """Say whether there is still something to review, and if not, take the item off the queue."""
    if not text_of(item.case_id):
        item.spot_until = None
    elif item.referral_id or not item.is_referred:
        return True
    drop(item, reason="The text of the case was erased before a person saw it.")
    return False


def _lease_on(item: Item, person: User, *, ruling: bool) -> Lease:
    """Return the person's lapsed lease on the item, or else a new one."""
    for lease in select(Lease, "item_id = %s AND state <> 'undone'", item.pk):
        if (lease.person_id, lease.ruling) == (person.pk, ruling):
            lease.item, lease.taken_at = item, timezone.now()
            return lease
    # Its verdict will serve a sampled twin too, but only if it is given blind.
    blind = item.blind or has_twin(item, sampled=True)
    return Lease(
        item=item,
        question_id=item.question_id,
        digest=item.digest,
        person=person,
        ruling=ruling,
        blind=blind,
    )


def _hold(route: Route, lease: Lease) -> Lease:
    lease.state, lease.ended_at = Lease.State.HELD, None
    lease.expires_at = timezone.now() + route.policy.review.lease
    lease.save()
    return lease
