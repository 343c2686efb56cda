"""Putting cases to teachers, and recording what comes back."""

import logging
import os
import time
from collections.abc import Sequence
from datetime import timedelta

from django.utils import timezone

from jevsite.background import nudge, stopping
from jevsite.db import release_connection, writing
from routing import teachers
from routing.cascade import Cascade, own_label
from routing.ledger import Ledger
from routing.limits import Claim, claim_asks, due_asks, note_failure, note_success
from routing.loop import note_model, note_reference
from routing.models import Answer, Ask, Case, CaseText, Loop, Tally, Teacher
from routing.routes import Route, route_of
from routing.selectors import locked_loop
from routing.specs.teacher import TeacherSpec
from routing.teachers.base import Content, Endpoint, Prompt, Refusal, Reply, TeacherUnavailable

logger = logging.getLogger(__name__)

# A worker then queues up again, so that one teacher's backlog cannot keep every thread.
SHIFT = timedelta(seconds=5)
# A case that fails this often while the teacher answers others is itself the trouble.
MOST_STRIKES = 5


def work_for_teacher(*, teacher_id: int) -> None:
    """Ask the teacher about due cases, most urgent first, for as long as its limits allow."""
    end = time.monotonic() + SHIFT.total_seconds()
    while not stopping.is_set() and (claim := claim_asks(teacher_id=teacher_id)):
        _call(claim)
        if time.monotonic() > end:
            nudge("routing.tasks.ask_teacher", teacher_id)
            return


def sweep_asks() -> None:
    """Nudge workers for whatever is due: retries, expired leases and lost messages."""
    now = timezone.now()
    for teacher in Teacher.objects.exclude(paused_until__gt=now):
        idle = teacher.spec.concurrency - teacher.asks.filter(leased_until__gt=now).count()
        for _ in due_asks(now).filter(teacher=teacher).values("pk")[: max(idle, 1)]:
            nudge("routing.tasks.ask_teacher", teacher.pk)


def consult(spec: TeacherSpec, state: Content, prompts: Sequence[Prompt]) -> Reply:
    """Make one call, outside the teacher's limits. Raises `TeacherUnavailable`."""
    if spec.api_key_env and spec.api_key_env not in os.environ:
        raise TeacherUnavailable(f"{spec.api_key_env} is not set.", needs_admin=True)
    endpoint = Endpoint(
        kind=spec.kind,
        base_url=spec.base_url,
        model=spec.model,
        api_key=os.environ.get(spec.api_key_env, ""),
        path=spec.path,
        timeout=timedelta(seconds=spec.timeout_seconds),
    )
    release_connection()
    return teachers.ask(endpoint, state, prompts)


def _call(claim: Claim) -> None:
    routes = routes_of(claim)
    text = CaseText.objects.filter(case_id=claim.asks[0].case_id).first()
    if text is None:
        reply = Reply([Refusal("The text of the case was erased.")] * len(routes))
    elif claim.asks[0].strikes >= MOST_STRIKES:
        reply = Reply([Refusal("The teacher kept failing on this case alone.")] * len(routes))
    else:
        release_connection()
        time.sleep(max((claim.start - timezone.now()).total_seconds(), 0))
        try:
            reply = consult(claim.teacher.spec, text.state, [route.prompt for route in routes])
        except TeacherUnavailable as trouble:
            logger.warning("The teacher %s is unavailable: %s", claim.teacher, trouble)
            note_failure(claim=claim, trouble=trouble)
            return
    record_reply(claim=claim, routes=routes, reply=reply)


def routes_of(claim: Claim) -> list[Route]:
    loops = Loop.objects.filter(question__cases__in=[ask.case_id for ask in claim.asks])
    return [route_of(loop) for loop in loops.order_by("pk")]


@writing()
def record_reply(*, claim: Claim, routes: Sequence[Route], reply: Reply) -> None:
    """Store the reply, which has an answer for each of `routes`, and move the cases on."""
    answers = answers_in(claim.teacher, routes, reply)
    note_success(teacher_id=claim.teacher.pk, cost=sum(answer.cost for answer in answers))
    for route, answer in zip(routes, answers, strict=True):
        _record(locked_loop(route.question.pk), claim, answer)


def answers_in(teacher: Teacher, routes: Sequence[Route], reply: Reply) -> list[Answer]:
    """Return an unsaved answer for each question, with an even share of the call's cost."""
    tokens = {"input_tokens": reply.input_tokens, "output_tokens": reply.output_tokens}
    answers = []
    for route, opinion in zip(routes, reply.answers, strict=True):
        answer = Answer(
            teacher=teacher,
            model=reply.model[:200],
            cost=teacher.spec.cost(**tokens) / len(routes),
            **{name: min(count // len(routes), 2**31 - 1) for name, count in tokens.items()},
        )
        if isinstance(opinion, Refusal):
            answer.failure = opinion.reason
        else:
            answer.label = own_label(route, opinion.label, opinion.probabilities)
            if opinion.probabilities:
                answer.probabilities = route.sparse(route.vector(opinion.probabilities))
        answers.append(answer)
    return answers


def _record(loop: Loop, claim: Claim, answer: Answer) -> None:
    """Store the answer and move its case on, unless another worker has taken the ask over."""
    ours = Ask.objects.filter(pk__in=[ask.pk for ask in claim.asks], lease=claim.lease)
    case = Case.objects.filter(question_id=loop.pk, pk__in=ours.values("case_id")).first()
    if case is None or not ours.filter(case=case).delete()[0]:
        return
    note_model(loop, answer)
    answer.case, ledger, route = case, Ledger(), route_of(loop)
    answers = {each.teacher_id: each for each in case.answers.all()}
    answers[answer.teacher_id] = ledger.add(answer)
    ledger.count(case, Tally.Kind.ASKED, amount=answer.cost, teacher=claim.teacher.slug)
    Cascade(ledger, route, route.router(loop), case, answers).move_on()
    case.save()
    ledger.write()
    if not case.awaits_reference:
        note_reference(loop, case)
