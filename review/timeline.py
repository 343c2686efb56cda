"""Everything that has happened to one case, in order."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from review.models import Item, Verdict
from routing.models import Case, Source


@dataclass(frozen=True)
class Entry:
    at: datetime
    tier: str
    title: str
    label: str = ""
    detail: str = ""
    probabilities: dict[str, float] | None = None


def timeline(case: Case, *, named: bool) -> list[Entry]:
    """Leave people unnamed while a lead may still have to judge between them."""
    arrival = Entry(case.created_at, "neutral", "Arrived", detail=case.get_origin_display())
    entries = [*_answers(case), *_verdicts(case, named), *_decisions(case, named)]
    return [arrival, *sorted(entries, key=lambda entry: entry.at)]


def _answers(case: Case) -> Iterator[Entry]:
    for answer in case.answers.select_related("teacher"):
        tier = Source.TEACHER if answer.teacher else Source.STUDENT
        title = f"The {tier} {answer.teacher or case.student_version or ''} "
        title += "answered" if answer.label else "gave no answer"
        detail = answer.failure or answer.model
        at = answer.created_at if answer.teacher else case.created_at
        yield Entry(at, tier, title, answer.label, detail, answer.probabilities)


def _verdicts(case: Case, named: bool) -> Iterator[Entry]:
    verdicts = Verdict.objects.filter(item__case=case).exclude(item__kind=Item.Kind.GOLD)
    for verdict in verdicts.select_related("person"):
        who = str(verdict.person) if named else "A lead" if verdict.ruling else "A reviewer"
        did = "could not tell" if not verdict.label else "ruled" if verdict.ruling else "answered"
        title = f"{who} {did}" + (", blind" if verdict.blind else "")
        yield Entry(verdict.created_at, Source.REVIEWER, title, verdict.label, verdict.note)
        if verdict.withdrawn_at:
            yield Entry(verdict.withdrawn_at, Source.REVIEWER, f"{who} withdrew", verdict.label)


def _decisions(case: Case, named: bool) -> Iterator[Entry]:
    for decision in case.decisions.select_related("person"):
        facts = [
            decision.action and decision.action != decision.label and f"action {decision.action}",
            f"policy {decision.policy_version}",
            decision.student_version and f"student {decision.student_version}",
            decision.teacher_model,
            named and decision.person and str(decision.person),
        ]
        detail = f"{decision.reason} ({', '.join(str(fact) for fact in facts if fact)})"
        yield Entry(
            decision.created_at, "info", f"Decision {decision.number}", decision.label, detail
        )
