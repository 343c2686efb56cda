"""Turning existing labels into cases that were decided elsewhere.

They teach, and a random draw of them certifies. No caller was answered, so they raise no event,
count in no total and are never audited.
"""

import uuid
from collections import defaultdict
from collections.abc import Sequence
from functools import cache

from django.db.models import Model

from routing import intake
from routing.bulk.inserts import insert_rows
from routing.bulk.layout import LABEL_FIELDS, Layout, Values
from routing.bulk.staging import imported_cases
from routing.cascade import own_label
from routing.content import content_json, digest_of
from routing.models import Answer, Case, CaseText, Decision, Loop, Source
from routing.stats.schedule import COLD_RATE
from routing.submissions import check_label


class History:
    """Labelled rows that are stored together or not at all, as `Intake` stores new cases."""

    size = 800

    def __init__(self, loop: Loop, layout: Layout) -> None:
        self._loop, self._route = loop, layout.route
        self._source, self._teacher = layout.source, layout.teacher
        self._action_for = cache(layout.route.costs.action_for)
        # By table, then by the idempotency key of the case.
        self._rows: defaultdict[type[Model], dict[str, Values]] = defaultdict(dict)

    def add(self, key: str, values: Values) -> None:
        for field in values.keys() & LABEL_FIELDS:
            check_label(self._route, values[field])
        answer = self._answer(values)
        decision = self._decision(values, answer)
        self._rows[CaseText][key] = {"state_json": content_json(values["text"], name="text")}
        self._rows[Decision][key] = decision
        if answer:
            self._rows[Answer][key] = answer
        self._rows[Case][key] = {
            "public_id": uuid.uuid4(),
            "idempotency_key": key,
            "digest": digest_of(values["text"]),
            "external_id": values.get("external_id", ""),
            "segment": values.get("segment", ""),
            "label": decision["label"],
            "source": decision["source"],
            **self._draw(),
            **self._authorities(values, answer),
        }

    def commit(self) -> None:
        """Write the cases in the open transaction, which holds the loop's lock."""
        cases = list(self._rows[Case].values())
        if self._route.teachers and self._source.random_draw:
            _note_repeats(self._loop, cases)
        decided = Case.Status.DECIDED
        insert_rows(
            Case, cases, question_id=self._loop.pk, origin=Case.Origin.HISTORY, status=decided
        )
        ids = imported_cases(self._source, self._rows[Case])
        shared: dict[type[Model], Values] = {
            CaseText: {},
            Answer: {"teacher_id": self._teacher and self._teacher.pk},
            Decision: {"policy_version": self._route.policy_version, "reason": "Imported label."},
        }
        for table, fields in shared.items():
            rows = [{"case_id": ids[key], **row} for key, row in self._rows[table].items()]
            insert_rows(table, rows, **fields)

    def _draw(self) -> Values:
        draw, rate = (intake.draws.random(), COLD_RATE) if self._source.random_draw else (1.0, 0.0)
        return {"draw": draw, "sample_rate": rate, "sampled": draw < rate}

    def _answer(self, values: Values) -> Values | None:
        if "teacher" not in values:
            return None
        probabilities = values.get("probabilities")
        label = own_label(self._route, values["teacher"], probabilities)
        return {"label": label, "probabilities": probabilities}

    def _authorities(self, values: Values, answer: Values | None) -> Values:
        verdict = values.get("label", "")
        if answer and self._teacher:
            reference, trains = answer["label"], self._teacher.spec.trains
        else:
            reference = "" if self._route.teachers else verdict
            trains = bool(reference)
        said = {"verdict": verdict, "outcome": values.get("outcome", "")}
        return {"reference": reference, "reference_trains": trains, **said}

    def _decision(self, values: Values, answer: Values | None) -> Values:
        """Return what stands for the decision, so that a decided case always has one."""
        if answer and "label" not in values:
            label, source, probabilities = answer["label"], Source.TEACHER, answer["probabilities"]
        else:
            label, source = values.get("label") or values["outcome"], Source.REVIEWER
            probabilities = None
        return {
            "label": label,
            "action": self._action_for(label) or "",
            "probabilities": probabilities or {label: 1.0},
            "shortlist": [label],
            "source": source,
        }


def _note_repeats(loop: Loop, cases: Sequence[Values]) -> None:
    """Record what reusing an earlier answer would have said, for the certificate to judge."""
    digests = {case["digest"] for case in cases if case["sampled"]}
    identical = Case.objects.filter(question_id=loop.pk, digest__in=digests)
    rows = sorted(identical.values_list("pk", "digest", "reference"))
    latest = {digest: label for pk, digest, label in rows if label and pk >= loop.period_from}
    for case in cases:
        case["earlier_label"] = latest.get(case["digest"], "") if case["sampled"] else ""
        latest[case["digest"]] = case["reference"]
