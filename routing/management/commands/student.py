from argparse import ArgumentParser
from typing import Any

from jevsite.commands import StoreCommand
from routing.changes import COMMAND_LINE
from routing.learning.students import pin_student, unpin_student
from routing.selectors import question_named


class Command(StoreCommand):
    help = "List a question's students, or pin one. Pinning an older one rolls back to it."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("slug")
        action = parser.add_mutually_exclusive_group()
        action.add_argument("--pin", type=int, metavar="VERSION")
        action.add_argument("--unpin", action="store_true")

    def handle(self, *, slug: str, pin: int | None, unpin: bool, **_: Any) -> None:
        if pin is not None:
            pin_student(question_id=question_named(slug).pk, version=pin, by=COMMAND_LINE)
        if unpin:
            unpin_student(question_id=question_named(slug).pk, by=COMMAND_LINE)
        question = question_named(slug)
        loop, students = question.loop, question.students.defer("artifact")
        for student in students:
            roles = {
                "serving": loop.serving and loop.serving.student_id,
                "in shadow": loop.shadow and loop.shadow.student_id,
                "pinned": loop.pinned_id,
            }
            facts = [f"{student.examples} examples", *(r for r in roles if roles[r] == student.pk)]
            self.stdout.write(f"Student {student.version}: {', '.join(facts)}")
        if not loop.serving:
            self.stdout.write(f"No student serves. {loop.waiting_for}")
