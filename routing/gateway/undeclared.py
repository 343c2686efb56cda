"""Questions that nobody declared: provisional at first, then made real or forgotten.

Every change here holds the default teacher's lock. That makes simultaneous first calls share one
question, keeps the caps exact, and stops a question from being deleted as it is asked again.
"""

import secrets
from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.text import slugify

from jevsite.accounts.models import ApiKey
from jevsite.db import writing
from jevsite.errors import Refused
from routing.api.serializers import MOST_WAIT_SECONDS
from routing.changes import AUTOMATIC, log_change
from routing.configuring.policies import publish_policy
from routing.configuring.questions import create_question
from routing.gateway.errors import RateLimited
from routing.gateway.questions import Asked
from routing.gateway.recognising import recognise
from routing.models import Case, Change, Loop, Question, Teacher
from routing.routes import route_of
from routing.selectors import locked_loop
from routing.specs.policy import CostSpec, PolicySpec

CASES_TO_KEEP = 3
MOST_KEPT = 100
MOST_PROVISIONAL = 2000
LIFETIME = timedelta(days=1)
# Until then a caller may still be waiting for the answer.
SHORTEST_LIFE = timedelta(seconds=MOST_WAIT_SECONDS + 5)
QUESTION_BATCH = 50
CASE_BATCH = 500


@writing(flush=False)
def admit_question(*, name: str, asked: Asked, key: ApiKey) -> Loop:
    """Return the loop of a question that is new, or was provisional a moment ago."""
    if (teacher := _locked_default_teacher()) is None:
        raise Refused(
            f"questions.{name} matches no declared question, and no teacher is the default."
        )
    if (loop := recognise(asked, key=key)) is None:
        question = _create(name, asked, teacher)
    elif (question := route_of(loop).question).provisional:
        _ask_again(question, teacher)
    Question.objects.filter(pk=question.pk).update(asked_at=timezone.now())
    return locked_loop(question.pk)


def forget_provisional() -> None:
    """Delete provisional questions that are no longer asked, and old cases of those that are."""
    while _forget_batch():
        pass


@writing(flush=False)
def _forget_batch() -> int:
    _locked_default_teacher()
    now = timezone.now()
    old = Case.objects.filter(question__in=_provisional(), created_at__lt=now - LIFETIME)
    ids = list(old.exclude(ask__leased_until__gt=now).values_list("pk", flat=True)[:CASE_BATCH])
    return Case.objects.filter(pk__in=ids).delete()[0] or _forget_idle(LIFETIME)


def _create(name: str, asked: Asked, teacher: Teacher) -> Question:
    assert asked.wording
    if _provisional().count() >= MOST_PROVISIONAL and not _forget_idle(SHORTEST_LIFE):
        message = f"More than {MOST_PROVISIONAL} undeclared questions were asked within a minute."
        raise RateLimited(message, retry_after=timedelta(seconds=5))
    stem = slugify(name[:200].replace("_", "-"))[:40].rstrip("-") or asked.type
    return create_question(
        slug=f"{stem}-{secrets.token_hex(4)}",
        wording=asked.wording,
        policy=_provisional_policy(teacher),
        by=AUTOMATIC,
        provisional=True,
    )


def _ask_again(question: Question, teacher: Teacher) -> None:
    """Keep a question that has repeated, if there is room. Either way it follows the default."""
    policy = _provisional_policy(teacher)
    cases = question.cases.all()[:CASES_TO_KEEP].count() + 1
    kept = Question.objects.filter(provisional=False, policy__author=AUTOMATIC)
    if cases >= CASES_TO_KEEP and kept.count() < MOST_KEPT:
        policy = PolicySpec(teachers=[teacher.slug])
        Question.objects.filter(pk=question.pk).update(provisional=False)
        summary = f"Added the question {question.slug}, which a service keeps asking."
        log_change(Change.Kind.QUESTION, summary, question_id=question.pk)
    publish_policy(question_id=question.pk, spec=policy, by=AUTOMATIC)


def _provisional_policy(teacher: Teacher) -> PolicySpec:
    # People are not asked to follow up on what may be deleted tomorrow.
    return PolicySpec(teachers=[teacher.slug], costs=CostSpec(review=None))


def _forget_idle(idle: timedelta) -> int:
    now = timezone.now()
    questions = _provisional().filter(asked_at__lt=now - idle).order_by("asked_at")
    unleased = questions.exclude(cases__ask__leased_until__gt=now)
    ids = list(unleased.values_list("pk", flat=True)[:QUESTION_BATCH])
    return Question.objects.filter(pk__in=ids).delete()[0]


def _provisional() -> QuerySet[Question]:
    return Question.objects.filter(provisional=True)


def _locked_default_teacher() -> Teacher | None:
    return Teacher.objects.select_for_update(no_key=True).filter(is_default=True).first()
