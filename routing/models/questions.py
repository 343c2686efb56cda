"""What an admin configures: teachers, questions and their policies."""

import json
from functools import cached_property, lru_cache

from django.db import models
from django.utils import timezone

from routing.specs.policy import PolicySpec
from routing.specs.teacher import TeacherSpec


# A teacher's row is read anew for each call, and checking its settings costs more than the query.
@lru_cache(256)
def _teacher_spec(settings: str) -> TeacherSpec:
    return TeacherSpec.model_validate(json.loads(settings))


class Teacher(models.Model):
    slug = models.SlugField(max_length=64, unique=True)
    settings = models.JSONField(help_text="A TeacherSpec.")
    is_default = models.BooleanField(default=False)
    edited_in_site = models.BooleanField(default=False)

    # Shared by all workers.
    failures = models.PositiveIntegerField(default=0, help_text="In a row.")
    trouble = models.TextField(blank=True)
    paused_until = models.DateTimeField(null=True)
    answered_at = models.DateTimeField(null=True)
    next_call_at = models.DateTimeField(null=True)
    spent = models.FloatField(default=0, help_text="On the day `spent_on`.")
    spent_on = models.DateField(null=True)

    class Meta:
        ordering = ["slug"]
        constraints = [
            models.UniqueConstraint(
                fields=["is_default"],
                condition=models.Q(is_default=True),
                name="one_default_teacher",
            )
        ]

    def __str__(self) -> str:
        return self.slug

    @cached_property
    def spec(self) -> TeacherSpec:
        return _teacher_spec(json.dumps(self.settings))

    @property
    def spent_today(self) -> float:
        return self.spent if self.spent_on == timezone.localdate() else 0.0

    @property
    def is_over_cap(self) -> bool:
        return self.spec.daily_cap is not None and self.spent_today >= self.spec.daily_cap

    @property
    def is_paused(self) -> bool:
        """True from a pause until the next good answer, though single calls probe meanwhile."""
        return self.paused_until is not None or self.is_over_cap


class QuestionQuerySet(models.QuerySet["Question"]):
    def listed(self) -> "QuestionQuerySet":
        return self.filter(provisional=False).select_related("policy", "loop")


class Question(models.Model):
    class Type(models.TextChoices):
        CHOICE = "choice"
        NOUL = "noul", "Yes or no"
        SCORE = "score"

    class Mode(models.TextChoices):
        LIVE = "live"
        STUDENT_OFF = "student-off", "Student off"
        OBSERVE = "observe"

    slug = models.SlugField(max_length=64, unique=True)
    type = models.CharField(max_length=6, choices=Type)
    instructions = models.JSONField(null=True)
    guidelines = models.TextField(blank=True, help_text="For reviewers only.")
    fingerprint = models.CharField(max_length=32, help_text="Of what is asked.")
    # Empty only inside the transaction that creates the question.
    policy = models.ForeignKey("Policy", models.SET_NULL, null=True, related_name="+")
    mode = models.CharField(max_length=11, choices=Mode, default=Mode.LIVE)
    provisional = models.BooleanField(default=False, help_text="Undeclared, not yet repeated.")
    asked_at = models.DateTimeField(null=True, help_text="Last, while it was provisional.")
    edited_in_site = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)

    objects = QuestionQuerySet.as_manager()

    class Meta:
        ordering = ["slug"]

    def __str__(self) -> str:
        return self.slug


class Wording(models.Model):
    """A way in which a question is or was put. The drop-in recognises each of them."""

    question = models.ForeignKey(Question, models.CASCADE, related_name="wordings")
    fingerprint = models.CharField(max_length=32)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["fingerprint", "question"], name="one_wording")
        ]


class Option(models.Model):
    """One label of a question. The key is stable; a retired option keeps its row."""

    question = models.ForeignKey(Question, models.CASCADE, related_name="options")
    key = models.CharField(max_length=200)
    description = models.JSONField(null=True)
    position = models.PositiveSmallIntegerField()
    retired = models.BooleanField(default=False)

    class Meta:
        ordering = ["position"]
        constraints = [models.UniqueConstraint(fields=["question", "key"], name="one_option_key")]


class Policy(models.Model):
    """A question's teachers, contracts and costs. A change is a new version."""

    question = models.ForeignKey(Question, models.CASCADE, related_name="policies")
    version = models.PositiveIntegerField()
    settings = models.JSONField(help_text="A PolicySpec.")
    author = models.CharField(max_length=160)
    note = models.TextField(blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["question", "version"], name="one_policy_version")
        ]

    @cached_property
    def spec(self) -> PolicySpec:
        return PolicySpec.model_validate(self.settings)
