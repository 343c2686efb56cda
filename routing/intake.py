"""Taking cases in: the draw, the local tiers, and the first step of the cascade."""

import os
import secrets
import threading
from collections.abc import Sequence
from random import Random
from uuid import UUID

from django.db import IntegrityError

from jevsite.db import writing
from jevsite.errors import Refused
from jevsite.rows import execute, select
from routing.cascade import Cascade, own_label
from routing.content import content_json
from routing.ledger import Ledger
from routing.local import LocalTiers
from routing.loop import note_labels
from routing.models import Answer, Case, CaseText, Loop, Tally
from routing.routes import Route, route_of
from routing.selectors import locked_loop
from routing.serving import Reading
from routing.stats.schedule import sampling_rate
from routing.submissions import KeyReused, Submission, caller_probabilities

# A caller who could foresee the draw could keep chosen cases out of the audit.
draws = secrets.SystemRandom()
# Taking a case in lets go of the interpreter's lock hundreds of times. A crowd of threads would
# spend more time handing it round than working, so callers queue here for a processor.
turns = threading.Semaphore(max(os.cpu_count() or 1, 2))
# A burst ends as references come in. While none do, it must not sample half of all traffic.
MOST_PENDING_IN_BURST = 200
_PENDING_BEYOND = """
    SELECT 1 FROM routing_case WHERE question_id = %s AND awaits_reference AND sampled
    LIMIT 1 OFFSET %s
"""


def submit_case(*, loop: Loop, submission: Submission) -> Case:
    """Store a case and take it as far as it goes without a teacher. `loop` is from `loops()`."""
    intake = Intake()
    try:
        with turns:
            case = intake.add(loop, submission)
            intake.commit()
    except IntegrityError:
        # A simultaneous retry with the same idempotency key got there first.
        if earlier := _submitted_before(loop, submission):
            return earlier
        raise
    return case


class Intake:
    """Cases that are stored together or not at all.

    Models run in `add`, outside any transaction. A submission that it refuses leaves no trace.
    Cases with the same `bundle` must share a state, and go to their teacher in one call.
    """

    def __init__(self, *, seeded: Random | None = None) -> None:
        self._draws = seeded or draws
        self._ledger = Ledger()
        self._cases: list[Case] = []

    def add(
        self,
        loop: Loop,
        submission: Submission,
        *,
        reading: Reading | None = None,
        bundle: UUID | None = None,
    ) -> Case:
        route, ledger = route_of(loop), self._ledger
        text = _text_of(submission)
        if earlier := _submitted_before(loop, submission, among=self._cases):
            return earlier
        answers = caller_answers(route, submission)
        reading = reading or Reading(submission.state)

        case = _new_case(loop, submission, digest=reading.digest, draw=self._draws.random())
        text.case = ledger.add(case)
        ledger.add(text)
        for answer in answers.values():
            answer.case = case
            ledger.add(answer)
            ledger.count(case, Tally.Kind.ASKED, teacher=str(route.caller))
        router = route.router(loop)
        if student := LocalTiers(ledger, loop, route, router, case).answer(reading):
            answers[None] = student
        if case.sampled or case.status != Case.Status.DECIDED:
            Cascade(ledger, route, router, case, answers).move_on(bundle=bundle)
        self._cases.append(case)
        return case

    def commit(self) -> None:
        if not self._cases:
            return
        # An unsampled student answer is only a log row: nothing is owed for it.
        flush = any(
            case.source != "student" or case.sampled or case.idempotency_key for case in self._cases
        )
        labelled = [case.question_id for case in self._cases if case.reference]
        with writing(flush=flush):
            for question_id in sorted(set(labelled)):
                note_labels(locked_loop(question_id), count=labelled.count(question_id))
            self._ledger.write()


def _text_of(submission: Submission) -> CaseText:
    context = submission.context
    return CaseText(
        state_json=content_json(submission.state, name="state"),
        context_json=content_json(context, name="context") if context else "",
        source_url=submission.source_url,
    )


def _submitted_before(
    loop: Loop, submission: Submission, *, among: Sequence[Case] = ()
) -> Case | None:
    if not (key := submission.idempotency_key):
        return None
    unsaved = (case for case in among if (case.question_id, case.idempotency_key) == (loop.pk, key))
    # The last condition repeats the index's own, which SQLite needs in order to use it.
    keyed = "question_id = %s AND idempotency_key = %s AND idempotency_key > ''"
    case = next(unsaved, None) or next(iter(select(Case, keyed, loop.pk, key)), None)
    if case and case.request_digest != submission.digest:
        raise KeyReused(f"The idempotency key {key!r} was already used with another body.")
    return case


def caller_answers(route: Route, submission: Submission) -> dict[int | None, Answer]:
    if route.caller is None:
        if submission.probabilities is not None:
            raise Refused("probabilities is only for a question that has a caller teacher.")
        return {}
    probabilities = caller_probabilities(route, submission.probabilities)
    label = own_label(route, max(probabilities, key=probabilities.__getitem__), probabilities)
    model = route.caller.spec.model
    answer = Answer(teacher=route.caller, model=model, label=label, probabilities=probabilities)
    return {route.caller.pk: answer}


def _sampling_rate(loop: Loop) -> float:
    stalled = loop.burst_left and execute(_PENDING_BEYOND, loop.pk, MOST_PENDING_IN_BURST)
    return sampling_rate(base=loop.base_rate, burst_left=0 if stalled else loop.burst_left)


def _new_case(loop: Loop, submission: Submission, *, digest: str, draw: float) -> Case:
    draw, rate = (draw, _sampling_rate(loop)) if submission.is_traffic else (1.0, 0.0)
    return Case(
        question_id=loop.pk,
        digest=digest,
        origin=submission.origin,
        external_id=submission.external_id,
        segment=submission.segment,
        needs_person=submission.needs_person,
        idempotency_key=submission.idempotency_key,
        request_digest=submission.digest if submission.idempotency_key else "",
        draw=draw,
        sample_rate=rate,
        sampled=draw < rate,
    )
