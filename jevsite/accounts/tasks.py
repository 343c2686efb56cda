from datetime import timedelta

from django.contrib.sessions.backends.db import SessionStore

from jevsite.background import job
from jevsite.db import writing


@job(every=timedelta(hours=1))
def prune_sessions() -> None:
    with writing(flush=False):
        SessionStore.clear_expired()
