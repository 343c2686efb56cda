"""One case through the real cascade, on a ledger that is never written."""

from dataclasses import dataclass

from routing.asking import answers_in, consult
from routing.cascade import Cascade
from routing.content import content_json
from routing.intake import caller_answers
from routing.ledger import Ledger
from routing.local import LocalTiers
from routing.models import Answer, Ask, Case, Decision, Loop, Referral
from routing.routes import route_of
from routing.serving import Reading
from routing.submissions import Submission


@dataclass(frozen=True)
class Trial:
    answers: list[Answer]  # in the order that the tiers spoke
    decision: Decision | None
    referral: Referral | None


def try_case(loop: Loop, submission: Submission) -> Trial:
    """Teachers are really asked, outside their limits, so this raises `TeacherUnavailable`."""
    content_json(submission.state, name="The case")
    route, ledger, reading = route_of(loop), Ledger(), Reading(submission.state)
    router, answers = route.router(loop), caller_answers(route, submission)
    case = Case(question_id=loop.pk, digest=reading.digest, segment=submission.segment)
    case.sampled = False
    if student := LocalTiers(ledger, loop, route, router, case).answer(reading):
        answers[None] = student
    while case.status == Case.Status.WITH_TEACHER:
        Cascade(ledger, route, router, case, answers).move_on()
        if case.status == Case.Status.WITH_TEACHER:
            teacher = ledger.rows(Ask)[-1].teacher
            reply = consult(teacher.spec, submission.state, [route.prompt])
            [answers[teacher.pk]] = answers_in(teacher, [route], reply)
    return Trial(list(answers.values()), case.decision, next(iter(ledger.rows(Referral)), None))
