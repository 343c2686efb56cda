"""Keeping the sample's references true to the policy in force."""

from collections import defaultdict

from routing.cascade import hear_teachers
from routing.learning.sample import reserved_cases
from routing.models import Answer, Case, Loop
from routing.routes import route_of


def resettle_sample(loop: Loop) -> None:
    """Settle each sampled case again, since costs decide whose word in a chain of teachers is last.

    A case that the new chain would send to a teacher that never saw it keeps its reference.
    """
    route, cases = route_of(loop), reserved_cases(loop).filter(awaits_reference=False)
    stored = Answer.objects.filter(case__in=cases)
    if (
        not route.teachers
        or not stored.exclude(teacher=route.teachers[0]).exclude(teacher=None).exists()
    ):
        return
    answers: defaultdict[int, dict[int | None, Answer]] = defaultdict(dict)
    for answer in stored:
        answers[answer.case_id][answer.teacher_id] = answer
    router = route.router(loop)
    for pk, reference in list(cases.values_list("pk", "reference")):
        hearing = hear_teachers(route, router, answers[pk])
        if hearing.unasked and not hearing.settled:
            continue
        if hearing.answer and hearing.teacher and hearing.answer.label != reference:
            Case.objects.filter(pk=pk).update(
                reference=hearing.answer.label, reference_trains=hearing.teacher.spec.trains
            )
