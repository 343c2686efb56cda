"""The cases that certify a student, and what students make of them."""

import numpy as np
from django.db.models import F, QuerySet

from jevsite.db import writing
from routing.learning.embeddings import read_cases
from routing.models import Case, Loop, Score, Student
from routing.routes import route_of
from routing.serving import load_student, predict
from routing.stats.certificate import ALWAYS, NEVER, Sample, reuse_is_safe
from routing.student.encoder import Encoder

# With fewer repeats than this and no student, reuse would save too little to be worth an audit.
COMMON_REPEATS = 0.05


def reserved_cases(loop: Loop) -> QuerySet[Case]:
    """Return the sampled cases that have not left certification, and so may not train."""
    return Case.objects.filter(question_id=loop.pk, sampled=True, pk__gte=loop.sample_from)


def sample_cases(loop: Loop) -> QuerySet[Case]:
    """Return the cases that certify, oldest first.

    They stop at the oldest pending reference. Hard cases take longest, so the ones already
    answered beyond it are an easier set than the traffic.
    """
    cases = reserved_cases(loop).order_by("pk")
    pending = cases.filter(awaits_reference=True).values_list("pk", flat=True).first()
    return cases if pending is None else cases.filter(pk__lt=pending)


def score_sample(loop: Loop, student: Student, encoder: Encoder) -> None:
    """Store what the student says of each case in the sample that it has not yet seen."""
    scored = set(student.scores.values_list("case_id", flat=True))
    unscored = [pk for pk in sample_cases(loop).values_list("pk", flat=True) if pk not in scored]
    if not unscored:
        return
    # A case whose text is gone gets a score with no label.
    scores = {pk: Score(student=student, case_id=pk, confidence=NEVER) for pk in unscored}
    if rows := list(read_cases(unscored, encoder)):
        ids, texts, embeddings = zip(*rows, strict=True)
        probabilities, confidences = predict(
            load_student(student), texts, lambda: np.array(embeddings)
        )
        for pk, raw, confidence in zip(ids, probabilities, confidences, strict=True):
            scores[pk].label, scores[pk].confidence = student.labels[raw.argmax()], confidence
            scores[pk].probabilities = raw.astype(np.float32).tobytes()
    with writing(flush=False):
        Score.objects.bulk_create(scores.values(), ignore_conflicts=True)


def scored_sample(loop: Loop, student_id: int) -> tuple[list[int], Sample]:
    """Return the case ids and the sample, as far as the student has been scored on it.

    A repeat that would be given the teacher's earlier answer is judged on that answer, so one
    certificate covers both ways of answering locally. A missing reference matches nothing.
    """
    scores = Score.objects.filter(student_id=student_id).values_list("case", "confidence", "label")
    said = {pk: (confidence, label) for pk, confidence, label in scores}
    ids, confidences, differs, inputs = [], [], [], []
    rows = sample_cases(loop).values_list(
        "pk", "digest", "reference", "earlier_label", "local_label"
    )
    for pk, digest, reference, earlier, served in rows:
        if pk not in said:
            break
        confidence, label = (ALWAYS, earlier) if loop.reuse and earlier else said[pk]
        if not label:
            # Erased, perhaps because it went wrong: a loss on arrival stays one for every student.
            if served in ("", reference):
                continue
            confidence, label = ALWAYS, served
        ids.append(pk)
        confidences.append(confidence)
        differs.append(label != reference)
        inputs.append(digest)
    return ids, Sample(np.array(confidences, float), np.array(differs, bool), np.array(inputs))


def judge_reuse(loop: Loop) -> None:
    """Set, without saving, whether identical inputs get the teacher's earlier answer."""
    route, cases = route_of(loop), sample_cases(loop)
    size, repeats = cases.count(), cases.exclude(earlier_label="")
    losses = repeats.exclude(earlier_label=F("reference")).count()
    possible = bool(route.teachers and not route.caller and route.policy.target_agreement)
    loop.reuse = possible and reuse_is_safe(losses=losses, cases=size, budget=route.policy.budget)
    loop.repeats_common = repeats.count() > COMMON_REPEATS * size
