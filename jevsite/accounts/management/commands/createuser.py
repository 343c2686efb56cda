from argparse import ArgumentParser
from typing import Any

from jevsite.accounts.people import create_person
from jevsite.accounts.roles import Role
from jevsite.commands import StoreCommand


class Command(StoreCommand):
    help = "Add a person and print their first password."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("username")
        parser.add_argument("--role", choices=Role.values, default=Role.REVIEWER)
        parser.add_argument("--email", default="", help="where an admin's alerts go")

    def handle(self, *, username: str, role: str, email: str, **_: Any) -> None:
        user, password = create_person(username=username, role=role, email=email)
        self.stdout.write(f"Added {user} as {role}. Their password: {password}")
