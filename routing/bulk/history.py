"""Turning existing labels into cases that were decided elsewhere.

They teach, and a random draw of them certifies. No caller was answered, so they raise no event,
count in no total and are never audited.
"""

from collections.abc import Sequence
from functools import cache

from routing import intake
from routing.bulk.layout import LABEL_FIELDS, Layout, Values
from routing.cascade import own_label
from routing.content import content_json, digest_of
from routing.ledger import Ledger
from routing.models import Answer, Case, CaseText, Decision, Loop, Source
from routing.stats.schedule import COLD_RATE
from routing.submissions import check_label


class History:
    """Labelled rows that are stored together or not at all, as `Intake` stores new cases."""

    def __init__(self, loop: Loop, layout: Layout) -> None:
        self._loop, self._layout, self._route = loop, layout, layout.route
        self._ledger = Ledger()
        self._cases: list[Case] = []
        self._action_for = cache(self._route.costs.action_for)

    def add(self, key: str, values: Values) -> None:
        for field in values.keys() & LABEL_FIELDS:
            check_label(self._route, values[field])
        case = self._ledger.add(self._case(key, values))
        self._ledger.add(CaseText(case=case, state_json=content_json(values["text"], name="text")))
        answer = self._answer(case, values)
        if answer and answer.teacher:
            case.reference, case.reference_trains = answer.label, answer.teacher.spec.trains
        elif case.verdict and not self._route.teachers:
            case.reference, case.reference_trains = case.verdict, True
        decision = self._ledger.add(self._decision(case, answer))
        case.label, case.source = decision.label, decision.source
        self._cases.append(case)

    def commit(self) -> None:
        """Write the cases in the open transaction, which holds the loop's lock."""
        if self._route.teachers and self._layout.source.random_draw:
            _note_repeats(self._loop, self._cases)
        self._ledger.write()

    def _case(self, key: str, values: Values) -> Case:
        drawn = self._layout.source.random_draw
        draw, rate = (intake.draws.random(), COLD_RATE) if drawn else (1.0, 0.0)
        return Case(
            question_id=self._loop.pk,
            digest=digest_of(values["text"]),
            origin=Case.Origin.HISTORY,
            external_id=values.get("external_id", ""),
            segment=values.get("segment", ""),
            idempotency_key=key,
            status=Case.Status.DECIDED,
            draw=draw,
            sample_rate=rate,
            sampled=draw < rate,
            verdict=values.get("label", ""),
            outcome=values.get("outcome", ""),
        )

    def _answer(self, case: Case, values: Values) -> Answer | None:
        if "teacher" not in values:
            return None
        probabilities = values.get("probabilities")
        label = own_label(self._route, values["teacher"], probabilities)
        teacher = self._layout.teacher
        answer = Answer(case=case, teacher=teacher, label=label, probabilities=probabilities)
        return self._ledger.add(answer)

    def _decision(self, case: Case, answer: Answer | None) -> Decision:
        """Return what stands for the decision, so that a decided case always has one."""
        label, source, probabilities = case.verdict or case.outcome, Source.REVIEWER, None
        if answer and not case.verdict:
            label, source, probabilities = answer.label, Source.TEACHER, answer.probabilities
        return Decision(
            case=case,
            label=label,
            action=self._action_for(label) or "",
            probabilities=probabilities or {label: 1.0},
            shortlist=[label],
            source=source,
            reason="The label was imported.",
            policy_version=self._route.policy_version,
        )


def _note_repeats(loop: Loop, cases: Sequence[Case]) -> None:
    """Record what reusing an earlier answer would have said, for the certificate to judge."""
    identical = Case.objects.filter(
        question_id=loop.pk, digest__in={case.digest for case in cases if case.sampled}
    )
    rows = sorted(identical.values_list("pk", "digest", "reference"))
    latest = {digest: label for pk, digest, label in rows if label and pk >= loop.period_from}
    for case in cases:
        if case.sampled:
            case.earlier_label = latest.get(case.digest, "")
        latest[case.digest] = case.reference
