"""Who works here, in which role and on which questions."""

import secrets
from collections.abc import Collection

from axes.utils import reset as unlock

from jevsite.accounts.models import User
from jevsite.accounts.people import create_person
from jevsite.accounts.roles import Role
from jevsite.db import writing
from jevsite.errors import Refused
from review.models import Assignment, Item
from routing.changes import Author, log_change
from routing.models import Change, Question


@writing()
def add_person(
    *, username: str, role: str, questions: Collection[Question], by: Author, email: str = ""
) -> tuple[User, str]:
    """Return the new person and their password."""
    person, password = create_person(username=username, role=role, email=email)
    assign_questions(person=person, questions=questions)
    log_change(Change.Kind.ACCESS, f"Added {_access(person, questions)}.", by=by)
    return person, password


@writing()
def change_person(
    *,
    person: User,
    role: str,
    is_active: bool,
    questions: Collection[Question],
    email: str,
    by: Author,
) -> None:
    admins = User.objects.filter(role=Role.ADMIN, is_active=True).select_for_update(no_key=True)
    if list(admins) == [person] and not (is_active and role == Role.ADMIN):
        raise Refused(f"{person} is the only admin. Make someone else one first.")
    person.role, person.is_active, person.email = role, is_active, email
    person.save(update_fields=["role", "is_active", "email"])
    assign_questions(person=person, questions=questions)
    # They may no longer be able to take the cases that were kept for them.
    Item.objects.filter(assignee__isnull=False, assignee=person).update(assignee=None)
    summary = f"Set {_access(person, questions)}." if is_active else f"Deactivated {person}."
    log_change(Change.Kind.ACCESS, summary, by=by)


@writing()
def assign_questions(*, person: User, questions: Collection[Question]) -> None:
    """Make these the person's questions, and no others."""
    person.assignments.exclude(question__in=questions).delete()
    rows = [Assignment(person=person, question=question) for question in questions]
    Assignment.objects.bulk_create(rows, ignore_conflicts=True)


@writing()
def reset_password(*, person: User, by: Author) -> str:
    """Return a new password. The person's sessions, and any lockout, end with the old one."""
    person.set_password(password := secrets.token_hex(8))
    person.save(update_fields=["password"])
    unlock(username=person.username)
    log_change(Change.Kind.ACCESS, f"Reset the password of {person}.", by=by)
    return password


def _access(person: User, questions: Collection[Question]) -> str:
    slugs = ", ".join(question.slug for question in questions) or "no question"
    return f"{person} as {person.role}" + (f" of {slugs}" if person.role == Role.REVIEWER else "")
