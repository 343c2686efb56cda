"""The `jevsite` command."""

import os
import sys
from contextlib import ExitStack
from tempfile import TemporaryDirectory

from django.core.management import execute_from_command_line

THROWAWAY_COMMANDS = {"demo", "replay"}


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "jevsite.settings"
    with ExitStack() as stack:
        # Settings open the store, so these commands are pointed elsewhere before any are read.
        if THROWAWAY_COMMANDS.intersection(sys.argv[1:2]):
            folder = stack.enter_context(TemporaryDirectory(prefix="jevsite-"))
            os.environ.update(JEVSITE_DATA_DIR=folder, JEVSITE_THROWAWAY="true")
            for name in ("DATABASE_URL", "REDIS_URL", "JEVSITE_SITE_URL"):
                os.environ.pop(name, None)
        execute_from_command_line(["jevsite", *sys.argv[1:]])


if __name__ == "__main__":
    main()
