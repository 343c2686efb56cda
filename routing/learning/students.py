"""A question's stored students: adding, pinning and forgetting them."""

from dataclasses import replace

from django.db.models import Max, QuerySet
from django.utils import timezone

from jevsite.db import writing
from jevsite.errors import Refused
from routing.changes import Author, log_change
from routing.learning.certifying import issue, put_in_service
from routing.learning.examples import descriptions, training_examples
from routing.learning.sample import score_sample, scored_sample
from routing.learning.shortcuts import learn_shortcut
from routing.models import Certificate, Change, Loop, Score, Student
from routing.routes import route_of
from routing.selectors import locked_loop
from routing.serving import ready_encoder
from routing.stats.certificate import certify
from routing.student.encoder import Encoder
from routing.student.fitting import fit

KEPT = 4


def usable_students(loop: Loop, encoder: Encoder) -> list[Student]:
    """Return, newest first, the students that know today's options and this encoder."""
    labels = set(route_of(loop).labels)
    students = _students(loop).filter(encoder=encoder.identity).order_by("-version")
    return [student for student in students if set(student.labels) == labels]


def fit_student(loop: Loop, encoder: Encoder) -> Student | None:
    """Fit and store a student. None if nothing may train, or the loop restarted meanwhile."""
    if (examples := training_examples(loop, encoder)) is None:
        return None
    route = route_of(loop)
    fitted = fit(examples, descriptions=descriptions(route, encoder))
    shortcut = learn_shortcut(loop)
    artifact = replace(fitted, shortcut=shortcut).to_bytes()
    with writing():
        latest = locked_loop(loop.pk)
        if latest.period_from != loop.period_from:
            return None
        return Student.objects.create(
            question_id=loop.pk,
            version=_last_version(loop) + 1,
            encoder=encoder.identity,
            labels=list(route.labels),
            examples=len(examples.labels),
            labels_from=loop.labels_from,
            shortcut_precision=float(shortcut.precision) if shortcut else None,
            stale_since=latest.erased_at if latest.erased_at != loop.erased_at else None,
            artifact=artifact,
        )


def forget_old_students(loop: Loop) -> None:
    """Keep the newest students, those that last served and those in use. Certificates stay."""
    promoted = Certificate.objects.filter(question_id=loop.pk, kind=Certificate.Kind.PROMOTED)
    served = dict.fromkeys(promoted.order_by("-pk").values_list("student_id", flat=True))
    in_use = [each.student_id for each in (loop.serving, loop.shadow) if each]
    newest = _students(loop).order_by("-version").values_list("pk", flat=True)[:1]
    kept = {*newest, *list(served)[:KEPT], *in_use, loop.pinned_id}
    _students(loop).exclude(pk__in=[pk for pk in kept if pk]).delete()
    Score.objects.filter(student__question_id=loop.pk, case_id__lt=loop.sample_from).delete()


def pin_student(*, question_id: int, version: int, by: Author) -> None:
    """Serve this version, old or current, and promote no other until it is unpinned.

    It needs a certificate on today's sample like any student, and the audit can still break it.
    """
    loop, encoder = Loop.objects.get(pk=question_id), ready_encoder()
    usable = usable_students(loop, encoder) if encoder else []
    student = next((each for each in usable if each.version == version), None)
    if not (student and encoder):
        raise Refused(f"Student {version} is not kept, or does not fit today's options or encoder.")
    score_sample(loop, student, encoder)
    with writing():
        loop = locked_loop(question_id)
        if not (loop.serving and loop.serving.student_id == student.pk):
            budget = route_of(loop).policy.budget
            if not (evidence := certify(scored_sample(loop, student.pk)[1], budget=budget)):
                raise Refused(f"Student {version} cannot be certified on today's sample.")
            put_in_service(loop, issue(loop, student, evidence, Certificate.Kind.PINNED))
        loop.pinned, loop.shadow, loop.due_at = student, None, timezone.now()
        loop.save()
        log_change(Change.Kind.PIN, f"Pinned student {version}.", by=by, question_id=question_id)


@writing()
def unpin_student(*, question_id: int, by: Author) -> None:
    loop = locked_loop(question_id)
    if loop.pinned_id:
        loop.pinned, loop.sample_at_certification = None, 0
        loop.save()
        log_change(Change.Kind.PIN, "Unpinned the student.", by=by, question_id=question_id)


def _students(loop: Loop) -> QuerySet[Student]:
    return Student.objects.filter(question_id=loop.pk).defer("artifact")


def _last_version(loop: Loop) -> int:
    certificates = Certificate.objects.filter(question_id=loop.pk)
    return max(
        _students(loop).aggregate(last=Max("version", default=0))["last"],
        certificates.aggregate(last=Max("student_version", default=0))["last"],
    )
