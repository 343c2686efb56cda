"""Records that are only ever added to: totals, changes and events."""

from django.db import models
from django.utils import timezone


class Tally(models.Model):
    """Hourly totals, by the hour in which the cases arrived. Pages sum these, never cases.

    Writers add rows, which takes no lock; a job later merges them. Sums are right throughout.
    """

    class Kind(models.TextChoices):
        # First decisions. `amount` is the number of errors that their probabilities predict.
        STUDENT = "student"
        REUSED = "reused", "A teacher's earlier answer"
        STANDING = "standing", "A standing verdict"
        TEACHER = "teacher"
        REVIEWER = "reviewer"
        FALLBACK = "fallback"
        # A teacher's answers, background ones included. `amount` is their recorded cost.
        ASKED = "asked"
        # Cases that reached a teacher only because they were sampled.
        ASKED_FOR_SAMPLE = "asked_for_sample"
        REFERRED = "referred"
        # Cases that people worked on, each once: for a spot check alone, or for any other reason.
        CHECKED = "checked"
        REVIEWED = "reviewed"
        NOVEL = "novel"
        # Cases that a student looked at and left to others; with STUDENT, all that it saw.
        DECLINED = "declined"
        # What a live question would have done, in observe mode.
        OBSERVED = "observed"
        WOULD_SAVE = "would_save"
        WOULD_DIFFER = "would_differ"
        WOULD_REFER = "would_refer"

    question = models.ForeignKey("Question", models.CASCADE, related_name="tallies", db_index=False)
    hour = models.DateTimeField()
    segment = models.CharField(max_length=100, blank=True)
    kind = models.CharField(max_length=16, choices=Kind)
    teacher = models.CharField(max_length=64, blank=True, help_text="Its slug, for ASKED.")
    count = models.BigIntegerField(default=1)
    amount = models.FloatField(default=0)
    merged = models.BooleanField(default=False)

    class Meta:
        indexes = [
            models.Index(fields=["question", "hour"], name="tally_hour"),
            models.Index(fields=["id"], condition=models.Q(merged=False), name="tally_unmerged"),
        ]


class Change(models.Model):
    """Who changed what. The loop's own promotions and breaks are here too."""

    class Kind(models.TextChoices):
        QUESTION = "question"
        POLICY = "policy"
        MODE = "mode"
        TEACHER = "teacher"
        CALIBRATION = "calibration"
        PROMOTION = "promotion"
        PIN = "pin"
        SUSPENSION = "suspension"
        BREAK = "break"
        ACCESS = "access"
        WEBHOOK = "webhook"
        DATA = "data"

    question = models.ForeignKey("Question", models.SET_NULL, null=True, related_name="changes")
    kind = models.CharField(max_length=11, choices=Kind)
    author = models.CharField(max_length=160)
    summary = models.TextField()
    created_at = models.DateTimeField(default=timezone.now, db_index=True)


class Event(models.Model):
    """The outbox: written in the same transaction as what it reports."""

    class Kind(models.TextChoices):
        DECIDED = "case.decided"
        CORRECTED = "case.corrected"
        ERASED = "case.erased"
        STATUS_CHANGED = "question.status_changed"
        ALERT = "alert.raised"

    kind = models.CharField(max_length=23, choices=Kind)
    question = models.ForeignKey(
        "Question", models.CASCADE, null=True, related_name="+", db_index=False
    )
    decision = models.ForeignKey("Decision", models.CASCADE, null=True, related_name="+")
    data = models.JSONField(null=True, help_text="For events that are not about a decision.")
    created_at = models.DateTimeField(default=timezone.now)
    # Ids can commit out of order, so a reader's cursor follows this, which is given afterwards.
    position = models.BigIntegerField(null=True, unique=True)
