from argparse import ArgumentParser
from typing import Any
from uuid import UUID

from jevsite.commands import StoreCommand
from jevsite.errors import Refused
from routing.changes import COMMAND_LINE
from routing.erasure.requests import erase_cases, erase_external_id
from routing.models import Case, Question
from routing.selectors import question_named


class Command(StoreCommand):
    help = "Erase a case, or all cases with an external_id. This cannot be undone."

    def add_arguments(self, parser: ArgumentParser) -> None:
        which = parser.add_mutually_exclusive_group(required=True)
        which.add_argument("--id", type=UUID)
        which.add_argument("--external-id")
        parser.add_argument("--question", metavar="SLUG", help="look in this question only")

    def handle(self, *, id: UUID | None, external_id: str, question: str | None, **_: Any) -> None:
        questions = Question.objects.all()
        if question is not None:
            questions = questions.filter(pk=question_named(question).pk)
        if id is None:
            count = erase_external_id(external_id=external_id, questions=questions, by=COMMAND_LINE)
        elif case := Case.objects.filter(public_id=id, question__in=questions).first():
            count = erase_cases(question_id=case.question_id, public_ids=[id], by=COMMAND_LINE)
        else:
            count = 0
        if not count:
            raise Refused(f"There is no case {id or f'with the external_id {external_id!r}'}.")
        self.stdout.write(f"Erased {count} {'case' if count == 1 else 'cases'}.")
