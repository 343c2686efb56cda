import json
import os
from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand

from jevsite.environment import Environment, variable_of
from routing.specs.teacher import KEY_PREFIX


class Command(BaseCommand):
    help = "Print the settings in force, without their secrets. The database is not opened."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--json", action="store_true", dest="as_json")

    def handle(self, *, as_json: bool, **_: Any) -> None:
        values = {variable_of(name): value for name, value in settings.ENV.shown().items()}
        values |= {name: "…" for name in sorted(os.environ) if name.startswith(KEY_PREFIX)}
        if as_json:
            self.stdout.write(json.dumps(values, indent=2))
        else:
            for name, value in values.items():
                shown = value if isinstance(value, str) else json.dumps(value)
                note = "" if os.environ.get(name) else "  (default)"
                self.stdout.write(f"{name:32}{shown}{note}")
        known = {*values, *map(variable_of, Environment.model_fields)}
        for name in sorted(os.environ):
            if name.startswith("JEVSITE_") and name not in known:
                self.stderr.write(f"{name} is set, but jevsite has no such setting.")
