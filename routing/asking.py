"""Putting cases to teachers, and recording what comes back."""

import logging
import os
import time
from collections.abc import Sequence
from datetime import timedelta

from django.utils import timezone

from jevsite.background import THREADS, nudge, stopping
from jevsite.db import release_connection, writing
from jevsite.rows import execute, select, update
from routing import teachers
from routing.cascade import Cascade, own_label
from routing.ledger import Ledger
from routing.limits import Claim, calls_in_flight, claim_asks, due_asks, note_failure, note_success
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
    for teacher in Teacher.objects.exclude(paused_until__gt=timezone.now()):
        idle = teacher.spec.concurrency - calls_in_flight(teacher.pk)
        for _ in due_asks(teacher.pk, limit=min(max(idle, 0), THREADS)):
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
    text = next(iter(select(CaseText, "case_id = %s", claim.asks[0].case_id)), None)
    if text is None:
        reply = Reply([Refusal("The text of the case was erased.")] * len(routes))
    elif claim.teacher.spec.kind == "caller":
        reply = Reply([Refusal("The case came without the caller's probabilities.")] * len(routes))
    elif claim.asks[0].strikes >= MOST_STRIKES:
        reply = Reply([Refusal("The teacher kept failing on this case alone.")] * len(routes))
    else:
        if (early := (claim.start - timezone.now()).total_seconds()) > 0:
            release_connection()
            time.sleep(early)
        try:
            reply = consult(claim.teacher.spec, text.state, [route.prompt for route in routes])
        except TeacherUnavailable as trouble:
            logger.warning("The teacher %s is unavailable: %s", claim.teacher, trouble)
            note_failure(claim=claim, trouble=trouble)
            return
    record_reply(claim=claim, routes=routes, reply=reply)


def routes_of(claim: Claim) -> list[Route]:
    """Return the route of each question in the claim, in the order in which loops are locked."""
    of_case = "question_id = (SELECT question_id FROM routing_case WHERE id = %s)"
    loops = [loop for ask in claim.asks for loop in select(Loop, of_case, ask.case_id)]
    return [route_of(loop) for loop in sorted(loops, key=lambda loop: loop.pk)]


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
    ours = (
        "question_id = %s AND id = (SELECT case_id FROM routing_ask WHERE id = %s AND lease = %s)"
    )
    found = (
        case for ask in claim.asks for case in select(Case, ours, loop.pk, ask.pk, claim.lease)
    )
    if (case := next(found, None)) is None:
        return
    note_model(loop, answer)
    _move_on(loop, case, answer)


def reroute_asks(loop: Loop) -> None:
    """Move on the cases that wait for a teacher which the locked loop's policy no longer has."""
    asks = Ask.objects.filter(case__question_id=loop.pk).exclude(
        teacher__in=route_of(loop).teachers
    )
    for case_id in list(asks.order_by("case_id").values_list("case_id", flat=True)):
        _move_on(loop, select(Case, "id = %s", case_id)[0])


def _move_on(loop: Loop, case: Case, answer: Answer | None = None) -> None:
    """End the case's ask, with this unsaved answer if there is one, and take its next step."""
    execute("DELETE FROM routing_ask WHERE case_id = %s", case.pk)
    ledger, route = Ledger(), route_of(loop)
    answers = {each.teacher_id: each for each in select(Answer, "case_id = %s", case.pk)}
    if answer:
        answer.case = case
        answers[answer.teacher_id] = ledger.add(answer)
        ledger.count(case, Tally.Kind.ASKED, amount=answer.cost, teacher=str(answer.teacher))
    Cascade(ledger, route, route.router(loop), case, answers).move_on()
    update(case, *Cascade.CHANGES)
    ledger.write()
    if not case.awaits_reference:
        note_reference(loop, case)
