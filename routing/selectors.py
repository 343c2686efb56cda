"""Reading a question's loop."""

from django.db.models import QuerySet

from jevsite.errors import Refused
from routing.models import Case, Loop, Question


def loops() -> QuerySet[Loop]:
    """Return loops with all that a case needs, bar the student's arrays."""
    return Loop.objects.select_related("serving__student").defer("serving__student__artifact")


def locked_loop(question_id: int) -> Loop:
    """Lock a question's loop for the rest of the transaction.

    The lock is taken by a query of its own: joined rows would show what they held before the wait.
    """
    return Loop.objects.select_for_update(no_key=True).get(pk=question_id)


def audited_cases(loop: Loop) -> QuerySet[Case]:
    """Return the sampled cases of this period that arrived while local answers were served."""
    return Case.objects.filter(
        question_id=loop.pk, sampled=True, pk__gte=loop.period_from, audited=True, reference__gt=""
    )


def next_case_id(loop: Loop) -> int:
    """Return an id above that of every case of the question so far."""
    ids = Case.objects.filter(question_id=loop.pk).order_by("-pk").values_list("pk", flat=True)
    return (ids.first() or 0) + 1


def question_named(slug: str) -> Question:
    """Return the question that a command's user named."""
    question = Question.objects.listed().filter(slug=slug).first() if slug.isprintable() else None
    if question is None:
        raise Refused(f"There is no question named {slug!r}.")
    return question
