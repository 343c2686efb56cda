"""Giving a verdict, and taking it back. Each of these is safe to send twice."""

from django.utils import timezone

from jevsite.db import writing
from jevsite.errors import Conflict, Refused
from jevsite.rows import update
from review.choosing import has_seen_hints
from review.leases import check_place, end_assignment, lock_lease
from review.models import Item, Lease, Verdict
from review.selectors import live_leases
from review.settling import add_verdict, resolve
from routing.content import check_content
from routing.models import Case, CaseText
from routing.routes import Route
from routing.submissions import check_label

MAX_NOTE = 2000


@writing()
def give_verdict(*, lease: Lease, label: str, note: str = "") -> Verdict:
    """Store a person's answer; a blank label is "cannot tell".

    A lease that has lapsed still counts, unless someone else has taken its place.
    """
    route = lock_lease(lease)
    if lease.state in (Lease.State.ANSWERED, Lease.State.UNDONE):
        earlier = Verdict.objects.filter(lease=lease, label=label, withdrawn_at=None).first()
        if earlier is None:
            raise Conflict("You have already dealt with this case. Amend it in your history.")
        return earlier
    check_answer(route, label=label, note=note)
    check_place(lease)
    seconds = (timezone.now() - lease.taken_at).total_seconds()
    return _answer(lease, label=label, note=note, seconds=seconds)


@writing()
def undo_turn(*, lease: Lease) -> None:
    """Withdraw a verdict or a skip, and give the person that case in place of the one they hold."""
    route = lock_lease(lease)
    if lease.state not in (Lease.State.ANSWERED, Lease.State.SKIPPED):
        return
    check_not_erased(lease.item.case)
    now = timezone.now()
    live_leases(lease.question_id).filter(person=lease.person_id).update(expires_at=now)
    if lease.state == Lease.State.SKIPPED:
        check_place(lease)
    _take_back(route, lease)
    if lease.item.kind != Item.Kind.GOLD:
        resolve(lease.item)


@writing()
def amend_verdict(*, lease: Lease, label: str, note: str = "") -> None:
    """Replace a verdict in one step, so that its caller is never left without an answer."""
    route = lock_lease(lease)
    if lease.state != Lease.State.ANSWERED:
        raise Conflict("This verdict has been undone or amended already.")
    check_answer(route, label=label, note=note)
    check_not_erased(lease.item.case)
    if (lease.verdict.label, lease.verdict.note) != (label, note):
        _answer(_take_back(route, lease), label=label, note=note, seconds=lease.verdict.seconds)


def check_answer(route: Route, *, label: str, note: str) -> None:
    if label:
        check_label(route, label)
    if len(note) > MAX_NOTE:
        raise Refused(f"The note is too long: the limit is {MAX_NOTE:,} characters.")
    check_content(note, name="The note")


def check_not_erased(case: Case) -> None:
    """Nobody can judge a case without its text, and a late note could quote it."""
    if not CaseText.objects.filter(case=case).exists():
        raise Conflict("The text of this case has been erased.")


def _answer(lease: Lease, *, label: str, note: str, seconds: float | None) -> Verdict:
    lease.state, lease.ended_at = Lease.State.ANSWERED, timezone.now()
    update(lease, "state", "ended_at")
    verdict = Verdict(
        item=lease.item,
        lease=lease,
        question_id=lease.question_id,
        person_id=lease.person_id,
        label=label,
        note=note,
        ruling=lease.ruling,
        blind=lease.blind and not has_seen_hints(lease),
        seconds=seconds,
    )
    end_assignment(lease)
    add_verdict(verdict)
    return verdict


def _take_back(route: Route, lease: Lease) -> Lease:
    """End a turn and withdraw its verdict. Return a lease for another try.

    It has a new id, so that a late copy of the first answer cannot be taken for the second.
    """
    if lease.state == Lease.State.ANSWERED:
        _check_own_word(lease.item, lease.verdict)
        lease.verdict.withdrawn_at = timezone.now()
        lease.verdict.save(update_fields=["withdrawn_at"])
    lease.state, lease.ended_at = Lease.State.UNDONE, None
    lease.save()
    kept = ("item", "question_id", "digest", "person_id", "ruling", "blind")
    expiry = timezone.now() + route.policy.review.lease
    return Lease.objects.create(expires_at=expiry, **{name: getattr(lease, name) for name in kept})


def _check_own_word(item: Item, verdict: Verdict) -> None:
    if item.verdicts.filter(ruling=True, withdrawn_at=None, pk__gt=verdict.pk).exists():
        raise Conflict("A lead has decided this case since. Ask a lead to correct it.")
    if item.state == Item.State.DROPPED or (item.final and item.final.item_id != item.pk):
        raise Conflict("This case has left the queue since. Ask a lead to correct it.")
