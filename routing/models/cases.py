"""Cases, what each tier said of them, and what their callers were told."""

import json
import uuid
from functools import cached_property

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.utils import timezone

from routing.teachers.base import Content


class Source(models.TextChoices):
    STUDENT = "student"
    TEACHER = "teacher"
    REVIEWER = "reviewer"
    FALLBACK = "fallback"


def label_field(help_text: str = "") -> "models.CharField[str, str]":
    """Return a column for an option's key, blank where there is none."""
    return models.CharField(max_length=200, blank=True, help_text=help_text)


class Case(models.Model):
    """The narrow row that lists and statistics read. Its `id` gives the order of arrival."""

    class Status(models.TextChoices):
        DECIDED = "decided"
        WITH_TEACHER = "with_teacher"
        WITH_REVIEWER = "with_reviewer"

    class Origin(models.TextChoices):
        API = "api", "REST API"
        GATEWAY = "gateway", "Jev drop-in"
        BULK = "bulk", "Batch or file"
        HISTORY = "history", "Imported label"

    public_id = models.UUIDField(default=uuid.uuid4, unique=True)
    question = models.ForeignKey("Question", models.CASCADE, related_name="cases", db_index=False)
    digest = models.CharField(max_length=32, help_text="Equal for identical inputs.")
    origin = models.CharField(max_length=7, choices=Origin, default=Origin.API)
    external_id = models.CharField(max_length=255, blank=True)
    segment = models.CharField(max_length=100, blank=True)
    needs_person = models.BooleanField(default=False, help_text="The caller asked for one.")
    idempotency_key = models.CharField(max_length=255, blank=True)
    request_digest = models.CharField(max_length=32, blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    # The latest decision, in brief.
    status = models.CharField(max_length=13, choices=Status, default=Status.WITH_TEACHER)
    label = label_field()
    source = models.CharField(max_length=8, choices=Source, blank=True)

    # The draw.
    draw = models.FloatField()
    sample_rate = models.FloatField()
    sampled = models.BooleanField()

    # How things stood on arrival. The audit scores this, whatever is fitted later.
    audited = models.BooleanField(default=False, help_text="Local answers were in service.")
    local_label = label_field("The local answer that was accepted, if any.")
    earlier_label = label_field("The reference of the last identical input.")
    student_version = models.PositiveIntegerField(null=True)
    novel = models.BooleanField(default=False, help_text="Unlike all that the student knew.")

    # What the authorities said, lowest first.
    awaits_reference = models.BooleanField(default=False)
    reference = label_field("Blank also where the teachers failed for good.")
    reference_trains = models.BooleanField(default=False)
    verdict = label_field()
    outcome = label_field()

    # How the verdict came about, which gives its weight in an estimate.
    referred = models.BooleanField(default=False, help_text="The cascade sent it to people.")
    spot_rate = models.FloatField(null=True, help_text="If a spot check, its chance of being one.")

    class Meta:
        indexes = [
            models.Index(fields=["question", "id"], name="case_order"),
            models.Index(fields=["question", "digest", "id"], name="case_input"),
            models.Index(
                fields=["question", "digest", "id"],
                condition=Q(reference__gt=""),
                name="case_answered",
            ),
            models.Index(fields=["question", "id"], condition=Q(sampled=True), name="case_sample"),
            models.Index(
                fields=["question", "id"],
                condition=Q(sampled=True, awaits_reference=True),
                name="case_pending",
            ),
            models.Index(
                fields=["question", "id"], condition=Q(verdict__gt=""), name="case_verdict"
            ),
            models.Index(
                fields=["question", "id"], condition=Q(outcome__gt=""), name="case_outcome"
            ),
            models.Index(
                fields=["external_id"], condition=Q(external_id__gt=""), name="case_external_id"
            ),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["question", "idempotency_key"],
                condition=Q(idempotency_key__gt=""),
                name="one_case_per_idempotency_key",
            )
        ]

    def __str__(self) -> str:
        return str(self.public_id)

    @cached_property
    def decision(self) -> "Decision | None":
        """The decision in force. For many cases at once, prefetch `decisions`."""
        if self.status != Case.Status.DECIDED:
            return None
        return list(self.decisions.all())[-1]

    @property
    def is_loss(self) -> bool:
        return bool(self.local_label and self.reference) and self.local_label != self.reference


class CaseText(models.Model):
    """What the caller sent, apart from the case so that lists stay fast and text can be erased."""

    case = models.OneToOneField(Case, models.CASCADE, primary_key=True, related_name="text")
    # JSON as text: PostgreSQL's jsonb would reorder the keys that people and models read.
    state_json = models.TextField()
    context_json = models.TextField(blank=True, help_text="Shown to reviewers, never to models.")
    source_url = models.TextField(blank=True)

    @cached_property
    def state(self) -> Content:
        return json.loads(self.state_json)

    @cached_property
    def context(self) -> Content | None:
        return json.loads(self.context_json) if self.context_json else None


class Embedding(models.Model):
    """An input as one encoder reads it; a cache, shared by all questions."""

    digest = models.CharField(max_length=32)
    encoder = models.CharField(max_length=255)
    vector = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["digest", "encoder"], name="one_embedding")]


class Answer(models.Model):
    """A model's answer as it gave it, before calibration. With no teacher, it is the student's."""

    case = models.ForeignKey(Case, models.CASCADE, related_name="answers")
    teacher = models.ForeignKey("Teacher", models.PROTECT, null=True, related_name="answers")
    model = models.CharField(max_length=200, blank=True)
    label = label_field()
    probabilities = models.JSONField(null=True, help_text="Without zeros; null for a bare label.")
    failure = models.TextField(blank=True, help_text="Why there is no label.")
    input_tokens = models.PositiveIntegerField(default=0)
    output_tokens = models.PositiveIntegerField(default=0)
    cost = models.FloatField(default=0)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["case", "teacher"], name="one_answer")]


class Decision(models.Model):
    """What the caller gets. Never overwritten: a correction is the next `number`."""

    case = models.ForeignKey(Case, models.CASCADE, related_name="decisions", db_index=False)
    number = models.PositiveSmallIntegerField(default=1)
    label = label_field()
    action = models.CharField(max_length=200, blank=True)
    probabilities = models.JSONField(default=dict, help_text="Without zeros.")
    shortlist = models.JSONField(default=list)
    source = models.CharField(max_length=8, choices=Source)
    reason = models.TextField()
    policy_version = models.PositiveIntegerField()
    student_version = models.PositiveIntegerField(null=True)
    teacher_model = models.CharField(max_length=200, blank=True)
    person = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+", db_index=False
    )
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint(fields=["case", "number"], name="one_decision")]
