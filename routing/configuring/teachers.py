"""Saving teachers."""

from django.utils import timezone

from jevsite.accounts.models import User
from jevsite.db import writing
from jevsite.errors import Refused
from routing.changes import Author, log_change
from routing.loop import restamp, suspend
from routing.models import Case, Change, Loop, Question, Teacher
from routing.routes import route_of
from routing.selectors import locked_loop
from routing.specs.teacher import TeacherSpec

# The settings that say whose answers these are.
IDENTITY = ("kind", "model", "path")


@writing()
def save_teacher(*, slug: str, spec: TeacherSpec, by: Author) -> bool:
    """Create or update a teacher, and say whether anything changed. A change lifts its pause."""
    earlier = Teacher.objects.select_for_update(no_key=True).filter(slug=slug).first()
    if earlier and earlier.spec == spec:
        return False
    if earlier and "caller" in (spec.kind, earlier.spec.kind) and spec.kind != earlier.spec.kind:
        raise Refused(f"The teacher {slug} cannot change to or from caller. Use a new name.")
    if spec.default:
        for other in Teacher.objects.filter(is_default=True).exclude(slug=slug):
            save_teacher(
                slug=other.slug, spec=other.spec.model_copy(update={"default": False}), by=by
            )
    fields = {
        "settings": spec.model_dump(mode="json"),
        "is_default": spec.default,
        "edited_in_site": isinstance(by, User),
        "failures": 0,
        "trouble": "",
        "paused_until": None,
        "next_call_at": None,
    }
    teacher, _ = Teacher.objects.update_or_create(slug=slug, defaults=fields)
    if earlier:
        _follow_teacher(teacher, earlier.spec, by)
    log_change(Change.Kind.TEACHER, _teacher_change(slug, earlier, spec), by=by)
    return True


def _follow_teacher(teacher: Teacher, earlier: TeacherSpec, by: Author) -> None:
    """Bring the questions that use a changed teacher into line with it."""
    for question in Question.objects.select_related("policy").order_by("pk"):
        if not (question.policy and teacher.slug in question.policy.spec.teachers):
            continue
        loop = restamp(locked_loop(question.pk))
        if teacher.spec.trains != earlier.trains:
            _set_training(loop, teacher, by)
        if any(getattr(teacher.spec, key) != getattr(earlier, key) for key in IDENTITY):
            suspend(loop, f"The teacher {teacher} is now another model.", by=by)


def _set_training(loop: Loop, teacher: Teacher, by: Author) -> None:
    barred = [each.pk for each in route_of(loop).teachers if not each.spec.trains]
    cases = Case.objects.filter(question_id=loop.pk, answers__teacher=teacher)
    cases.exclude(answers__teacher__in=barred).update(reference_trains=True)
    loop.labels_at_fit, loop.due_at = 0, timezone.now()
    loop.save()
    if not teacher.spec.trains:
        cases.update(reference_trains=False)
        loop.pinned = None
        suspend(loop, f"Training on the teacher {teacher} is no longer permitted.", by=by)
        loop.question.students.all().delete()


def _teacher_change(slug: str, earlier: Teacher | None, spec: TeacherSpec) -> str:
    if earlier is None:
        return f"Added the teacher {slug}."
    changed = [name for name, value in spec if value != getattr(earlier.spec, name)]
    return f"Changed {', '.join(changed)} of the teacher {slug}."
