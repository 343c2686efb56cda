import uuid

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("routing", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="SpotCursor",
            fields=[
                (
                    "question",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="spot_cursor",
                        serialize=False,
                        to="routing.question",
                    ),
                ),
                ("last_case", models.BigIntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="Item",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("digest", models.CharField(help_text="The case's.", max_length=32)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("waiting", "Caller waiting"),
                            ("follow_up", "Follow-up"),
                            ("reference", "Sample"),
                            ("spot_check", "Spot check"),
                            ("correction", "Correction"),
                            ("gold", "Gold"),
                        ],
                        max_length=10,
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("open", "Open"),
                            ("with_lead", "With Lead"),
                            ("done", "Done"),
                            ("dropped", "Dropped"),
                            ("gold", "Gold"),
                        ],
                        default="open",
                        max_length=9,
                    ),
                ),
                ("needed", models.PositiveSmallIntegerField(default=1, help_text="Verdicts.")),
                ("blind", models.BooleanField(default=False)),
                ("gold_label", models.CharField(blank=True, max_length=200)),
                ("reason", models.TextField(blank=True)),
                ("risk", models.FloatField(default=0)),
                (
                    "suggestion",
                    models.CharField(
                        blank=True, help_text="The best model answer, if any.", max_length=200
                    ),
                ),
                ("shortlist", models.JSONField(default=list)),
                (
                    "since",
                    models.DateTimeField(
                        default=django.utils.timezone.now, help_text="When the wait began."
                    ),
                ),
                (
                    "turn_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, help_text="`since`, earlier if risky."
                    ),
                ),
                (
                    "expires_at",
                    models.DateTimeField(help_text="Never, while a caller waits.", null=True),
                ),
                ("sampled", models.BooleanField(default=False)),
                ("spot_rate", models.FloatField(null=True)),
                (
                    "spot_until",
                    models.DateTimeField(help_text="Set while the spot check is open.", null=True),
                ),
                (
                    "undelivered",
                    models.BooleanField(default=False, help_text="The case does not show `final`."),
                ),
                (
                    "assignee",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "case",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="items",
                        to="routing.case",
                    ),
                ),
                (
                    "question",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="routing.question",
                    ),
                ),
                (
                    "referral",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="routing.referral",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Lease",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("digest", models.CharField(db_index=True, help_text="The case's.", max_length=32)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("held", "Held"),
                            ("answered", "Answered"),
                            ("skipped", "Skipped"),
                            ("undone", "Undone"),
                        ],
                        default="held",
                        max_length=8,
                    ),
                ),
                (
                    "ruling",
                    models.BooleanField(default=False, help_text="A lead's turn, which is final."),
                ),
                ("blind", models.BooleanField()),
                ("taken_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("expires_at", models.DateTimeField()),
                (
                    "ended_at",
                    models.DateTimeField(help_text="Of an answer or a skip not undone.", null=True),
                ),
                (
                    "item",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="leases",
                        to="review.item",
                    ),
                ),
                (
                    "person",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "question",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="routing.question",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Recall",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("student_version", models.PositiveIntegerField(blank=True, null=True)),
                ("policy_version", models.PositiveIntegerField(blank=True, null=True)),
                ("since", models.DateTimeField()),
                ("until", models.DateTimeField()),
                ("author", models.CharField(max_length=160)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("total", models.PositiveIntegerField(null=True)),
                ("started_at", models.DateTimeField(null=True)),
                ("recalled", models.PositiveIntegerField(default=0)),
                ("last_case", models.BigIntegerField(default=0)),
                ("finished_at", models.DateTimeField(null=True)),
                (
                    "question",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="routing.question",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Verdict",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "label",
                    models.CharField(
                        blank=True, help_text='Blank for "cannot tell".', max_length=200
                    ),
                ),
                ("note", models.TextField(blank=True)),
                ("ruling", models.BooleanField(default=False)),
                ("blind", models.BooleanField(default=False)),
                (
                    "seconds",
                    models.FloatField(help_text="From seeing the case to answering.", null=True),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("withdrawn_at", models.DateTimeField(null=True)),
                (
                    "item",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="verdicts",
                        to="review.item",
                    ),
                ),
                (
                    "lease",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="verdict",
                        to="review.lease",
                    ),
                ),
                (
                    "person",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "question",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="routing.question",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="item",
            name="final",
            field=models.ForeignKey(
                help_text="Perhaps a twin's.",
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="review.verdict",
            ),
        ),
        migrations.CreateModel(
            name="Assignment",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "person",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="assignments",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "question",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="assignments",
                        to="routing.question",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("person", "question"), name="one_assignment")
                ],
            },
        ),
        migrations.AddIndex(
            model_name="lease",
            index=models.Index(fields=["question", "state", "expires_at"], name="lease_held"),
        ),
        migrations.AddIndex(
            model_name="lease",
            index=models.Index(fields=["person", "question", "ended_at"], name="lease_latest"),
        ),
        migrations.AddConstraint(
            model_name="lease",
            constraint=models.UniqueConstraint(
                condition=models.Q(("state", "undone"), _negated=True),
                fields=("item", "person", "ruling"),
                name="one_turn_each",
            ),
        ),
        migrations.AddIndex(
            model_name="verdict",
            index=models.Index(fields=["question", "created_at"], name="verdict_recent"),
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(fields=["question", "state", "kind", "turn_at"], name="item_turn"),
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(fields=["question", "state", "kind", "since"], name="item_wait"),
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(
                condition=models.Q(("sampled", True)),
                fields=["question", "state", "case"],
                name="item_sample",
            ),
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(fields=["digest", "question", "state"], name="item_twin"),
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(fields=["referral", "state"], name="item_referral"),
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(
                condition=models.Q(("assignee__isnull", False)),
                fields=["question", "state", "turn_at"],
                name="item_assignee",
            ),
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(
                condition=models.Q(("spot_until__isnull", False)),
                fields=["question", "spot_until"],
                name="item_spot_check",
            ),
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(fields=["state", "expires_at"], name="item_expiry"),
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(
                condition=models.Q(("undelivered", True)),
                fields=["question", "id"],
                name="item_undelivered",
            ),
        ),
        migrations.AddConstraint(
            model_name="item",
            constraint=models.UniqueConstraint(
                condition=models.Q(("kind", "gold"), _negated=True),
                fields=("case",),
                name="one_item",
            ),
        ),
        migrations.AddConstraint(
            model_name="item",
            constraint=models.UniqueConstraint(
                condition=models.Q(("kind", "gold")), fields=("case",), name="one_gold"
            ),
        ),
    ]
