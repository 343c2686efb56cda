"""Putting a call's questions to the cascade, one case for each."""

import uuid
from dataclasses import dataclass
from datetime import timedelta

from django.utils import timezone

from jevsite.accounts.models import ApiKey
from jevsite.errors import Refused
from jevsite.rows import execute
from routing.content import content_json
from routing.gateway.calls import Call
from routing.gateway.errors import Forbidden
from routing.gateway.questions import Asked
from routing.gateway.recognising import recognise
from routing.gateway.undeclared import admit_question
from routing.intake import Intake, turns
from routing.models import Case, Loop
from routing.routes import Route, route_of
from routing.serving import Reading
from routing.submissions import Submission
from routing.waiting import wait_for_teachers

# Longer than the SDKs keep retrying one call.
RETRY_WINDOW = timedelta(minutes=3)
_TOKENS = "SELECT input_tokens, output_tokens FROM routing_answer WHERE case_id = %s"


@dataclass(frozen=True)
class Result:
    """By the caller's names. A question with one option has no case."""

    cases: dict[str, Case]
    routes: dict[str, Route]
    usage: dict[str, int]


def submit_call(*, call: Call, key: ApiKey) -> Result:
    """Store the cases, all or none, and wait for the teachers as long as the call allows."""
    deadline = timezone.now() + call.wait
    loops = _loops_of(call, key)
    intake, reading, bundle = Intake(), Reading(call.submission.state), uuid.uuid4()
    cases: dict[int, Case] = {}
    with turns:
        for pk, loop in {loop.pk: loop for loop in loops.values()}.items():
            earlier = _first_attempt(loop, call.submission, reading) if call.is_retry else None
            cases[pk] = earlier or intake.add(loop, call.submission, reading=reading, bundle=bundle)
        intake.commit()

    asked = [case for case in cases.values() if case.status == Case.Status.WITH_TEACHER]
    wait_for_teachers(asked, timeout=max(deadline - timezone.now(), timedelta()))
    return Result(
        cases={name: cases[loop.pk] for name, loop in loops.items()},
        routes={name: route_of(loop) for name, loop in loops.items()},
        usage=_usage([*cases.values()] if call.is_retry else asked),
    )


def _loops_of(call: Call, key: ApiKey) -> dict[str, Loop]:
    """Every question is checked before any is admitted, so a refused call leaves none behind."""
    questions = {name: asked for name, asked in call.questions.items() if asked.wording}
    known = {name: _known_loop(name, asked, key) for name, asked in questions.items()}
    if None in known.values():
        content_json(call.submission.state, name="state")
    return {
        name: known[name] or admit_question(name=name, asked=asked, key=key)
        for name, asked in questions.items()
    }


def _known_loop(name: str, asked: Asked, key: ApiKey) -> Loop | None:
    """Return None for a question that is undeclared and has not yet been kept."""
    if (loop := recognise(asked, key=key)) is None:
        if key.questions:
            raise Forbidden(f"questions.{name} matches no question that this key may use.")
        return None
    route = route_of(loop)
    if route.caller:
        raise Refused(
            f"questions.{name} is {route.question}, which needs the probabilities "
            "of your own model. Send its cases to the REST API."
        )
    return None if route.question.provisional else loop


def _first_attempt(loop: Loop, submission: Submission, reading: Reading) -> Case | None:
    """Return the case that a retry is about, so that it is neither paid for nor counted twice.

    The protocol has no idempotency key, so this is the newest case that has the same content.
    """
    same = Case.objects.filter(
        question_id=loop.pk,
        digest=reading.digest,
        origin=submission.origin,
        external_id=submission.external_id,
        segment=submission.segment,
        created_at__gt=timezone.now() - RETRY_WINDOW,
    )
    return same.order_by("-pk").first()


def _usage(cases: list[Case]) -> dict[str, int]:
    rows = [row for case in cases for row in execute(_TOKENS, case.pk)]
    return {
        "input_tokens": sum(read for read, _ in rows),
        "output_tokens": sum(written for _, written in rows),
    }
