"""A question's status as JSON. These serializers both build it and document it."""

from typing import Any

from rest_framework import serializers as s

from audit.findings import Findings, StudentState
from audit.scope import Scope
from routing.models import Question
from routing.selectors import loops
from routing.stats.agreement import Status


def question_status(question: Question) -> dict[str, Any]:
    """Return the audit's report: agreement as of now, and the rest over the last 30 days."""
    findings = Findings(loops().get(pk=question.pk), Scope.latest(question.pk))
    return dict(StatusOutput(findings).data)


def _number(help_text: str, **options: Any) -> s.FloatField:
    return s.FloatField(allow_null=True, help_text=help_text, **options)


class RateOutput(s.Serializer):
    """A rate with its two-sided 95% interval."""

    estimate = _number("Null until it is measured.", source="value")
    lower = s.FloatField()
    upper = s.FloatField()
    n = s.IntegerField()


class AgreementOutput(s.Serializer):
    """Since the last break, with one-sided 95% bounds. If BROKEN, the cases that broke it."""

    status = s.ChoiceField([status.value for status in Status], source="status.value")
    estimate = _number("Null until it is measured.")
    lower = s.FloatField()
    upper = s.FloatField()
    n = s.IntegerField()


class AccuracyOutput(s.Serializer):
    """Against people. The first four fields are the whole system's."""

    estimate = _number("Null until it is measured.", source="system.value")
    lower = s.FloatField(source="system.lower")
    upper = s.FloatField(source="system.upper")
    n = s.IntegerField(source="system.n")
    basis = s.ChoiceField(["spot_checks", "outcomes"])
    student = RateOutput(help_text="On the cases that it answers.")
    teacher = RateOutput(help_text="On all cases.")
    automated = RateOutput(help_text="On the decisions that no person made.")


class SavingsOutput(s.Serializer):
    """Amounts are in the policy's unit, net of the sample and of reviews, without mistakes."""

    calls_avoided = s.IntegerField()
    factor = _number("How many times as many calls the teacher alone would have needed.")
    ceiling = _number("1 / (1 - coverage).")
    spent = s.FloatField(source="actual.spent")
    owed = s.FloatField(source="actual.owed", help_text="At most, for reviews still in the queue.")
    against_teacher_only = _number("Null with no priced teacher.", source="saved_against_teacher")
    against_people_only = _number("Null with no reviews.", source="saved_against_people")
    student_pays = s.BooleanField(allow_null=True, help_text="Null while it cannot be told.")


class StudentOutput(s.Serializer):
    state = s.ChoiceField(StudentState.values, source="student_state.value")
    version = s.IntegerField(source="loop.serving.student_version", allow_null=True)
    waiting_for = s.CharField(allow_null=True, help_text="Why no student serves.")


class NoveltyOutput(s.Serializer):
    """The share of inputs unlike any that the student knew."""

    recent = RateOutput()
    usual = RateOutput()
    jumped = s.BooleanField()


class ErrorLimitOutput(s.Serializer):
    max_error = _number("Null where none is set.", source="route.policy.max_error")
    proven = s.BooleanField(source="error_limit_proven")
    bound = _number("The one-sided 95% bound on the error rate.", source="contract.bound")
    n = s.IntegerField(source="contract.automated", allow_null=True)
    labels_needed = s.IntegerField(source="contract.labels_needed", allow_null=True)


class StatusOutput(s.Serializer):
    question = s.CharField()
    mode = s.CharField(source="question.mode")
    policy_version = s.IntegerField(source="route.policy_version")
    target_agreement = _number("Null where it is off.", source="route.policy.target_agreement")
    agreement = AgreementOutput()
    since = s.DateTimeField(source="scope.start", help_text="Where the figures below start.")
    cases = s.IntegerField(source="traffic.cases")
    accuracy = AccuracyOutput(source="checks")
    not_random = s.DictField(child=RateOutput(), help_text="Matches with `queue` and `outcomes`.")
    coverage = RateOutput(source="traffic.coverage", help_text="Answered with no call or review.")
    tiers = s.DictField(source="traffic.tiers", child=RateOutput(), help_text="Share by tier.")
    savings = SavingsOutput(source="money")
    student = StudentOutput(source="*")
    novelty = NoveltyOutput()
    error_limit = ErrorLimitOutput(source="*")
    observed = s.DictField(
        source="traffic.observed",
        child=RateOutput(),
        allow_null=True,
        help_text="In observe mode: `would_save`, `would_differ` and `would_refer`.",
    )
