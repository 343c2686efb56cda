"""A throwaway store. Call `open_store()` before importing anything that needs Django.

`benchmarks.history.generate_history` then fills it quickly.
"""

import atexit
import os
import shutil
import tempfile


def open_store(database_url: str = "") -> None:
    """Set Django up on a temporary folder, or on an empty PostgreSQL database."""
    folder = tempfile.mkdtemp(prefix="jevsite-benchmark-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    os.environ.update(
        DJANGO_SETTINGS_MODULE="jevsite.settings",
        JEVSITE_DATA_DIR=folder,
        DATABASE_URL=database_url,
        REDIS_URL="",
    )
    import django

    django.setup()
    from jevsite.db import migrate

    migrate()
