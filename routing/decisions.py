"""Making a decision: the one place where a caller is told anything."""

from typing import Any

from jevsite.accounts.models import User
from routing.ledger import Ledger
from routing.models import Case, Decision, Event, Source, Tally
from routing.router import Router, Said
from routing.routes import Route

# A student gives every label a sliver. Storing all those would outweigh the rest of the case.
DIGITS = 6


def model_decision(route: Route, router: Router, said: Said, **fields: Any) -> Decision:
    """Return the unsaved decision that a student's or a teacher's answer amounts to."""
    label = route.labels[int(said.label)]
    return Decision(
        label=label,
        action=route.costs.best_action(said.probabilities, label=label),
        probabilities=route.sparse(said.probabilities, digits=DIGITS),
        shortlist=router.shortlisted(said),
        source=Source.TEACHER if said.teacher else Source.STUDENT,
        policy_version=route.policy_version,
        **fields,
    )


def human_decision(route: Route, *, label: str, person: User | None, reason: str) -> Decision:
    return Decision(
        label=label,
        action=route.costs.action_for(label) or "",
        probabilities={label: 1.0},
        shortlist=[label],
        source=Source.REVIEWER,
        reason=reason,
        policy_version=route.policy_version,
        person=person,
    )


def decide(ledger: Ledger, case: Case, decision: Decision, *, tally: str = "") -> None:
    """Give the case this decision: its first, or a correction. The caller saves the case.

    A first decision is counted under `tally`, or else under its source.
    """
    earlier = case.decisions.last() if case.source else None
    decision.case = case
    if earlier is None:
        doubt = 1 - decision.probabilities.get(decision.label, 1)
        ledger.count(case, Tally.Kind(tally or decision.source), amount=doubt)
        _announce(ledger, Event.Kind.DECIDED, decision)
    else:
        decision.number = earlier.number + 1
        if (decision.label, decision.action) != (earlier.label, earlier.action):
            _announce(ledger, Event.Kind.CORRECTED, decision)
    ledger.add(decision)
    case.status, case.label, case.source = Case.Status.DECIDED, decision.label, decision.source
    case.decision = decision


def _announce(ledger: Ledger, kind: Event.Kind, decision: Decision) -> None:
    ledger.add(Event(kind=kind, question_id=decision.case.question_id, decision=decision))
