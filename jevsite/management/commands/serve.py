import os
from argparse import ArgumentParser
from typing import Any

from django.conf import settings

from jevsite.accounts.models import SharedSecret, User
from jevsite.commands import StoreCommand
from jevsite.wsgi import require_free_port, serve


class Command(StoreCommand):
    help = "Migrate the store and serve the site and API. Embedded, also run the background work."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default="127.0.0.1")
        parser.add_argument("--port", type=int, default=8000)

    def handle(self, *, host: str, port: int, **_: Any) -> None:
        require_free_port(host, port)
        if settings.ENV.database_url and not settings.ENV.secret_key:
            # Hosts may share no folder, so the first one's key serves all. The server's process
            # reads its settings afresh.
            shared = SharedSecret.objects.get_or_create(
                pk=1, defaults={"key": settings.SECRET_KEY}
            )[0]
            os.environ["JEVSITE_SECRET_KEY"] = shared.key
        self.stdout.write(f"Serving http://{host}:{port}/ (data folder: {settings.DATA_DIR})")
        if settings.CELERY_BROKER_URL:
            self.stdout.write("Background work is left to `jevsite worker`.")
        if not User.objects.exists():
            self.stdout.write("Nobody can sign in yet: run `jevsite createuser NAME --role admin`.")
        self.stdout.flush()
        serve(host=host, port=port)
