from datetime import datetime, timedelta
from urllib.parse import urlsplit

from django.db import models
from django.urls import reverse
from django.utils import timezone

RETRY_FOR = timedelta(days=1)


class Feed(models.Model):
    """One row, whose lock puts the events in a single order."""

    last = models.BigIntegerField(default=0, help_text="The highest position given so far.")
    pruned = models.BigIntegerField(default=0, help_text="The highest position deleted.")


class Endpoint(models.Model):
    """A receiver of webhooks."""

    url = models.URLField(max_length=2000)
    kinds = models.JSONField(default=list, help_text="Of event; empty for all.")
    questions = models.JSONField(default=list, help_text="Slugs it is limited to; empty for all.")
    enabled = models.BooleanField(default=True)
    secret = models.CharField(max_length=100)
    old_secret = models.CharField(max_length=100, blank=True)
    old_secret_until = models.DateTimeField(null=True)
    created_at = models.DateTimeField(auto_now_add=True)

    # Shared by all workers.
    failures = models.PositiveIntegerField(default=0, help_text="Rounds in a row with no success.")
    trouble = models.TextField(blank=True)
    next_round_at = models.DateTimeField(default=timezone.now)
    leased_until = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        """Leave the path out: it often holds a token."""
        return f"webhook {self.pk} ({self.host})"

    def get_absolute_url(self) -> str:
        return reverse("webhooks:detail", args=[self.pk])

    @property
    def host(self) -> str:
        return urlsplit(self.url).netloc

    @property
    def state(self) -> str:
        return "off" if not self.enabled else "failing" if self.failures else "on"

    @property
    def secrets(self) -> list[str]:
        overlap = self.old_secret_until and self.old_secret_until > timezone.now()
        return [self.secret, self.old_secret] if overlap else [self.secret]

    def wants(self, kind: str, slug: str | None) -> bool:
        return (not self.kinds or kind in self.kinds) and (
            not self.questions or slug in self.questions
        )


def retry_deadline() -> datetime:
    return timezone.now() + RETRY_FOR


class Delivery(models.Model):
    """One event owed to one endpoint, and how its last attempt went."""

    class Status(models.TextChoices):
        PENDING = "pending"
        DELIVERED = "delivered"
        FAILED = "failed"

    endpoint = models.ForeignKey(Endpoint, models.CASCADE, related_name="deliveries")
    event = models.ForeignKey(
        "routing.Event", models.CASCADE, related_name="deliveries", db_index=False
    )
    status = models.CharField(max_length=9, choices=Status, default=Status.PENDING)
    due_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField(default=retry_deadline)
    attempts = models.PositiveIntegerField(default=0)
    attempted_at = models.DateTimeField(null=True)
    result = models.TextField(blank=True)

    class Meta:
        indexes = [models.Index(fields=["endpoint", "status", "due_at"], name="delivery_next")]
        constraints = [models.UniqueConstraint(fields=["event", "endpoint"], name="one_delivery")]
