"""An import is checked whole into these tables, and only then fed to the cascade."""

import json
from typing import Any

from django.db import models
from django.urls import reverse
from django.utils import timezone


class Import(models.Model):
    class Kind(models.TextChoices):
        CASES = "cases", "Cases to answer"
        LABELS = "labels", "Labels or a teacher's log"

    class Status(models.TextChoices):
        READING = "reading", "Checking"
        READY = "ready", "Ready to import"
        RUNNING = "running", "Importing"
        DONE = "done"
        FAILED = "failed"
        CANCELLED = "cancelled"

    question = models.ForeignKey("routing.Question", models.CASCADE, related_name="imports")
    kind = models.CharField(max_length=6, choices=Kind)
    name = models.CharField(max_length=255)
    size = models.BigIntegerField(null=True, help_text="Of an upload, in bytes.")
    encoding = models.TextField(blank=True)
    columns = models.JSONField(default=dict, help_text="By field, where the admin named them.")
    teacher = models.CharField(max_length=64, blank=True, help_text="Whose log it is.")
    random_draw = models.BooleanField(default=False)
    author = models.CharField(max_length=160)
    created_at = models.DateTimeField(auto_now_add=True)

    status = models.CharField(max_length=9, choices=Status, default=Status.READING)
    leased_until = models.DateTimeField(default=timezone.now)
    readings = models.PositiveSmallIntegerField(default=0, help_text="Begun so far.")
    error = models.TextField(blank=True)
    fields = models.JSONField(default=list, help_text="Those that the file has values for.")

    # Each row counts under one of the first three.
    new = models.PositiveIntegerField(default=0)
    repeated = models.PositiveIntegerField(default=0, help_text="Imported before.")
    rejected = models.PositiveIntegerField(default=0)
    added = models.PositiveIntegerField(default=0, help_text="Of the new rows, so far.")

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("bulk:detail", args=[self.pk])

    @property
    def is_busy(self) -> bool:
        return self.status in (Import.Status.READING, Import.Status.RUNNING)

    @property
    def is_open(self) -> bool:
        return self.is_busy or self.status == Import.Status.READY


class Part(models.Model):
    """A piece of an uploaded file, kept here because web and worker may share no disk."""

    source = models.ForeignKey(Import, models.CASCADE, related_name="parts")
    data = models.BinaryField()


class StagedRow(models.Model):
    """A checked row that is not yet a case."""

    source = models.ForeignKey(Import, models.CASCADE, related_name="rows", db_index=False)
    line = models.PositiveIntegerField()
    turn = models.BigIntegerField(help_text="Rows are fed in this order.")
    key = models.CharField(max_length=50, db_index=True, help_text="Its case's idempotency key.")
    # JSON as text: PostgreSQL's jsonb would reorder the keys that people and models read.
    values_json = models.TextField()

    class Meta:
        indexes = [models.Index(fields=["source", "turn"], name="staged_row_turn")]

    @property
    def values(self) -> dict[str, Any]:
        return json.loads(self.values_json)


class Rejection(models.Model):
    source = models.ForeignKey(Import, models.CASCADE, related_name="rejections")
    line = models.PositiveIntegerField()
    reason = models.TextField()

    class Meta:
        ordering = ["line"]

    def __str__(self) -> str:
        return f"Line {self.line}: {self.reason}"
