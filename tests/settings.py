"""The product's own settings on a temporary store. TEST_DATABASE_URL picks PostgreSQL."""

import atexit
import os
import shutil
import tempfile

for name in [name for name in os.environ if name.startswith("JEVSITE_")]:
    del os.environ[name]
folder = tempfile.mkdtemp(prefix="jevsite-test-")
atexit.register(shutil.rmtree, folder, ignore_errors=True)
os.environ.update(
    JEVSITE_DATA_DIR=folder,
    DATABASE_URL=os.environ.get("TEST_DATABASE_URL", ""),
    REDIS_URL="",
    # Playwright keeps an event loop running in the thread that the tests query from.
    DJANGO_ALLOW_ASYNC_UNSAFE="true",
)

from jevsite.settings import *  # noqa: E402, F403
from jevsite.settings import DATABASES  # noqa: E402

if not os.environ["DATABASE_URL"]:
    # A file, not memory, so that threads contend as they do in service.
    DATABASES["default"]["TEST"] = {"NAME": DATABASES["default"]["NAME"]}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
