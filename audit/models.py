"""What the audit has told people, so that it tells them once."""

from django.db import models
from django.db.models import Q
from django.utils import timezone

from routing.models import Question


class Alert(models.Model):
    """One episode of trouble, open until the trouble ends."""

    class Kind(models.TextChoices):
        BROKEN = "broken", "Agreement is broken"
        TEACHER_PAUSED = "teacher_paused", "A teacher is paused"
        CAP_NEAR = "cap_near", "A spending cap is nearly reached"
        OVERDUE = "overdue", "Reviews are overdue"
        OVERFLOW = "overflow", "Reviews exceed the day's capacity"

    kind = models.CharField(max_length=14, choices=Kind)
    subject = models.CharField(max_length=64, help_text="The slug of a question or a teacher.")
    question = models.ForeignKey(Question, models.CASCADE, null=True, related_name="alerts")
    message = models.TextField()
    raised_at = models.DateTimeField(default=timezone.now)
    cleared_at = models.DateTimeField(null=True)
    mail_due_at = models.DateTimeField(null=True, default=timezone.now, help_text="Until sent.")

    class Meta:
        ordering = ["-raised_at"]
        constraints = [
            models.UniqueConstraint(
                fields=["kind", "subject"], condition=Q(cleared_at=None), name="one_open_alert"
            )
        ]

    def get_absolute_url(self) -> str:
        """Return where every overseer can read about it."""
        if self.question_id is None:
            return "/audit/"
        about_reviews = self.kind in (self.Kind.OVERDUE, self.Kind.OVERFLOW)
        return f"/audit/{self.subject}/{'money/' if about_reviews else ''}"


class Announcement(models.Model):
    """The status that webhooks last heard, kept once an audit period has reached OK."""

    question = models.OneToOneField(Question, models.CASCADE, primary_key=True, related_name="+")
    status = models.CharField(max_length=12)
    made_at = models.DateTimeField(default=timezone.now)
    audit_from = models.BigIntegerField(help_text="The loop's, at that time.")
    differs_since = models.DateTimeField(null=True)
