"""Students, the evidence for them, and where each question's learning loop stands."""

import uuid

from django.db import models

from routing.models.cases import label_field


class Student(models.Model):
    question = models.ForeignKey("Question", models.CASCADE, related_name="students")
    version = models.PositiveIntegerField()
    stamp = models.UUIDField(default=uuid.uuid4, help_text="Keys each process's loaded copy.")
    encoder = models.CharField(max_length=255)
    labels = models.JSONField(help_text="The option keys, in the artifact's order.")
    examples = models.PositiveIntegerField()
    labels_from = models.BigIntegerField(default=0, help_text="As its loop's, when it was fitted.")
    shortcut_precision = models.FloatField(null=True, help_text="Null if it has no shortcut.")
    created_at = models.DateTimeField(auto_now_add=True)
    stale_since = models.DateTimeField(null=True, help_text="Text it may have learned was erased.")
    # Last, so that SQLite reads the other columns without walking through it.
    artifact = models.BinaryField()

    class Meta:
        ordering = ["version"]
        constraints = [
            models.UniqueConstraint(fields=["question", "version"], name="one_student_version")
        ]


class Score(models.Model):
    """What a student says of a sampled case. With these, a new target needs no model run."""

    student = models.ForeignKey(Student, models.CASCADE, related_name="scores", db_index=False)
    case = models.ForeignKey("Case", models.CASCADE, related_name="scores")
    label = label_field()
    confidence = models.FloatField(help_text="Negative for a novel input.")
    probabilities = models.BinaryField(null=True, help_text="float32, in the student's order.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["student", "case"], name="one_score")]


class Certificate(models.Model):
    """A threshold and the evidence for it. It outlives its student."""

    class Kind(models.TextChoices):
        CANDIDATE = "candidate", "Certified for shadow"
        PROMOTED = "promoted", "Promoted after shadow"
        TIGHTENED = "tightened", "Tightened on a larger sample"
        REDERIVED = "rederived", "Derived again for a new policy or calibration"
        PINNED = "pinned", "Pinned by an admin"

    question = models.ForeignKey("Question", models.CASCADE, related_name="certificates")
    student = models.ForeignKey(Student, models.SET_NULL, null=True, related_name="certificates")
    student_version = models.PositiveIntegerField()
    policy_version = models.PositiveIntegerField()
    kind = models.CharField(max_length=9, choices=Kind)
    budget = models.FloatField()
    threshold = models.FloatField()
    cases = models.PositiveIntegerField()
    losses = models.PositiveIntegerField()
    bound = models.FloatField()
    coverage = models.FloatField()
    created_at = models.DateTimeField(auto_now_add=True)


class Calibration(models.Model):
    """Each tier's calibration against people, as fitted at one time. Never changed."""

    question = models.ForeignKey("Question", models.CASCADE, related_name="calibrations")
    tuning = models.JSONField(help_text="A Tuning.")
    created_at = models.DateTimeField(auto_now_add=True)


class Loop(models.Model):
    """Where a question's learning stands. Services lock this row first, before any case."""

    question = models.OneToOneField("Question", models.CASCADE, primary_key=True)
    stamp = models.UUIDField(default=uuid.uuid4, help_text="Changes with the question's Route.")
    calibration = models.ForeignKey(Calibration, models.SET_NULL, null=True, related_name="+")
    worths = models.JSONField(default=list, help_text="Of asking each teacher, then a person.")

    # What answers locally.
    serving = models.ForeignKey(Certificate, models.SET_NULL, null=True, related_name="+")
    shadow = models.ForeignKey(Certificate, models.SET_NULL, null=True, related_name="+")
    pinned = models.ForeignKey(Student, models.SET_NULL, null=True, related_name="+")
    reuse = models.BooleanField(default=False, help_text="Earlier answers are safe to reuse.")
    repeats_common = models.BooleanField(default=False)
    waiting_for = models.TextField(blank=True, help_text="Why no student serves.")

    # Sampling.
    base_rate = models.FloatField()
    lowest_rate = models.FloatField(help_text="Since `audit_from`.")
    burst_left = models.PositiveSmallIntegerField(default=0)
    surprise = models.FloatField(default=0, help_text="Evidence that the teachers have changed.")
    audited = models.BigIntegerField(default=0)

    # Case ids at which things start. They only ever rise.
    labels_from = models.BigIntegerField(default=0, help_text="Earlier references never train.")
    period_from = models.BigIntegerField(default=0, help_text="Earlier answers are not reused.")
    audit_from = models.BigIntegerField(default=0, help_text="Earlier cases are not audited.")
    sample_from = models.BigIntegerField(default=0, help_text="Earlier cases never certify.")
    shadow_from = models.BigIntegerField(default=0, help_text="The candidate's fresh cases.")
    broken_at = models.DateTimeField(null=True, help_text="Until a student serves again.")
    teacher_models = models.JSONField(default=dict, help_text="The last each teacher reported.")

    # Training.
    labels = models.PositiveIntegerField(default=0, help_text="Given since the last break.")
    labels_at_fit = models.PositiveIntegerField(default=0)
    sample_at_certification = models.PositiveIntegerField(default=0)
    verdicts_at_calibration = models.PositiveIntegerField(default=0)
    erased_at = models.DateTimeField(null=True, help_text="When text was last erased.")
    due_at = models.DateTimeField(null=True, help_text="When the trainer should next look.")
    leased_until = models.DateTimeField(null=True)
