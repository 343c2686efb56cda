from datetime import timedelta

from jevsite.background import job
from routing.webhooks import delivering, feed


@job(every=timedelta(seconds=0.5))
def publish() -> None:
    feed.publish_events()
    delivering.sweep_deliveries()


@job()
def deliver(endpoint_id: int) -> None:
    delivering.deliver(endpoint_id=endpoint_id)


@job(every=timedelta(minutes=10))
def prune() -> None:
    feed.prune_events()
