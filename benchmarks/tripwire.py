"""The `jevsite` command, with a way to catch a trainer half-way through a fit.

A small fit is over too soon to hit from outside. Once a file named `hold` appears in the data
folder, the next one stops, with its kernel tuned and its head unfitted, and renames the file to
`held.PID`. The trainer is a spawned process, so it imports this module too.

With `SHORT_LEASES` set, a killed process's work is taken over within a few seconds.
"""

import os
import threading
from contextlib import suppress
from datetime import timedelta
from pkgutil import resolve_name
from typing import Any
from unittest.mock import patch

import django
from django.conf import settings

from jevsite.__main__ import main

FIT_HEAD = "routing.student.fitting.fit_head"
LEASES = (
    "routing.learning.lease.LEASE",
    "routing.limits.LEASE_MARGIN",
    "routing.webhooks.delivering.LEASE",
)


def _lay() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "jevsite.settings"
    django.setup()
    fit_head = resolve_name(FIT_HEAD)

    def fit_head_unless_held(*arrays: Any, **options: Any) -> Any:
        with suppress(FileNotFoundError):
            (settings.DATA_DIR / "hold").rename(settings.DATA_DIR / f"held.{os.getpid()}")
            threading.Event().wait()
        return fit_head(*arrays, **options)

    patch(FIT_HEAD, fit_head_unless_held).start()
    for lease in LEASES if "SHORT_LEASES" in os.environ else ():
        patch(lease, timedelta(seconds=3)).start()


_lay()

if __name__ == "__main__":
    main()
