"""A long generated history for one question, written straight into the tables.

It stands for a warm question: a student that took most cases, a 2% sample, spot checks and a
queue. No student is stored, so it suits pages and exports, not answering.
"""

import json
import random
import uuid
from collections import Counter, defaultdict
from datetime import datetime, timedelta
from typing import Any

from django.db import connection, models
from django.utils import timezone

from jevsite.db import writing
from jevsite.rows import execute
from routing.bulk.inserts import insert_rows
from routing.configuring.files import apply_site
from routing.models import (
    Answer,
    Case,
    CaseText,
    Decision,
    Loop,
    Question,
    Referral,
    Tally,
    Teacher,
)
from routing.specs.question import SiteSpec

LABELS = [f"option_{number:02}" for number in range(77)]
SEGMENTS = ["email", "chat", "form"]
SAMPLE_RATE, SPOT_RATE = 0.02, 0.01
CERTIFYING = 4000
BATCH = 20_000


def generate_history(*, cases: int, waiting: int = 0, days: int = 90) -> Question:
    """Fill a new store, whose ids start at 1. The last `waiting` cases are still with people."""
    teacher = {"kind": "jev", "base_url": "http://127.0.0.1:9", "training_permitted": True}
    question = {"type": "choice", "criteria": dict.fromkeys(LABELS), "teachers": ["main"]}
    apply_site(site=SiteSpec.parse({"teachers": {"main": teacher}, "questions": {"big": question}}))
    history = _History(Question.objects.get().pk, Teacher.objects.get().pk)
    start, step = timezone.now() - timedelta(days=days), timedelta(days=days) / cases
    for pk in range(1, cases + 1):
        history.add(pk, start + pk * step, waits=pk > cases - waiting)
        if pk % BATCH == 0 or pk == cases:
            history.write()
    history.finish()
    Loop.objects.update(
        base_rate=SAMPLE_RATE,
        lowest_rate=SAMPLE_RATE,
        sample_from=max(cases - int(CERTIFYING / SAMPLE_RATE), 0),
        due_at=None,
    )
    return Question.objects.get()


class _History:
    def __init__(self, question_id: int, teacher_id: int) -> None:
        self.question_id, self.teacher_id = question_id, teacher_id
        self.random = random.Random(0)
        self.rows: defaultdict[type[models.Model], list[dict[str, Any]]] = defaultdict(list)
        self.counts: Counter[tuple[datetime, str, str]] = Counter()

    def add(self, pk: int, at: datetime, *, waits: bool) -> None:
        chance, truth = self.random.random, self.random.choice(LABELS)
        draw, segment = chance(), self.random.choice(SEGMENTS)
        said, sure = self._answer(truth)
        local, _ = self._answer(said, lowest=0.97)
        by_student, sampled = not waits and chance() < 0.7, draw < SAMPLE_RATE
        referred = waits or (not by_student and sure < 0.7)
        source = "student" if by_student else "reviewer" if referred else "teacher"
        label = {"student": local, "teacher": said, "reviewer": truth}[source]
        spot, asked = draw < SPOT_RATE and not waits, sampled or not by_student
        self.rows[Case].append(
            {
                "public_id": uuid.UUID(int=self.random.getrandbits(128), version=4),
                "question_id": self.question_id,
                "digest": f"{pk:032x}",
                "external_id": f"ticket-{pk}",
                "segment": segment,
                "created_at": at,
                "status": "with_reviewer" if waits else "decided",
                "label": "" if waits else label,
                "source": "" if waits else source,
                "draw": draw,
                "sample_rate": SAMPLE_RATE,
                "sampled": sampled,
                "audited": True,
                "local_label": local if by_student else "",
                "student_version": 1,
                "reference": said if asked else "",
                "reference_trains": asked,
                "verdict": truth if spot or (referred and not waits) else "",
                "referred": referred,
                "spot_rate": SPOT_RATE if spot else None,
            }
        )
        text = json.dumps(f"Generated ticket {pk}, which is about {truth} and little else.")
        self.rows[CaseText].append({"case_id": pk, "state_json": text})
        row = {"case_id": pk, "created_at": at}
        if asked:
            student = _distribution(local, 0.98 if by_student else 0.6)
            self.rows[Answer].append(row | {"teacher_id": None} | student)
            self.rows[Answer].append(
                row | {"teacher_id": self.teacher_id} | _distribution(said, sure)
            )
        if waits:
            referral = {"kind": "waiting", "reason": "Generated.", "risk": chance(), "label": said}
            self.rows[Referral].append(row | referral | {"shortlist": [said]})
        else:
            decision = {"action": label, "source": source, "policy_version": 1}
            claim = {"student": 0.98, "teacher": sure, "reviewer": 1.0}[source]
            self.rows[Decision].append(row | decision | _distribution(label, claim))
        kinds = {
            source: not waits,
            "asked": asked,
            "referred": referred,
            "reviewed": referred and not waits,
            "checked": spot and not referred,
            "declined": not by_student,
        }
        hour = at.replace(minute=0, second=0, microsecond=0)
        self.counts.update((hour, segment, kind) for kind, applies in kinds.items() if applies)

    def _answer(self, right: str, *, lowest: float = 0.3) -> tuple[str, float]:
        sure = round(1 - (1 - lowest) * self.random.random() ** 6, 2)
        return right if self.random.random() < sure else self.random.choice(LABELS), sure

    @writing(flush=False)
    def write(self) -> None:
        for model, rows in self.rows.items():
            insert_rows(model, rows)
        self.rows.clear()

    def finish(self) -> None:
        Tally.objects.bulk_create(
            Tally(
                question_id=self.question_id,
                hour=hour,
                segment=segment,
                kind=kind,
                teacher="main" if kind == "asked" else "",
                count=count,
                merged=True,
            )
            for (hour, segment, kind), count in self.counts.items()
        )
        if connection.vendor == "postgresql":
            execute("ANALYZE")


def _distribution(label: str, top: float) -> dict[str, Any]:
    rival = LABELS[LABELS.index(label) - 1]
    return {"label": label, "probabilities": {label: top, rival: round(1 - top, 2)}}
