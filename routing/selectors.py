"""Reading a question's loop."""

from functools import lru_cache
from uuid import UUID

from django.db.models import QuerySet

from jevsite.errors import Refused
from jevsite.rows import select
from routing.models import Case, Certificate, Loop, Question


def loops() -> QuerySet[Loop]:
    """Return loops with all that a case needs, bar the student's arrays."""
    return Loop.objects.select_related("serving__student").defer("serving__student__artifact")


def find_loop(slug: str) -> Loop | None:
    """Return the question's loop, as `loops()` would, in one quick query."""
    named = "question_id = (SELECT id FROM routing_question WHERE slug = %s)"
    return next(map(_ready, select(Loop, named, slug)), None)


def locked_loop(question_id: int) -> Loop:
    """Lock a question's loop for the rest of the transaction."""
    for loop in select(Loop, "question_id = %s", question_id, lock=True):
        return _ready(loop)
    raise Loop.DoesNotExist


def _ready(loop: Loop) -> Loop:
    if loop.serving_id:
        loop.serving = _certificate(loop.serving_id, loop.stamp)
    return loop


@lru_cache(1024)
def _certificate(pk: int, _stamp: UUID) -> Certificate:
    """A certificate never changes, so each process reads it once."""
    return Certificate.objects.select_related("student").defer("student__artifact").get(pk=pk)


def audited_cases(loop: Loop) -> QuerySet[Case]:
    """Return the sampled cases of this period that arrived while local answers were served."""
    return Case.objects.filter(
        question_id=loop.pk, sampled=True, pk__gte=loop.audit_from, audited=True, reference__gt=""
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
