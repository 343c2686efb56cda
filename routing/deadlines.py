"""Cases that cannot wait any longer, and the answer that the admin chose for them."""

from collections.abc import Sequence
from datetime import datetime

from django.db.models import Exists, OuterRef, QuerySet

from jevsite.db import writing
from routing.cascade import forced_review, hear_teachers
from routing.decisions import decide, model_decision
from routing.ledger import Ledger
from routing.models import Answer, Ask, Case, Decision, Referral, Source
from routing.router import Router
from routing.routes import Route, route_of
from routing.selectors import locked_loop


def late_with_teachers(question_id: int, *, arrived_before: datetime) -> QuerySet[Case]:
    """Return the cases whose callers have had no answer at all because a teacher has given none."""
    return Case.objects.filter(
        pk__in=Ask.objects.values("case_id"),
        question_id=question_id,
        status=Case.Status.WITH_TEACHER,
        source="",
        created_at__lt=arrived_before,
    )


def with_fallback(route: Route, cases: QuerySet[Case]) -> QuerySet[Case]:
    """Leave out, cheaply, most of the cases to which `fall_back` would have nothing to give."""
    if route.policy.review.fallback_action:
        return cases
    answered = Exists(Answer.objects.filter(case=OuterRef("pk"), label__gt=""))
    ruled = route.policy.always_review.segments
    return cases.filter(answered, needs_person=False).exclude(segment__in=ruled)


@writing()
def fall_back(*, question_id: int, case_ids: Sequence[int], why: str) -> list[int]:
    """Answer those of these cases that still wait, as the policy says, and return their ids.

    One that was with people stays in their queue as a follow-up, and one that was with a teacher
    goes on through the cascade when the teacher answers.
    """
    loop, ledger = locked_loop(question_id), Ledger()
    route, answered = route_of(loop), []
    router = route.router(loop)
    cases = Case.objects.filter(pk__in=case_ids).exclude(status=Case.Status.DECIDED)
    for case in cases.prefetch_related("answers"):
        if decision := _fallback_decision(route, router, case, why):
            decide(ledger, case, decision)
            case.save(update_fields=["status", "label", "source"])
            answered.append(case.pk)
    Referral.objects.filter(case__in=answered).update(kind=Referral.Kind.FOLLOW_UP)
    ledger.write()
    return answered


def _fallback_decision(route: Route, router: Router, case: Case, why: str) -> Decision | None:
    spec = route.policy.review
    if spec.fallback == "best-answer" and (decision := _best_answer(route, router, case)):
        decision.source = Source.FALLBACK
        decision.reason = f"{why} The policy gives the best model answer, which may be unsure."
        return decision
    if spec.fallback == "wait" or not spec.fallback_action:
        return None
    return Decision(
        action=spec.fallback_action,
        source=Source.FALLBACK,
        reason=f"{why} The policy gives its fallback action.",
        policy_version=route.policy_version,
    )


def _best_answer(route: Route, router: Router, case: Case) -> Decision | None:
    """Return a teacher's answer, or else the student's, unless a rule demands a person."""
    answers = {answer.teacher_id: answer for answer in case.answers.all()}
    hearing = hear_teachers(route, router, answers)
    if hearing.best and hearing.answer:
        model = hearing.answer.model or hearing.best.teacher
        decision = model_decision(route, router, hearing.best, teacher_model=model)
    elif student := answers.get(None):
        said = router.hear_student(route.vector(student.probabilities or {}), 0)
        decision = model_decision(route, router, said, student_version=case.student_version)
    else:
        return None
    limits = route.policy.always_review.labels.items()
    ruled = any(decision.probabilities.get(label, 0) > limit for label, limit in limits)
    return None if ruled or forced_review(route, case) else decision
