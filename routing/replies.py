"""A case and its decision as services see them, in the API and in events."""

from typing import Any

from routing.models import Case, Decision
from routing.routes import Route


def case_reply(route: Route, case: Case) -> dict[str, Any]:
    return {
        "id": str(case.public_id),
        "question": route.question.slug,
        "external_id": case.external_id or None,
        "segment": case.segment or None,
        "status": case.status,
        "decision": case.decision and decision_reply(route, case.decision),
        "outcome": case.outcome or None,
        "created_at": case.created_at.isoformat(),
    }


def decision_reply(route: Route, decision: Decision) -> dict[str, Any]:
    reply = {
        "label": decision.label or None,
        "action": decision.action or None,
        "probabilities": dict.fromkeys(route.labels, 0.0) | decision.probabilities,
        "source": decision.source,
        "reason": decision.reason,
        "shortlist": decision.shortlist,
        "policy_version": decision.policy_version,
        "student_version": decision.student_version,
        "teacher_model": decision.teacher_model or None,
        "reviewer": decision.person and decision.person.username,
        "number": decision.number,
        "decided_at": decision.created_at.isoformat(),
    }
    if route.prompt.type == "score":
        reply["score"] = round(
            sum(int(level) * p for level, p in decision.probabilities.items()), 6
        )
    return reply
