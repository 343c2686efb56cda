from argparse import ArgumentParser
from typing import Any

from jevsite.commands import StoreCommand
from routing.changes import COMMAND_LINE
from routing.configuring.policies import set_mode
from routing.models import Question
from routing.selectors import question_named


class Command(StoreCommand):
    help = "Set a question's mode."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("slug")
        parser.add_argument("mode", choices=Question.Mode.values)

    def handle(self, *, slug: str, mode: str, **_: Any) -> None:
        set_mode(question_id=question_named(slug).pk, mode=mode, by=COMMAND_LINE)
        self.stdout.write(f"The mode of {slug} is {mode}.")
