from datetime import timedelta

from jevsite import db
from jevsite.background import job


@job(every=timedelta(seconds=1))
def checkpoint() -> None:
    db.checkpoint()
