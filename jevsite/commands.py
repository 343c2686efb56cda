"""What every management command shares."""

from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError
from django.db import OperationalError

from jevsite.db import migrate
from jevsite.errors import Refused


class StoreCommand(BaseCommand):
    """A command that works on an empty data folder, and reports a refusal without a traceback."""

    requires_system_checks = []

    def execute(self, *args: Any, **options: Any) -> str | None:
        try:
            migrate()
            return super().execute(*args, **options)
        except Refused as error:
            raise CommandError(str(error)) from None
        except OperationalError as error:
            raise CommandError(f"The database is unavailable: {error}") from None


class ThrowawayCommand(StoreCommand):
    """A command that fills a store with its own data, and so must never be given a real one."""

    def execute(self, *args: Any, **options: Any) -> str | None:
        if not settings.THROWAWAY:
            raise CommandError("Run this as `jevsite COMMAND`, which gives it a temporary store.")
        return super().execute(*args, **options)
