"""Handing out cases. A lease ends by the clock alone, so no job has to return it."""

from collections.abc import Iterator
from datetime import timedelta

from django.db.models import Exists, F, Func, IntegerField, OuterRef, Q, QuerySet, Subquery
from django.utils import timezone

from jevsite.accounts.models import User
from jevsite.db import writing
from jevsite.errors import Conflict
from review import admission
from review.models import Item, Lease
from review.selectors import live_leases
from review.settling import drop
from routing.models import CaseText
from routing.routes import Route, route_of
from routing.selectors import locked_loop

# A skipped case comes back after this long, in case nobody else takes it.
SKIP_LASTS = timedelta(days=1)
# Admitting more than this while a reviewer waits would show; a job admits the rest.
ADMITTED_ON_DEMAND = 50


def take_next(*, question_id: int, person: User, ruling: bool = False) -> Lease | None:
    """Return the person's lease on their next case: the one they hold, if any.

    With `ruling`, it is a case on which reviewers differed or could not tell.
    """
    admission.admit_cases(limit=ADMITTED_ON_DEMAND)
    # A lease lost to a power cut holds no work yet.
    with writing(flush=False):
        route = route_of(locked_loop(question_id))
        held = live_leases(question_id).filter(person=person, ruling=ruling)
        for lease in held.select_related("item"):
            if lease.item.state in _states(ruling) and _is_reviewable(lease.item):
                return _hold(route, lease)
        while item := _choose(route, person, ruling=ruling):
            if _is_reviewable(item):
                return _hold(route, _lease_on(item, person, ruling=ruling))
        return None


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
    lease.refresh_from_db(from_queryset=Lease.objects.select_related("item__case"))
    return route


def check_place(lease: Lease) -> None:
    """Refuse unless the lease's item can still take this person's verdict."""
    item = lease.item
    if item.state not in _states(lease.ruling):
        raise Conflict("This case no longer needs your verdict.")
    if lease.expires_at <= timezone.now() or lease.state != Lease.State.HELD:
        items = Item.objects.filter(pk=item.pk)
        if item.kind != Item.Kind.GOLD and not _free(items, lease.person_id, lease.ruling).exists():
            raise Conflict("Someone else has taken this case meanwhile.")


def end_assignment(lease: Lease) -> None:
    """A case that a lead handed to this person is everybody's again once they have had a turn."""
    if lease.item.assignee_id == lease.person_id:
        lease.item.assignee = None
        lease.item.save(update_fields=["assignee"])


def _states(ruling: bool) -> list[str]:
    return [Item.State.WITH_LEAD] if ruling else [Item.State.OPEN, Item.State.GOLD]


def _choose(route: Route, person: User, *, ruling: bool) -> Item | None:
    spec, question_id = route.policy.review, route.question.pk
    draw = 1.0 if ruling else admission.draws.random()
    sample_first = draw < spec.gold_share + spec.sample_share
    items = Item.objects.filter(question_id=question_id, state=_states(ruling)[0])
    on_offer = _free(items, person.pk, ruling).exclude(_had_turn(person))
    lanes = _lanes(on_offer, person, sample_first=sample_first and draw >= spec.gold_share)
    item = next((item for lane in lanes for item in lane[:1]), None)
    # Gold comes only among real work, or it would be all that an empty queue served.
    if item and draw < spec.gold_share:
        return _unseen_gold(route, person) or item
    return item


def _lanes(items: QuerySet[Item], person: User, *, sample_first: bool) -> Iterator[QuerySet[Item]]:
    sample = items.filter(sampled=True).order_by("case_id")
    if Item.objects.filter(assignee=person).exists():
        yield items.filter(assignee=person).order_by("turn_at")
    if sample_first:
        yield sample
    yield items.filter(kind=Item.Kind.WAITING).order_by("turn_at")
    yield sample
    yield items.filter(kind=Item.Kind.FOLLOW_UP).order_by("turn_at")


def _free(items: QuerySet[Item], person_id: int, ruling: bool) -> QuerySet[Item]:
    """Keep the items that have a place left, and no twin that people have begun on."""
    taken = Lease.objects.filter(
        Q(state=Lease.State.ANSWERED) | Q(state=Lease.State.HELD, expires_at__gt=timezone.now()),
        ruling=ruling,
    )
    # `Count` would group the rows, and so give nothing at all for an item with no lease.
    count = Func("pk", function="COUNT", output_field=IntegerField())
    places = taken.filter(item=OuterRef("pk")).values(n=count)
    twins = taken.filter(
        digest=OuterRef("digest"),
        question=OuterRef("question"),
        item__state__in=[Item.State.WITH_LEAD] if ruling else Item.UNFINISHED,
    ).exclude(item=OuterRef("pk"))
    return items.alias(taken=Subquery(places)).filter(
        Q(assignee=None) | Q(assignee=person_id),
        ~Exists(twins),
        taken__lt=1 if ruling else F("needed"),
    )


def _had_turn(person: User) -> Exists:
    """A lead may rule on a case that they could not tell, but not on their own verdict."""
    answered = Q(item=OuterRef("pk"), state=Lease.State.ANSWERED) & (
        Q(item__state=Item.State.OPEN) | Q(verdict__label__gt="")
    )
    skipped = Q(
        question=OuterRef("question"), state=Lease.State.SKIPPED, expires_at__gt=timezone.now()
    )
    # `+ 0` keeps the planner on the digest's index: a person may have a million leases.
    leases = Lease.objects.alias(who=F("person") + 0).filter(who=person.pk)
    return Exists(leases.filter(answered | skipped, digest=OuterRef("digest")))


def _unseen_gold(route: Route, person: User) -> Item | None:
    gold = Item.objects.filter(
        question=route.question, state=Item.State.GOLD, gold_label__in=route.labels
    )
    seen = Lease.objects.filter(digest=OuterRef("digest"), person=person)
    return gold.exclude(Exists(seen)).order_by("pk").first()


def _is_reviewable(item: Item) -> bool:
    """Say whether there is still something to review, and if not, take the item off the queue."""
    if not CaseText.objects.filter(pk=item.case_id).exists():
        item.spot_until = None
    elif item.referral_id or not item.is_referred:
        return True
    drop(item, reason="The text of the case was erased before a person saw it.")
    return False


def _lease_on(item: Item, person: User, *, ruling: bool) -> Lease:
    """Return the person's lapsed lease on the item, or else a new one."""
    leases = item.leases.exclude(state=Lease.State.UNDONE)
    if lapsed := leases.filter(person=person, ruling=ruling).first():
        lapsed.taken_at = timezone.now()
        return lapsed
    # Its verdict will serve a sampled twin too, but only if it is given blind.
    twins = Item.objects.filter(digest=item.digest, question_id=item.question_id)
    blind = item.blind or twins.filter(state__in=Item.UNFINISHED, sampled=True).exists()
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
