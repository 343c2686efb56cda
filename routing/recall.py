"""Deciding again what a student or a policy decided."""

from collections.abc import Sequence
from datetime import datetime

from django.db.models import Exists, OuterRef, Q, QuerySet

from jevsite.db import writing
from routing.cascade import Cascade
from routing.ledger import Ledger
from routing.models import Answer, Ask, Case, Decision, Referral, Source
from routing.routes import Route, route_of
from routing.selectors import locked_loop


def recallable_cases(
    question_id: int,
    *,
    student_version: int | None,
    policy_version: int | None,
    since: datetime,
    until: datetime,
) -> QuerySet[Case]:
    """Return the cases whose decision in force was made then, by that student or policy.

    What people decided is never recalled, nor is an imported label or an erased case.
    """
    versions = {"student_version": student_version, "policy_version": policy_version}
    later = Decision.objects.filter(case=OuterRef("case"), number__gt=OuterRef("number"))
    decisions = Decision.objects.filter(
        ~Exists(later),
        case=OuterRef("pk"),
        created_at__gte=since,
        created_at__lt=until,
        **{name: version for name, version in versions.items() if version is not None},
    )
    return Case.objects.filter(
        Exists(decisions), question_id=question_id, status=Case.Status.DECIDED, text__isnull=False
    ).exclude(Q(source=Source.REVIEWER) | Q(origin=Case.Origin.HISTORY))


@writing()
def decide_again(*, question_id: int, case_ids: Sequence[int]) -> None:
    """Take cases through today's cascade, from the teachers on. A verdict already given wins.

    Teachers' stored answers are used again, unless the case came before the last break. A
    decision that comes out differently is announced as a correction.
    """
    loop, ledger = locked_loop(question_id), Ledger()
    route = route_of(loop)
    router, asks = route.router(loop), Ask.objects.filter(case__in=case_ids)
    being_asked = set(asks.values_list("case_id", flat=True))
    Referral.objects.filter(case__in=case_ids).delete()
    cases = Case.objects.filter(pk__in=case_ids)
    _forget_teachers(route, cases.filter(pk__lt=loop.labels_from).exclude(verdict__in=route.labels))
    for case in cases.prefetch_related("answers"):
        if case.verdict in route.labels:
            _return_to_people(ledger, route, case)
        else:
            case.status = Case.Status.WITH_TEACHER
            if case.pk not in being_asked:
                answers = {answer.teacher_id: answer for answer in case.answers.all()}
                Cascade(ledger, route, router, case, answers).move_on()
        case.save()
    ledger.write()
    # Callers who have had no answer yet come first.
    asks.filter(priority=Ask.Priority.LIVE).update(priority=Ask.Priority.BULK)


def _forget_teachers(route: Route, cases: QuerySet[Case]) -> None:
    """Make room for new answers. The caller's own model cannot be asked again."""
    remote = [teacher for teacher in route.teachers if teacher != route.caller]
    Answer.objects.filter(case__in=cases, teacher__in=remote).delete()


def _return_to_people(ledger: Ledger, route: Route, case: Case) -> None:
    """Have the queue deliver the verdict that it holds, so that an undo reaches the caller too.

    The case does not become `referred`: that would change its verdict's weight in estimates.
    """
    reason = "The decision was recalled, and a person had already given a verdict."
    risk = float(route.costs.risk(route.vector({})))
    ledger.add(Referral(case=case, kind=Referral.Kind.WAITING, reason=reason, risk=risk))
    case.status = Case.Status.WITH_REVIEWER
