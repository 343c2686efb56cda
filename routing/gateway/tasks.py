from datetime import timedelta

from jevsite.background import job
from routing.gateway import undeclared


@job(every=timedelta(minutes=10))
def forget_provisional() -> None:
    undeclared.forget_provisional()
