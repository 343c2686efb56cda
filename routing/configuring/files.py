"""Applying a TOML file of teachers and questions, all or nothing."""

import tomllib
from pathlib import Path

from jevsite.db import writing
from jevsite.errors import Conflict, Refused
from routing.changes import COMMAND_LINE
from routing.configuring.policies import publish_policy
from routing.configuring.questions import create_question, reword_question
from routing.configuring.teachers import save_teacher
from routing.models import Question, Teacher
from routing.specs.question import QuestionSpec, SiteSpec
from routing.specs.teacher import TeacherSpec


def read_site(path: Path) -> SiteSpec:
    """Read a file. The path of a recorded teacher is taken from the file's own folder."""
    try:
        site = SiteSpec.parse(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except (OSError, ValueError, RecursionError) as error:
        raise Refused(f"{path} cannot be read as UTF-8 TOML: {error}") from None
    teachers = {slug: _located(spec, path.parent) for slug, spec in site.teachers.items()}
    return site.model_copy(update={"teachers": teachers})


@writing()
def apply_site(*, site: SiteSpec, force: bool = False) -> list[str]:
    """Return a line for each thing that changed. What the file does not name is left alone."""
    if len(defaults := [slug for slug, spec in site.teachers.items() if spec.default]) > 1:
        raise Refused(f"Only one teacher can be the default, not {' and '.join(defaults)}.")
    # Workers lock a teacher and then a loop, so every teacher is locked before any loop is.
    list(Teacher.objects.select_for_update(no_key=True).order_by("pk"))
    changes = []
    for slug, teacher in site.teachers.items():
        edited = Teacher.objects.filter(slug=slug, edited_in_site=True).exists()
        if save_teacher(slug=slug, spec=teacher, by=COMMAND_LINE):
            changes.append(_allowed(f"teacher {slug}", overwrites=edited and not force))
    for slug, spec in site.questions.items():
        question = Question.objects.filter(slug=slug).first()
        try:
            changed = _save_question(slug, question, spec)
        except Refused as error:
            raise Refused(f"questions.{slug}: {error}") from None
        if changed:
            edited = question is not None and question.edited_in_site
            changes.append(_allowed(f"question {slug}", overwrites=edited and not force))
    return changes


def _save_question(slug: str, question: Question | None, spec: QuestionSpec) -> bool:
    if question is None:
        create_question(slug=slug, wording=spec, policy=spec, by=COMMAND_LINE)
        return True
    reworded = reword_question(question_id=question.pk, wording=spec, by=COMMAND_LINE)
    return bool(publish_policy(question_id=question.pk, spec=spec, by=COMMAND_LINE)) or reworded


def _allowed(name: str, *, overwrites: bool) -> str:
    if overwrites:
        raise Conflict(f"The {name} was changed in the site. Use --force to overwrite that.")
    return f"Saved the {name}."


def _located(spec: TeacherSpec, folder: Path) -> TeacherSpec:
    if not spec.path:
        return spec
    if not (path := (folder / spec.path).resolve()).is_file():
        raise Refused(f"A recorded teacher's file, {path}, does not exist.")
    return spec.model_copy(update={"path": str(path)})
