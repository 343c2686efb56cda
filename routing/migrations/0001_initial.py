import uuid

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Case",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("public_id", models.UUIDField(default=uuid.uuid4, unique=True)),
                (
                    "digest",
                    models.CharField(help_text="Equal for identical inputs.", max_length=32),
                ),
                (
                    "origin",
                    models.CharField(
                        choices=[
                            ("api", "REST API"),
                            ("gateway", "Jev drop-in"),
                            ("bulk", "Batch or file"),
                            ("history", "Imported label"),
                        ],
                        default="api",
                        max_length=7,
                    ),
                ),
                ("external_id", models.CharField(blank=True, max_length=255)),
                ("segment", models.CharField(blank=True, max_length=100)),
                (
                    "needs_person",
                    models.BooleanField(default=False, help_text="The caller asked for one."),
                ),
                ("idempotency_key", models.CharField(blank=True, max_length=255)),
                ("request_digest", models.CharField(blank=True, max_length=32)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("decided", "Decided"),
                            ("with_teacher", "With Teacher"),
                            ("with_reviewer", "With Reviewer"),
                        ],
                        default="with_teacher",
                        max_length=13,
                    ),
                ),
                ("label", models.CharField(blank=True, max_length=200)),
                (
                    "source",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("student", "Student"),
                            ("teacher", "Teacher"),
                            ("reviewer", "Reviewer"),
                            ("fallback", "Fallback"),
                        ],
                        max_length=8,
                    ),
                ),
                ("draw", models.FloatField()),
                ("sample_rate", models.FloatField()),
                ("sampled", models.BooleanField()),
                (
                    "audited",
                    models.BooleanField(default=False, help_text="Local answers were in service."),
                ),
                (
                    "local_label",
                    models.CharField(
                        blank=True,
                        help_text="The local answer that was accepted, if any.",
                        max_length=200,
                    ),
                ),
                (
                    "earlier_label",
                    models.CharField(
                        blank=True,
                        help_text="The reference of the last identical input.",
                        max_length=200,
                    ),
                ),
                ("student_version", models.PositiveIntegerField(null=True)),
                (
                    "novel",
                    models.BooleanField(
                        default=False, help_text="Unlike all that the student knew."
                    ),
                ),
                ("awaits_reference", models.BooleanField(default=False)),
                (
                    "reference",
                    models.CharField(
                        blank=True,
                        help_text="Blank also where the teachers failed for good.",
                        max_length=200,
                    ),
                ),
                ("reference_trains", models.BooleanField(default=False)),
                ("verdict", models.CharField(blank=True, max_length=200)),
                ("outcome", models.CharField(blank=True, max_length=200)),
                (
                    "referred",
                    models.BooleanField(default=False, help_text="The cascade sent it to people."),
                ),
                (
                    "spot_rate",
                    models.FloatField(
                        help_text="If a spot check, its chance of being one.", null=True
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Question",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("slug", models.SlugField(max_length=64, unique=True)),
                (
                    "type",
                    models.CharField(
                        choices=[("choice", "Choice"), ("noul", "Yes or no"), ("score", "Score")],
                        max_length=6,
                    ),
                ),
                ("instructions", models.JSONField(null=True)),
                ("guidelines", models.TextField(blank=True, help_text="For reviewers only.")),
                ("fingerprint", models.CharField(help_text="Of what is asked.", max_length=32)),
                (
                    "mode",
                    models.CharField(
                        choices=[
                            ("live", "Live"),
                            ("student-off", "Student off"),
                            ("observe", "Observe"),
                        ],
                        default="live",
                        max_length=11,
                    ),
                ),
                (
                    "provisional",
                    models.BooleanField(default=False, help_text="Undeclared, not yet repeated."),
                ),
                (
                    "asked_at",
                    models.DateTimeField(help_text="Last, while it was provisional.", null=True),
                ),
                ("edited_in_site", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
            ],
            options={
                "ordering": ["slug"],
            },
        ),
        migrations.CreateModel(
            name="Policy",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("version", models.PositiveIntegerField()),
                ("settings", models.JSONField(help_text="A PolicySpec.")),
                ("author", models.CharField(max_length=160)),
                ("note", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
            ],
        ),
        migrations.CreateModel(
            name="CaseText",
            fields=[
                (
                    "case",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="text",
                        serialize=False,
                        to="routing.case",
                    ),
                ),
                ("state_json", models.TextField()),
                (
                    "context_json",
                    models.TextField(blank=True, help_text="Shown to reviewers, never to models."),
                ),
                ("source_url", models.TextField(blank=True)),
            ],
        ),
        migrations.CreateModel(
            name="Decision",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveSmallIntegerField(default=1)),
                ("label", models.CharField(blank=True, max_length=200)),
                ("action", models.CharField(blank=True, max_length=200)),
                ("probabilities", models.JSONField(default=dict, help_text="Without zeros.")),
                ("shortlist", models.JSONField(default=list)),
                (
                    "source",
                    models.CharField(
                        choices=[
                            ("student", "Student"),
                            ("teacher", "Teacher"),
                            ("reviewer", "Reviewer"),
                            ("fallback", "Fallback"),
                        ],
                        max_length=8,
                    ),
                ),
                ("reason", models.TextField()),
                ("policy_version", models.PositiveIntegerField()),
                ("student_version", models.PositiveIntegerField(null=True)),
                ("teacher_model", models.CharField(blank=True, max_length=200)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "case",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="decisions",
                        to="routing.case",
                    ),
                ),
                (
                    "person",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["number"],
            },
        ),
        migrations.CreateModel(
            name="Embedding",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("digest", models.CharField(max_length=32)),
                ("encoder", models.CharField(max_length=255)),
                ("vector", models.BinaryField()),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("digest", "encoder"), name="one_embedding")
                ],
            },
        ),
        migrations.CreateModel(
            name="Loop",
            fields=[
                (
                    "question",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="routing.question",
                    ),
                ),
                (
                    "stamp",
                    models.UUIDField(
                        default=uuid.uuid4, help_text="Changes with the question's Route."
                    ),
                ),
                (
                    "worths",
                    models.JSONField(
                        default=list, help_text="Of asking each teacher, then a person."
                    ),
                ),
                (
                    "reuse",
                    models.BooleanField(
                        default=False, help_text="Earlier answers are safe to reuse."
                    ),
                ),
                ("repeats_common", models.BooleanField(default=False)),
                ("waiting_for", models.TextField(blank=True, help_text="Why no student serves.")),
                ("base_rate", models.FloatField()),
                ("lowest_rate", models.FloatField(help_text="Since `audit_from`.")),
                ("burst_left", models.PositiveSmallIntegerField(default=0)),
                (
                    "surprise",
                    models.FloatField(
                        default=0, help_text="Evidence that the teachers have changed."
                    ),
                ),
                ("audited", models.BigIntegerField(default=0)),
                (
                    "labels_from",
                    models.BigIntegerField(default=0, help_text="Earlier references never train."),
                ),
                (
                    "period_from",
                    models.BigIntegerField(default=0, help_text="Earlier answers are not reused."),
                ),
                (
                    "audit_from",
                    models.BigIntegerField(default=0, help_text="Earlier cases are not audited."),
                ),
                (
                    "sample_from",
                    models.BigIntegerField(default=0, help_text="Earlier cases never certify."),
                ),
                (
                    "shadow_from",
                    models.BigIntegerField(default=0, help_text="The candidate's fresh cases."),
                ),
                (
                    "broken_at",
                    models.DateTimeField(help_text="Until a student serves again.", null=True),
                ),
                (
                    "teacher_models",
                    models.JSONField(default=dict, help_text="The last each teacher reported."),
                ),
                (
                    "labels",
                    models.PositiveIntegerField(default=0, help_text="Given since the last break."),
                ),
                ("labels_at_fit", models.PositiveIntegerField(default=0)),
                ("sample_at_certification", models.PositiveIntegerField(default=0)),
                ("verdicts_at_calibration", models.PositiveIntegerField(default=0)),
                (
                    "erased_at",
                    models.DateTimeField(help_text="When text was last erased.", null=True),
                ),
                (
                    "due_at",
                    models.DateTimeField(help_text="When the trainer should next look.", null=True),
                ),
                ("leased_until", models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Event",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("case.decided", "Decided"),
                            ("case.corrected", "Corrected"),
                            ("case.erased", "Erased"),
                            ("question.status_changed", "Status Changed"),
                            ("alert.raised", "Alert"),
                        ],
                        max_length=23,
                    ),
                ),
                (
                    "data",
                    models.JSONField(
                        help_text="For events that are not about a decision.", null=True
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("position", models.BigIntegerField(null=True, unique=True)),
                (
                    "decision",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="routing.decision",
                    ),
                ),
                (
                    "question",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="routing.question",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Change",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("question", "Question"),
                            ("policy", "Policy"),
                            ("mode", "Mode"),
                            ("teacher", "Teacher"),
                            ("calibration", "Calibration"),
                            ("promotion", "Promotion"),
                            ("pin", "Pin"),
                            ("suspension", "Suspension"),
                            ("break", "Break"),
                            ("access", "Access"),
                            ("webhook", "Webhook"),
                            ("data", "Data"),
                        ],
                        max_length=11,
                    ),
                ),
                ("author", models.CharField(max_length=160)),
                ("summary", models.TextField()),
                (
                    "created_at",
                    models.DateTimeField(db_index=True, default=django.utils.timezone.now),
                ),
                (
                    "question",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="changes",
                        to="routing.question",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="case",
            name="question",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="cases",
                to="routing.question",
            ),
        ),
        migrations.CreateModel(
            name="Calibration",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("tuning", models.JSONField(help_text="A Tuning.")),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "question",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="calibrations",
                        to="routing.question",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Option",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(max_length=200)),
                ("description", models.JSONField(null=True)),
                ("position", models.PositiveSmallIntegerField()),
                ("retired", models.BooleanField(default=False)),
                (
                    "question",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="options",
                        to="routing.question",
                    ),
                ),
            ],
            options={
                "ordering": ["position"],
            },
        ),
        migrations.AddField(
            model_name="question",
            name="policy",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="routing.policy",
            ),
        ),
        migrations.AddField(
            model_name="policy",
            name="question",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="policies",
                to="routing.question",
            ),
        ),
        migrations.CreateModel(
            name="Referral",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("waiting", "The caller is waiting"),
                            ("follow_up", "The caller was given an unsure answer"),
                            ("reference", "A sampled case of a question that has no teacher"),
                        ],
                        max_length=9,
                    ),
                ),
                ("reason", models.TextField()),
                (
                    "risk",
                    models.FloatField(help_text="The expected cost that a verdict would save."),
                ),
                (
                    "label",
                    models.CharField(
                        blank=True, help_text="The best model answer, if any.", max_length=200
                    ),
                ),
                ("shortlist", models.JSONField(default=list)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "admitted",
                    models.BooleanField(default=False, help_text="`review` has queued it."),
                ),
                (
                    "case",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="referral",
                        to="routing.case",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="StandingVerdict",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("digest", models.CharField(max_length=32)),
                ("expires_at", models.DateTimeField()),
                (
                    "case",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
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
            ],
        ),
        migrations.CreateModel(
            name="Student",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("version", models.PositiveIntegerField()),
                (
                    "stamp",
                    models.UUIDField(
                        default=uuid.uuid4, help_text="Keys each process's loaded copy."
                    ),
                ),
                ("encoder", models.CharField(max_length=255)),
                ("labels", models.JSONField(help_text="The option keys, in the artifact's order.")),
                ("examples", models.PositiveIntegerField()),
                (
                    "labels_from",
                    models.BigIntegerField(
                        default=0, help_text="As its loop's, when it was fitted."
                    ),
                ),
                (
                    "shortcut_precision",
                    models.FloatField(help_text="Null if it has no shortcut.", null=True),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "stale_since",
                    models.DateTimeField(
                        help_text="Text it may have learned was erased.", null=True
                    ),
                ),
                ("artifact", models.BinaryField()),
                (
                    "question",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="students",
                        to="routing.question",
                    ),
                ),
            ],
            options={
                "ordering": ["version"],
            },
        ),
        migrations.CreateModel(
            name="Score",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("label", models.CharField(blank=True, max_length=200)),
                ("confidence", models.FloatField(help_text="Negative for a novel input.")),
                (
                    "probabilities",
                    models.BinaryField(help_text="float32, in the student's order.", null=True),
                ),
                (
                    "case",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="scores",
                        to="routing.case",
                    ),
                ),
                (
                    "student",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="scores",
                        to="routing.student",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Certificate",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("student_version", models.PositiveIntegerField()),
                ("policy_version", models.PositiveIntegerField()),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("candidate", "Certified for shadow"),
                            ("promoted", "Promoted after shadow"),
                            ("tightened", "Tightened on a larger sample"),
                            ("rederived", "Derived again for a new policy or calibration"),
                            ("pinned", "Pinned by an admin"),
                        ],
                        max_length=9,
                    ),
                ),
                ("budget", models.FloatField()),
                ("threshold", models.FloatField()),
                ("cases", models.PositiveIntegerField()),
                ("losses", models.PositiveIntegerField()),
                ("bound", models.FloatField()),
                ("coverage", models.FloatField()),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "question",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="certificates",
                        to="routing.question",
                    ),
                ),
                (
                    "student",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="certificates",
                        to="routing.student",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Tally",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("hour", models.DateTimeField()),
                ("segment", models.CharField(blank=True, max_length=100)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("student", "Student"),
                            ("reused", "A teacher's earlier answer"),
                            ("standing", "A standing verdict"),
                            ("teacher", "Teacher"),
                            ("reviewer", "Reviewer"),
                            ("fallback", "Fallback"),
                            ("asked", "Asked"),
                            ("asked_for_sample", "Asked For Sample"),
                            ("referred", "Referred"),
                            ("checked", "Checked"),
                            ("reviewed", "Reviewed"),
                            ("novel", "Novel"),
                            ("declined", "Declined"),
                            ("observed", "Observed"),
                            ("would_save", "Would Save"),
                            ("would_differ", "Would Differ"),
                            ("would_refer", "Would Refer"),
                        ],
                        max_length=16,
                    ),
                ),
                (
                    "teacher",
                    models.CharField(blank=True, help_text="Its slug, for ASKED.", max_length=64),
                ),
                ("count", models.BigIntegerField(default=1)),
                ("amount", models.FloatField(default=0)),
                ("merged", models.BooleanField(default=False)),
                (
                    "question",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tallies",
                        to="routing.question",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Teacher",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("slug", models.SlugField(max_length=64, unique=True)),
                ("settings", models.JSONField(help_text="A TeacherSpec.")),
                ("is_default", models.BooleanField(default=False)),
                ("edited_in_site", models.BooleanField(default=False)),
                ("failures", models.PositiveIntegerField(default=0, help_text="In a row.")),
                ("trouble", models.TextField(blank=True)),
                ("paused_until", models.DateTimeField(null=True)),
                ("answered_at", models.DateTimeField(null=True)),
                ("next_call_at", models.DateTimeField(null=True)),
                ("spent", models.FloatField(default=0, help_text="On the day `spent_on`.")),
                ("spent_on", models.DateField(null=True)),
            ],
            options={
                "ordering": ["slug"],
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("is_default", True)),
                        fields=("is_default",),
                        name="one_default_teacher",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Ask",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "priority",
                    models.PositiveSmallIntegerField(
                        choices=[(0, "Live"), (1, "Sample"), (2, "Bulk")]
                    ),
                ),
                (
                    "bundle",
                    models.UUIDField(
                        db_index=True, help_text="Asks that share one call.", null=True
                    ),
                ),
                ("due_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("lease", models.UUIDField(null=True)),
                ("leased_until", models.DateTimeField(null=True)),
                ("attempts", models.PositiveIntegerField(default=0)),
                ("failed_at", models.DateTimeField(null=True)),
                (
                    "strikes",
                    models.PositiveIntegerField(
                        default=0, help_text="Failures while others succeeded."
                    ),
                ),
                (
                    "case",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="ask",
                        to="routing.case",
                    ),
                ),
                (
                    "teacher",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="asks",
                        to="routing.teacher",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Answer",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("model", models.CharField(blank=True, max_length=200)),
                ("label", models.CharField(blank=True, max_length=200)),
                (
                    "probabilities",
                    models.JSONField(help_text="Without zeros; null for a bare label.", null=True),
                ),
                ("failure", models.TextField(blank=True, help_text="Why there is no label.")),
                ("input_tokens", models.PositiveIntegerField(default=0)),
                ("output_tokens", models.PositiveIntegerField(default=0)),
                ("cost", models.FloatField(default=0)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "case",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="answers",
                        to="routing.case",
                    ),
                ),
                (
                    "teacher",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="answers",
                        to="routing.teacher",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Wording",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("fingerprint", models.CharField(max_length=32)),
                (
                    "question",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="wordings",
                        to="routing.question",
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="decision",
            constraint=models.UniqueConstraint(fields=("case", "number"), name="one_decision"),
        ),
        migrations.AddField(
            model_name="loop",
            name="calibration",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="routing.calibration",
            ),
        ),
        migrations.AddField(
            model_name="loop",
            name="pinned",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="routing.student",
            ),
        ),
        migrations.AddField(
            model_name="loop",
            name="serving",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="routing.certificate",
            ),
        ),
        migrations.AddField(
            model_name="loop",
            name="shadow",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="routing.certificate",
            ),
        ),
        migrations.AddIndex(
            model_name="case",
            index=models.Index(fields=["question", "id"], name="case_order"),
        ),
        migrations.AddIndex(
            model_name="case",
            index=models.Index(fields=["question", "digest", "id"], name="case_input"),
        ),
        migrations.AddIndex(
            model_name="case",
            index=models.Index(
                condition=models.Q(("reference__gt", "")),
                fields=["question", "digest", "id"],
                name="case_answered",
            ),
        ),
        migrations.AddIndex(
            model_name="case",
            index=models.Index(
                condition=models.Q(("sampled", True)), fields=["question", "id"], name="case_sample"
            ),
        ),
        migrations.AddIndex(
            model_name="case",
            index=models.Index(
                condition=models.Q(("awaits_reference", True), ("sampled", True)),
                fields=["question", "id"],
                name="case_pending",
            ),
        ),
        migrations.AddIndex(
            model_name="case",
            index=models.Index(
                condition=models.Q(("verdict__gt", "")),
                fields=["question", "id"],
                name="case_verdict",
            ),
        ),
        migrations.AddIndex(
            model_name="case",
            index=models.Index(
                condition=models.Q(("outcome__gt", "")),
                fields=["question", "id"],
                name="case_outcome",
            ),
        ),
        migrations.AddIndex(
            model_name="case",
            index=models.Index(
                condition=models.Q(("external_id__gt", "")),
                fields=["external_id"],
                name="case_external_id",
            ),
        ),
        migrations.AddConstraint(
            model_name="case",
            constraint=models.UniqueConstraint(
                condition=models.Q(("idempotency_key__gt", "")),
                fields=("question", "idempotency_key"),
                name="one_case_per_idempotency_key",
            ),
        ),
        migrations.AddConstraint(
            model_name="option",
            constraint=models.UniqueConstraint(fields=("question", "key"), name="one_option_key"),
        ),
        migrations.AddConstraint(
            model_name="policy",
            constraint=models.UniqueConstraint(
                fields=("question", "version"), name="one_policy_version"
            ),
        ),
        migrations.AddIndex(
            model_name="referral",
            index=models.Index(
                condition=models.Q(("admitted", False)), fields=["id"], name="referral_new"
            ),
        ),
        migrations.AddConstraint(
            model_name="standingverdict",
            constraint=models.UniqueConstraint(
                fields=("question", "digest"), name="one_standing_verdict"
            ),
        ),
        migrations.AddConstraint(
            model_name="student",
            constraint=models.UniqueConstraint(
                fields=("question", "version"), name="one_student_version"
            ),
        ),
        migrations.AddConstraint(
            model_name="score",
            constraint=models.UniqueConstraint(fields=("student", "case"), name="one_score"),
        ),
        migrations.AddIndex(
            model_name="tally",
            index=models.Index(fields=["question", "hour"], name="tally_hour"),
        ),
        migrations.AddIndex(
            model_name="tally",
            index=models.Index(
                condition=models.Q(("merged", False)), fields=["id"], name="tally_unmerged"
            ),
        ),
        migrations.AddIndex(
            model_name="ask",
            index=models.Index(fields=["teacher", "priority", "due_at"], name="ask_next"),
        ),
        migrations.AddIndex(
            model_name="ask",
            index=models.Index(fields=["teacher", "leased_until"], name="ask_leased"),
        ),
        migrations.AddConstraint(
            model_name="answer",
            constraint=models.UniqueConstraint(fields=("case", "teacher"), name="one_answer"),
        ),
        migrations.AddConstraint(
            model_name="wording",
            constraint=models.UniqueConstraint(
                fields=("fingerprint", "question"), name="one_wording"
            ),
        ),
    ]
