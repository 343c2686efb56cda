from datetime import timedelta

from jevsite.background import job, stopping
from review import admission, recalls, upkeep


@job(every=timedelta(seconds=2))
def admit_cases() -> None:
    while admission.admit_cases() and not stopping.is_set():
        pass


@job(every=timedelta(seconds=5))
def apply_fallbacks() -> None:
    upkeep.apply_fallbacks()


@job(every=timedelta(seconds=10))
def deliver_verdicts() -> None:
    upkeep.deliver_verdicts()


@job(every=timedelta(seconds=30))
def expire_items() -> None:
    upkeep.expire_items()


@job(every=timedelta(seconds=30))
def advance_recalls() -> None:
    recalls.advance_recalls()
