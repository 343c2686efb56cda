"""The queue, and people's work on it. Every change is made under the question's loop lock."""

import uuid

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.utils import timezone

from routing.models import Case, Question, Referral
from routing.models.cases import label_field


class Assignment(models.Model):
    """A reviewer may work this question. Leads and admins may work them all."""

    person = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.CASCADE, related_name="assignments", db_index=False
    )
    question = models.ForeignKey(Question, models.CASCADE, related_name="assignments")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["person", "question"], name="one_assignment")
        ]


class Item(models.Model):
    """A case's place in the queue. The row stays afterwards, and holds the verdicts."""

    class Kind(models.TextChoices):
        # The first three are the kinds of `Referral`.
        WAITING = "waiting", "Caller waiting"
        FOLLOW_UP = "follow_up", "Follow-up"
        REFERENCE = "reference", "Sample"
        SPOT_CHECK = "spot_check", "Spot check"
        CORRECTION = "correction"
        GOLD = "gold"

    class State(models.TextChoices):
        OPEN = "open"
        WITH_LEAD = "with_lead"
        DONE = "done"
        DROPPED = "dropped"
        # A gold case is never finished: everyone answers it once.
        GOLD = "gold"

    UNFINISHED = (State.OPEN, State.WITH_LEAD)

    question = models.ForeignKey(Question, models.CASCADE, related_name="+", db_index=False)
    case = models.ForeignKey(Case, models.CASCADE, related_name="items")
    digest = models.CharField(max_length=32, help_text="The case's.")
    kind = models.CharField(max_length=10, choices=Kind)
    state = models.CharField(max_length=9, choices=State, default=State.OPEN)
    needed = models.PositiveSmallIntegerField(default=1, help_text="Verdicts.")
    blind = models.BooleanField(default=False)
    assignee = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+", db_index=False
    )
    gold_label = label_field()

    # What the referral said, which an undo needs after the referral has gone.
    referral = models.ForeignKey(
        Referral, models.SET_NULL, null=True, related_name="+", db_index=False
    )
    reason = models.TextField(blank=True)
    risk = models.FloatField(default=0)
    suggestion = label_field("The best model answer, if any.")
    shortlist = models.JSONField(default=list)

    since = models.DateTimeField(default=timezone.now, help_text="When the wait began.")
    turn_at = models.DateTimeField(default=timezone.now, help_text="`since`, earlier if risky.")
    expires_at = models.DateTimeField(null=True, help_text="Never, while a caller waits.")

    # Sampled cases have a share of all turns to themselves, and take them oldest first.
    sampled = models.BooleanField(default=False)
    spot_rate = models.FloatField(null=True)
    spot_until = models.DateTimeField(null=True, help_text="Set while the spot check is open.")

    final = models.ForeignKey(
        "Verdict", models.SET_NULL, null=True, related_name="+", help_text="Perhaps a twin's."
    )
    undelivered = models.BooleanField(default=False, help_text="The case does not show `final`.")

    class Meta:
        indexes = [
            models.Index(fields=["question", "state", "kind", "turn_at"], name="item_turn"),
            models.Index(fields=["question", "state", "kind", "since"], name="item_wait"),
            models.Index(
                fields=["question", "state", "case"], condition=Q(sampled=True), name="item_sample"
            ),
            models.Index(fields=["digest", "question", "state"], name="item_twin"),
            models.Index(fields=["referral", "state"], name="item_referral"),
            models.Index(
                fields=["question", "state", "turn_at"],
                condition=Q(assignee__isnull=False),
                name="item_assignee",
            ),
            models.Index(
                fields=["question", "spot_until"],
                condition=Q(spot_until__isnull=False),
                name="item_spot_check",
            ),
            models.Index(fields=["state", "expires_at"], name="item_expiry"),
            models.Index(
                fields=["question", "id"], condition=Q(undelivered=True), name="item_undelivered"
            ),
        ]
        constraints = [
            models.UniqueConstraint(fields=["case"], condition=~Q(kind="gold"), name="one_item"),
            models.UniqueConstraint(fields=["case"], condition=Q(kind="gold"), name="one_gold"),
        ]

    @property
    def is_referred(self) -> bool:
        return self.kind in Referral.Kind.values

    @property
    def is_unfinished(self) -> bool:
        return self.state in self.UNFINISHED


class Lease(models.Model):
    """One person's turn at an item. A hold or a skip ends by itself, at `expires_at`."""

    class State(models.TextChoices):
        HELD = "held"
        ANSWERED = "answered"
        SKIPPED = "skipped"
        UNDONE = "undone"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    item = models.ForeignKey(Item, models.CASCADE, related_name="leases")
    question = models.ForeignKey(Question, models.CASCADE, related_name="+", db_index=False)
    digest = models.CharField(max_length=32, db_index=True, help_text="The case's.")
    person = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, related_name="+", db_index=False
    )
    state = models.CharField(max_length=8, choices=State, default=State.HELD)
    ruling = models.BooleanField(default=False, help_text="A lead's turn, which is final.")
    blind = models.BooleanField()
    taken_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField()
    ended_at = models.DateTimeField(null=True, help_text="Of an answer or a skip not undone.")

    class Meta:
        indexes = [
            models.Index(fields=["question", "state", "expires_at"], name="lease_held"),
            models.Index(fields=["person", "question", "ended_at"], name="lease_latest"),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["item", "person", "ruling"],
                condition=~Q(state="undone"),
                name="one_turn_each",
            )
        ]


class Verdict(models.Model):
    """A person's answer. It is never changed: an undo or an amendment withdraws it."""

    item = models.ForeignKey(Item, models.CASCADE, related_name="verdicts")
    # A lead's correction has none.
    lease = models.OneToOneField(Lease, models.CASCADE, null=True, related_name="verdict")
    question = models.ForeignKey(Question, models.CASCADE, related_name="+", db_index=False)
    person = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, related_name="+", db_index=False
    )
    label = label_field('Blank for "cannot tell".')
    note = models.TextField(blank=True)
    ruling = models.BooleanField(default=False)
    blind = models.BooleanField(default=False)
    seconds = models.FloatField(null=True, help_text="From seeing the case to answering.")
    created_at = models.DateTimeField(default=timezone.now)
    withdrawn_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [models.Index(fields=["question", "created_at"], name="verdict_recent")]


class SpotCursor(models.Model):
    """The last case of a question that has been considered for a spot check."""

    question = models.OneToOneField(
        Question, models.CASCADE, primary_key=True, related_name="spot_cursor"
    )
    last_case = models.BigIntegerField(default=0)


class Recall(models.Model):
    """An order to decide some cases again. It is counted first, and runs once confirmed."""

    question = models.ForeignKey(Question, models.CASCADE, related_name="+")
    student_version = models.PositiveIntegerField(null=True, blank=True)
    policy_version = models.PositiveIntegerField(null=True, blank=True)
    since = models.DateTimeField()
    until = models.DateTimeField()
    author = models.CharField(max_length=160)
    created_at = models.DateTimeField(auto_now_add=True)

    total = models.PositiveIntegerField(null=True)
    started_at = models.DateTimeField(null=True)
    recalled = models.PositiveIntegerField(default=0)
    last_case = models.BigIntegerField(default=0)
    finished_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        versions = {"student": self.student_version, "policy": self.policy_version}
        return " under ".join(f"{name} {n}" for name, n in versions.items() if n is not None)
