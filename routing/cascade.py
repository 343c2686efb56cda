"""Moving a case on once it is past the student: to the next teacher, a person or a decision."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import ClassVar
from uuid import UUID

from routing.decisions import decide, model_decision
from routing.ledger import Ledger
from routing.models import Answer, Ask, Case, Question, Referral, Source, Tally, Teacher
from routing.router import Router, Said
from routing.routes import Route
from routing.stats.costs import PEOPLE

# By teacher id; the student's is under None.
Answers = Mapping[int | None, Answer]


@dataclass(frozen=True)
class Hearing:
    """What the teachers have said of a case so far."""

    best: Said | None  # the answer that settles it, or else the last one given
    answer: Answer | None
    teacher: Teacher | None
    settled: bool
    unasked: Teacher | None


def hear_teachers(route: Route, router: Router, answers: Answers) -> Hearing:
    said: list[Said] = []
    for teacher in route.teachers:
        if teacher.pk not in answers:
            break
        said.append(route.hear(router, teacher, answers[teacher.pk], answers.get(None)))
    unasked = next(iter(route.teachers[len(said) :]), None)
    chosen = int(router.settle(said))
    settled = chosen != PEOPLE
    if not settled:
        chosen = max((i for i, each in enumerate(said) if each.answered), default=PEOPLE)
    if chosen == PEOPLE:
        return Hearing(None, None, None, settled, unasked)
    teacher = route.teachers[chosen]
    return Hearing(said[chosen], answers[teacher.pk], teacher, settled, unasked)


def forced_review(route: Route, case: Case) -> str:
    """Return why this case must reach a person whatever the models say, if it must."""
    if case.needs_person:
        return "The caller asked for a person."
    if case.segment in route.policy.always_review.segments:
        return f"A rule sends the segment {case.segment} to a person."
    return ""


@dataclass(frozen=True)
class Cascade:
    """One case under today's policy. Steps change `case` and add to `ledger`; nothing is saved."""

    CHANGES: ClassVar = (
        *("status", "label", "source", "referred"),
        *("awaits_reference", "reference", "reference_trains"),
    )

    ledger: Ledger
    route: Route
    router: Router
    case: Case
    answers: Answers

    def move_on(self, *, bundle: UUID | None = None) -> None:
        """Take the next step. `case.awaits_reference` turns false once the teachers are done."""
        case, hearing = self.case, hear_teachers(self.route, self.router, self.answers)
        if self._needs_teachers and (hearing.settled or not hearing.unasked):
            self._conclude(hearing)
        if not self.route.teachers:
            self._await_people()
        elif hearing.unasked and (case.sampled or self._needs_teachers):
            self._ask(hearing.unasked, bundle)
        else:
            self._settle_reference(hearing)

    @property
    def _needs_teachers(self) -> bool:
        return self.case.status == Case.Status.WITH_TEACHER or self._fell_back

    @property
    def _fell_back(self) -> bool:
        """Whether the caller got a fallback while a teacher was late. That only stands in."""
        case = self.case
        decided = case.status == Case.Status.DECIDED
        return decided and case.source == Source.FALLBACK and not case.referred

    @property
    def _observing(self) -> bool:
        return self.route.question.mode == Question.Mode.OBSERVE

    def _conclude(self, hearing: Hearing) -> None:
        case, said = self.case, hearing.best
        doubt = self._doubt(hearing)
        to_people = Referral.Kind.FOLLOW_UP if self._fell_back else Referral.Kind.WAITING
        if said is None or hearing.answer is None:
            self._refer(to_people, doubt, said)
            return
        if doubt and not self._observing and case.origin != Case.Origin.GATEWAY:
            self._refer(to_people, doubt, said)
            return
        reason = f"The teacher {said.teacher} was sure enough."
        if self._observing:
            reason = f"Observing: this is the answer of the teacher {said.teacher}, unchanged."
            if hearing.answer.probabilities:
                said = replace(said, probabilities=said.raw)
            if doubt and not case.local_label:
                self.ledger.count(case, Tally.Kind.WOULD_REFER)
        elif doubt:
            reason = f"{doubt} A person may follow up."
            self._refer(Referral.Kind.FOLLOW_UP, doubt, said)
        model = hearing.answer.model or said.teacher
        decision = model_decision(self.route, self.router, said, reason=reason, teacher_model=model)
        decide(self.ledger, case, decision)

    def _doubt(self, hearing: Hearing) -> str:
        """Return why the teachers' answer should not decide the case, if it should not."""
        if forced := forced_review(self.route, self.case):
            return forced
        if hearing.best is None:
            failures = " ".join(answer.failure for answer in self.answers.values()).strip()
            none = f"No teacher gave an answer. {failures}"
            return none if self.route.teachers else "The question has no teacher."
        if not hearing.settled:
            risk, review = (
                self.route.costs.risk(hearing.best.probabilities),
                self.route.costs.review,
            )
            return f"Acting now is expected to cost {risk:.3g}; a review costs {review:.3g}."
        objections = self.router.objections(hearing.best)
        return next((reason for reason, applies in objections.items() if applies), "")

    def _refer(self, kind: Referral.Kind, reason: str, said: Said | None) -> None:
        route, case = self.route, self.case
        if said is None and (student := self.answers.get(None)):
            said = self.router.hear_student(route.vector(student.probabilities or {}), 0)
        self.ledger.add(
            Referral(
                case=case,
                kind=kind,
                reason=reason,
                risk=float(route.costs.risk(said.probabilities if said else route.vector({}))),
                label=route.labels[int(said.label)] if said else "",
                shortlist=self.router.shortlisted(said) if said else [],
            )
        )
        if not case.referred:
            self.ledger.count(case, Tally.Kind.REFERRED)
        case.referred = True
        if kind == Referral.Kind.WAITING:
            case.status = Case.Status.WITH_REVIEWER

    def _await_people(self) -> None:
        """With no teacher the verdict is the reference, so every sampled case needs one."""
        case = self.case
        if case.sampled and not case.referred:
            self._refer(Referral.Kind.REFERENCE, "The case was drawn for the sample.", None)
        case.awaits_reference = case.referred

    def _ask(self, teacher: Teacher, bundle: UUID | None) -> None:
        priority = Ask.Priority.LIVE
        if not self._needs_teachers:
            priority = Ask.Priority.SAMPLE
            self.ledger.count(self.case, Tally.Kind.ASKED_FOR_SAMPLE, teacher=teacher.slug)
        elif self.case.origin == Case.Origin.BULK:
            priority = Ask.Priority.BULK
        self.case.awaits_reference = True
        self.ledger.add(Ask(case=self.case, teacher=teacher, priority=priority, bundle=bundle))

    def _settle_reference(self, hearing: Hearing) -> None:
        case = self.case
        case.awaits_reference = False
        # A recall may ask again, but must not rewrite what certificates and the audit went by.
        if not (hearing.answer and hearing.teacher) or (case.sampled and case.reference):
            return
        case.reference, case.reference_trains = hearing.answer.label, hearing.teacher.spec.trains
        if self._observing:
            self.ledger.count(case, Tally.Kind.OBSERVED)
            if case.local_label and not case.sampled:
                self.ledger.count(case, Tally.Kind.WOULD_SAVE)
            if case.is_loss:
                self.ledger.count(case, Tally.Kind.WOULD_DIFFER)


def own_label(route: Route, label: str, probabilities: Mapping[str, float] | None) -> str:
    """Return a teacher's label: its own, unless callers cut a yes/no probability elsewhere."""
    if route.policy.cutoff is None or not probabilities:
        return label
    return "true" if probabilities.get("true", 0) >= route.policy.cutoff else "false"
