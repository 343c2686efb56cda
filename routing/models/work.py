"""Work that is still owed. A row goes when its work is done, so these tables stay small."""

from django.db import models
from django.utils import timezone

from routing.models.cases import label_field


class Ask(models.Model):
    """A case waiting for one teacher."""

    class Priority(models.IntegerChoices):
        LIVE = 0
        SAMPLE = 1
        BULK = 2

    case = models.OneToOneField("Case", models.CASCADE, related_name="ask")
    teacher = models.ForeignKey("Teacher", models.PROTECT, related_name="asks", db_index=False)
    priority = models.PositiveSmallIntegerField(choices=Priority)
    bundle = models.UUIDField(null=True, db_index=True, help_text="Asks that share one call.")
    due_at = models.DateTimeField(default=timezone.now)
    lease = models.UUIDField(null=True)
    leased_until = models.DateTimeField(null=True)
    attempts = models.PositiveIntegerField(default=0)
    failed_at = models.DateTimeField(null=True)
    strikes = models.PositiveIntegerField(default=0, help_text="Failures while others succeeded.")

    class Meta:
        indexes = [
            models.Index(fields=["teacher", "priority", "due_at"], name="ask_next"),
            models.Index(fields=["teacher", "leased_until"], name="ask_leased"),
        ]


class Referral(models.Model):
    """A case that needs a person. `review` reads these and settles them through `routing`."""

    class Kind(models.TextChoices):
        WAITING = "waiting", "The caller is waiting"
        FOLLOW_UP = "follow_up", "The caller was given an unsure answer"
        REFERENCE = "reference", "A sampled case of a question that has no teacher"

    case = models.OneToOneField("Case", models.CASCADE, related_name="referral")
    kind = models.CharField(max_length=9, choices=Kind)
    reason = models.TextField()
    risk = models.FloatField(help_text="The expected cost that a verdict would save.")
    label = label_field("The best model answer, if any.")
    shortlist = models.JSONField(default=list)
    created_at = models.DateTimeField(default=timezone.now)
    admitted = models.BooleanField(default=False, help_text="`review` has queued it.")

    class Meta:
        indexes = [
            models.Index(fields=["id"], condition=models.Q(admitted=False), name="referral_new")
        ]


class StandingVerdict(models.Model):
    """A verdict that also answers identical inputs, until it expires."""

    question = models.ForeignKey("Question", models.CASCADE, related_name="+", db_index=False)
    digest = models.CharField(max_length=32)
    case = models.ForeignKey("Case", models.CASCADE, related_name="+")
    expires_at = models.DateTimeField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["question", "digest"], name="one_standing_verdict")
        ]
