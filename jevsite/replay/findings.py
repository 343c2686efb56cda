"""What a replay found. The record holds the teacher's label for every case, so counts are exact."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from audit.status import question_status
from jevsite.replay.playback import Playback
from routing.learning.sample import scored_sample
from routing.models import Answer, Case, Change, Question
from routing.stats.risk_coverage import coverage_by_target
from routing.teachers.base import Opinion

TARGETS = (0.9, 0.93, 0.95, 0.97, 0.98, 0.99, 0.995)
LAST = 2000


@dataclass(frozen=True)
class Findings:
    """The arrays have one entry for each case, in order."""

    saved: NDArray[np.bool_]
    local: NDArray[np.bool_]
    differs: NDArray[np.bool_]
    summary: dict[str, Any]


def gather_findings(playback: Playback) -> Findings:
    question = Question.objects.listed().get()
    asked = set(Answer.objects.exclude(teacher=None).values_list("case_id", flat=True))
    cases = list(Case.objects.order_by("pk").values_list("pk", "label", "local_label", "referred"))
    records = [playback.played[pk] for pk, *_ in cases]
    _, served, local, referred = np.array(cases, dtype=object).T
    said = np.array([r.said.label if isinstance(r.said, Opinion) else "" for r in records], object)
    saved = np.array([pk not in asked for pk, *_ in cases])
    differs = (local != "") & (local != said)
    lately = min(LAST, math.ceil(len(cases) / 4))
    status = question_status(question)
    summary = {
        "cases": len(cases),
        "teacher_calls": len(asked),
        "calls_avoided": float(saved.mean()),
        "last_cases": lately,
        "calls_avoided_lately": float(saved[-lately:].mean()),
        "first_saved_at": int(saved.argmax()) + 1 if saved.any() else None,
        "coverage": float((local != "").mean()),
        "differing": int(differs.sum()),
        "agreement": 1 - float(differs.mean()),
        "target_agreement": question.policy and question.policy.spec.target_agreement,
        "sent_to_people": int(referred.sum()),
        "accuracy": _accuracy(np.array([r.truth or "" for r in records], object), said, served),
        "breaks": Change.objects.filter(kind=Change.Kind.BREAK).count(),
        "audit": status["agreement"],
        "waiting_for": None if question.loop.serving else question.loop.waiting_for,
        "coverage_by_target": _coverage_by_target(question),
    }
    return Findings(saved, local != "", differs, summary)


def _accuracy(truth: NDArray, said: NDArray, served: NDArray) -> dict[str, Any] | None:
    """Compare both on the same cases: those with a gold label that were decided by a model."""
    known = (truth != "") & (served != "")
    if not known.any():
        return None
    return {
        "n": int(known.sum()),
        "teacher": float(np.mean(said[known] == truth[known])),
        "cascade": float(np.mean(served[known] == truth[known])),
    }


def _coverage_by_target(question: Question) -> list[dict[str, float]]:
    serving = question.loop.serving
    student = (
        serving.student_id if serving else question.students.values_list("pk", flat=True).last()
    )
    if student is None:
        return []
    coverages = coverage_by_target(scored_sample(question.loop, student)[1], TARGETS)
    return [{"target": t, "coverage": c} for t, c in zip(TARGETS, coverages, strict=True)]
