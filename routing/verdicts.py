"""What a verdict does to a case. `review` settles its cases through here."""

from jevsite.accounts.models import User
from jevsite.db import writing
from routing.decisions import decide, human_decision
from routing.ledger import Ledger
from routing.loop import note_labels, note_reference
from routing.models import Case, Referral
from routing.routes import route_of
from routing.selectors import locked_loop
from routing.submissions import check_label


@writing()
def settle_case(*, case: Case, label: str, person: User) -> None:
    """Record the verdict on a referred case, and decide the case unless it was only sampled."""
    loop, ledger = locked_loop(case.question_id), Ledger()
    route = route_of(loop)
    check_label(route, label)
    case.refresh_from_db()
    case.verdict = label
    referrals = Referral.objects.filter(case=case)
    if not referrals.filter(kind=Referral.Kind.REFERENCE).exists():
        reason = "A person decided."
        decide(ledger, case, human_decision(route, label=label, person=person, reason=reason))
    referrals.delete()
    if not route.teachers:
        case.reference, case.reference_trains, case.awaits_reference = label, True, False
    case.save()
    ledger.write()
    if route.teachers:
        note_labels(loop)
    else:
        note_reference(loop, case)
