"""The tiers that need no call: a standing verdict, a teacher's earlier answer, the student."""

from dataclasses import dataclass

from jevsite.rows import execute, select
from routing.cascade import forced_review, hear_teachers
from routing.decisions import DIGITS, decide, human_decision, model_decision
from routing.ledger import Ledger
from routing.models import (
    Answer,
    Case,
    Decision,
    Embedding,
    Loop,
    Question,
    StandingVerdict,
    Tally,
)
from routing.router import Router
from routing.routes import Route
from routing.serving import Reading, predict, ready_encoder, serving_student
from routing.stats.certificate import NEVER
from routing.student.encoder import Encoder

_LAST_IDENTICAL = """
    SELECT id, reference FROM routing_case
    WHERE question_id = %s AND digest = %s AND id >= %s AND reference > ''
    ORDER BY id DESC LIMIT 1
"""


@dataclass(frozen=True)
class LocalTiers:
    ledger: Ledger
    loop: Loop
    route: Route
    router: Router
    case: Case

    def answer(self, reading: Reading) -> Answer | None:
        """Decide the arriving case if a local tier may. Return the student's answer, if kept."""
        loop, route, case = self.loop, self.route, self.case
        if self._standing_verdict() or route.caller:
            return None
        earlier = self._earlier_case()
        if route.question.mode == Question.Mode.STUDENT_OFF:
            return None
        encoder = self._encoder()
        reusing = loop.reuse and (encoder is not None or loop.repeats_common)
        case.audited = reusing or encoder is not None
        if reusing and earlier:
            self._reuse(earlier)
        elif encoder:
            return self._ask_student(reading, encoder)
        return None

    def _standing_verdict(self) -> bool:
        route, case = self.route, self.case
        if not route.policy.review.standing_verdict_days or forced_review(route, case):
            return False
        if route.question.mode == Question.Mode.OBSERVE:
            return False
        standing = StandingVerdict.objects.filter(
            question_id=case.question_id,
            digest=case.digest,
            expires_at__gt=case.created_at,
            case__verdict__in=route.labels,
        )
        if not (label := standing.values_list("case__verdict", flat=True).first()):
            return False
        reason = "A person's verdict on an identical input still stands."
        decision = human_decision(route, label=label, person=None, reason=reason)
        decide(self.ledger, case, decision, tally=Tally.Kind.STANDING)
        return True

    def _earlier_case(self) -> int | None:
        """Return the last identical input that the teachers answered, noting what they said."""
        if not (self.route.teachers and (self.loop.reuse or self.case.sampled)):
            return None
        found = execute(_LAST_IDENTICAL, self.loop.pk, self.case.digest, self.loop.period_from)
        earlier, self.case.earlier_label = found[0] if found else (None, "")
        return earlier

    def _reuse(self, earlier: int) -> None:
        answers = {answer.teacher_id: answer for answer in select(Answer, "case_id = %s", earlier)}
        hearing = hear_teachers(self.route, self.router, answers)
        said, answer = hearing.best, hearing.answer
        if said and answer and hearing.settled and not self.router.objected(said):
            decision = model_decision(
                self.route,
                self.router,
                said,
                reason=f"The teacher {said.teacher} gave this answer to an identical input.",
                teacher_model=answer.model or said.teacher,
            )
            self._offer(decision, Tally.Kind.REUSED)

    def _encoder(self) -> Encoder | None:
        """Return the encoder, if a student serves and it is the one that the student knows."""
        student = self.loop.serving and self.loop.serving.student
        encoder = student and ready_encoder()
        return encoder if student and encoder and encoder.identity == student.encoder else None

    def _ask_student(self, reading: Reading, encoder: Encoder) -> Answer | None:
        route, case, certificate = self.route, self.case, self.loop.serving
        assert certificate
        student = certificate.student
        assert student
        [raw], [confidence] = predict(
            serving_student(student), [reading.text], lambda: reading.encode(encoder)[None]
        )
        if list(route.labels) != student.labels:
            raw = raw[[student.labels.index(label) for label in route.labels]]
        said = self.router.hear_student(raw, confidence)
        case.student_version = version = certificate.student_version
        if self.router.student_decides(said, threshold=certificate.threshold):
            reason = "The student was sure enough for its certificate and the costs."
            decision = model_decision(
                route, self.router, said, reason=reason, student_version=version
            )
            self._offer(decision, Tally.Kind.STUDENT)
        if case.status != Case.Status.DECIDED:
            self.ledger.count(case, Tally.Kind.DECLINED)
            if confidence == NEVER:
                case.novel = True
                self.ledger.count(case, Tally.Kind.NOVEL)
        elif not case.sampled:
            return None
        if reading.encoded is not None:
            vector = reading.encoded.tobytes()
            self.ledger.add(Embedding(digest=case.digest, encoder=encoder.identity, vector=vector))
        label, probabilities = route.labels[int(said.label)], route.sparse(raw, digits=DIGITS)
        return self.ledger.add(Answer(case=case, label=label, probabilities=probabilities))

    def _offer(self, decision: Decision, tally: Tally.Kind) -> None:
        if forced_review(self.route, self.case):
            return
        self.case.local_label = decision.label
        if self.route.question.mode != Question.Mode.OBSERVE:
            decide(self.ledger, self.case, decision, tally=tally)
