"""What a verdict does to a case, and what taking it back undoes. `review` works through here."""

from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from jevsite.accounts.models import User
from jevsite.db import writing
from jevsite.rows import update
from routing.decisions import decide, human_decision
from routing.ledger import Ledger
from routing.loop import note_labels, note_reference
from routing.models import Ask, Case, Decision, Loop, Referral, Source, StandingVerdict, Tally
from routing.routes import Route, route_of
from routing.selectors import locked_loop
from routing.submissions import check_label

SETTLED = (
    "status",
    "label",
    "source",
    "verdict",
    "awaits_reference",
    "reference",
    "reference_trains",
)


@writing()
def settle_case(
    *,
    case: Case,
    label: str,
    person: User | None,
    reason: str = "A person decided.",
    decides: bool | None = None,
    may_stand: bool = True,
) -> None:
    """Record a verdict, in place of any earlier one, and end the case's referral.

    Unless `decides` says otherwise, it decides every case but one referred only for the sample.
    """
    loop, route = _lock(case)
    check_label(route, label)
    ledger, referrals = Ledger(), Referral.objects.filter(case=case)
    if decides is None:
        decides = not referrals.filter(kind=Referral.Kind.REFERENCE).exists()
    if decides:
        decide(ledger, case, human_decision(route, label=label, person=person, reason=reason))
    if case.verdict and case.verdict != label:
        _correct_repeats(ledger, route, case, label)
    if decides and may_stand and case.spot_rate is None:
        _let_stand(route, case)
    referrals.delete()
    case.verdict = label
    _stop_awaiting_people(case)
    if not route.teachers:
        case.reference, case.reference_trains = label, True
    update(case, *SETTLED)
    ledger.write()
    if route.teachers:
        note_labels(loop)
    else:
        note_reference(loop, case)


@writing()
def record_spot_check(*, case: Case, label: str, chance: float) -> None:
    """Record a blind verdict on a case that had this chance of being checked.

    It measures accuracy, and changes neither the decision nor the reference.
    """
    loop, route = _lock(case)
    check_label(route, label)
    note_labels(loop, count=int(not case.verdict))
    case.verdict, case.spot_rate = label, chance
    case.save(update_fields=["verdict", "spot_rate"])


@writing()
def withdraw_verdict(*, case: Case, referral: Referral | None) -> None:
    """Take a verdict back from the label, any standing verdict and every caller who was given it.

    The unsaved `referral` is the one that the verdict ended; a spot check had none.
    """
    loop, route = _lock(case)
    ledger = Ledger()
    if referral:
        ledger.add(referral)
        if referral.kind != Referral.Kind.REFERENCE and case.source == Source.REVIEWER:
            _retract(ledger, route, case, restore=referral.kind == Referral.Kind.FOLLOW_UP)
        _refer_repeats(ledger, route, case, referral)
        if not route.teachers:
            case.reference, case.awaits_reference = "", True
    StandingVerdict.objects.filter(case=case).delete()
    case.verdict, case.spot_rate = "", None
    case.save()
    ledger.write()
    # Counted as news, so that a student which learned the label is fitted again the sooner.
    note_labels(loop)


@writing()
def abandon_case(*, case: Case, reason: str, person: User | None = None) -> None:
    """End a referral that will get no verdict. A waiting caller is told so, and given no label."""
    loop, route = _lock(case)
    ledger = Ledger()
    if case.status == Case.Status.WITH_REVIEWER:
        decide(ledger, case, _no_label(route, reason, person=person))
    Referral.objects.filter(case=case).delete()
    _stop_awaiting_people(case)
    case.save()
    ledger.write()
    # The sample may reach further now.
    note_labels(loop, count=0)


def count_review(*, case: Case, only_checked: bool) -> None:
    """Note, once for a case, that people have worked on it, whatever comes of their verdicts."""
    ledger = Ledger()
    ledger.count(case, Tally.Kind.CHECKED if only_checked else Tally.Kind.REVIEWED)
    ledger.write()


def _lock(case: Case) -> tuple[Loop, Route]:
    loop = locked_loop(case.question_id)
    case.refresh_from_db()
    return loop, route_of(loop)


def _stop_awaiting_people(case: Case) -> None:
    case.awaits_reference = case.awaits_reference and Ask.objects.filter(case=case).exists()


def _no_label(route: Route, reason: str, *, person: User | None = None) -> Decision:
    return Decision(
        source=Source.REVIEWER, reason=reason, policy_version=route.policy_version, person=person
    )


def _retract(ledger: Ledger, route: Route, case: Case, *, restore: bool) -> None:
    """Give the caller back the answer that came before people's, or else have them wait again."""
    earlier = case.decisions.exclude(source=Source.REVIEWER).last() if restore else None
    if earlier:
        earlier.pk, earlier.created_at = None, timezone.now()
        earlier.reason = "The verdict was withdrawn, so the earlier answer holds again."
        decide(ledger, case, earlier)
    else:
        reason = "The verdict was withdrawn. A person will decide again."
        decide(ledger, case, _no_label(route, reason))
        case.status = Case.Status.WITH_REVIEWER


def _let_stand(route: Route, case: Case) -> None:
    if days := route.policy.review.standing_verdict_days:
        StandingVerdict.objects.update_or_create(
            question_id=case.question_id,
            digest=case.digest,
            defaults={"case": case, "expires_at": timezone.now() + timedelta(days=days)},
        )


def _repeats(case: Case) -> QuerySet[Case]:
    """Return the later, identical cases that were given this one's verdict without a review."""
    live = Case.objects.exclude(origin=Case.Origin.HISTORY)
    return live.filter(
        question_id=case.question_id,
        digest=case.digest,
        pk__gt=case.pk,
        source=Source.REVIEWER,
        label=case.verdict,
        label__gt="",
    ).exclude(decisions__person__isnull=False)


def _correct_repeats(ledger: Ledger, route: Route, case: Case, label: str) -> None:
    reason = "A person's verdict on an identical input was corrected."
    for repeat in _repeats(case):
        decide(ledger, repeat, human_decision(route, label=label, person=None, reason=reason))
        repeat.save(update_fields=["label"])


def _refer_repeats(ledger: Ledger, route: Route, case: Case, referral: Referral) -> None:
    reason = "A person's verdict on an identical input was withdrawn."
    for repeat in _repeats(case):
        _retract(ledger, route, repeat, restore=False)
        repeat.save(update_fields=["status", "label"])
        Referral.objects.filter(case=repeat).delete()
        kind = Referral.Kind.WAITING
        ledger.add(Referral(case=repeat, kind=kind, reason=reason, risk=referral.risk))
