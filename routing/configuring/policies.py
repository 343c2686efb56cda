"""Publishing policies, and switching a question's mode."""

from django.utils import timezone

from jevsite.accounts.models import User
from jevsite.db import writing
from jevsite.errors import Conflict, Refused
from routing.asking import reroute_asks
from routing.changes import Author, log_change
from routing.learning.certifying import rederive
from routing.learning.references import resettle_sample
from routing.learning.worths import current_worths
from routing.loop import restamp, restart_audit, suspend
from routing.models import Change, Loop, Policy, Question, Teacher
from routing.routes import route_of
from routing.selectors import locked_loop
from routing.specs.policy import PolicySpec


@writing()
def publish_policy(
    *, question_id: int, spec: PolicySpec, by: Author, note: str = "", based_on: int | None = None
) -> Policy | None:
    """Make `spec` the policy in force, with thresholds derived for it. None if it already is.

    `based_on` is the version that the author was looking at; a newer one is a conflict.
    """
    loop = locked_loop(question_id)
    question = Question.objects.select_related("policy").get(pk=question_id)
    earlier = question.policy
    if earlier and based_on not in (None, earlier.version):
        raise Conflict(f"{earlier.author} has published version {earlier.version} meanwhile.")
    if earlier and earlier.spec.stored() == spec.stored():
        return None
    check_policy(question, spec)
    question.policy = policy = Policy.objects.create(
        question=question,
        version=earlier.version + 1 if earlier else 1,
        settings=spec.stored(),
        author=str(by),
        note=note,
    )
    question.edited_in_site = isinstance(by, User)
    question.save()
    if not question.provisional:
        summary = f"Published policy {policy.version}. {note}".strip()
        log_change(Change.Kind.POLICY, summary, by=by, question_id=question_id)
    restamp(loop)
    if earlier and _changes_reference(earlier.spec, spec):
        suspend(loop, "The teachers, or the cut-off, changed.", by=by)
    if earlier and spec.budget < earlier.spec.budget:
        restart_audit(loop)
    reroute_asks(loop)
    follow_change(loop)
    return policy


def follow_change(loop: Loop) -> None:
    """Derive from the stored sample all that depends on the policy or the calibration."""
    loop.worths = current_worths(loop)
    resettle_sample(loop)
    rederive(loop)
    loop.due_at = timezone.now()
    loop.save()


def check_policy(question: Question, spec: PolicySpec) -> None:
    teachers = Teacher.objects.in_bulk(spec.teachers, field_name="slug")
    if unknown := [slug for slug in spec.teachers if slug not in teachers]:
        raise Refused(f"There is no teacher named {unknown[0]!r}.")
    if sum(teacher.spec.kind == "caller" for teacher in teachers.values()) > 1:
        raise Refused("A question can have only one caller teacher.")
    if spec.cutoff is not None and question.type != Question.Type.NOUL:
        raise Refused("Only a noul question has a cutoff.")
    spec.check_labels(set(question.options.values_list("key", flat=True)))


def _changes_reference(earlier: PolicySpec, spec: PolicySpec) -> bool:
    """Say whether the stored sample lacks answers that the new policy would settle on."""
    added = set(spec.teachers) - set(earlier.teachers)
    emptied = bool(earlier.teachers) and not spec.teachers
    return bool(added) or emptied or spec.cutoff != earlier.cutoff


@writing()
def set_mode(*, question_id: int, mode: str, by: Author) -> None:
    loop = locked_loop(question_id)
    if mode == Question.Mode.OBSERVE and not route_of(loop).teachers:
        raise Refused("A question with no teacher has no answers to observe.")
    if Question.objects.filter(pk=question_id).exclude(mode=mode).update(mode=mode):
        loop.due_at = timezone.now()
        restamp(loop)
        log_change(Change.Kind.MODE, f"Set the mode to {mode}.", by=by, question_id=question_id)
