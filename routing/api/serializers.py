from collections.abc import Mapping
from typing import Any

from django.core.validators import URLValidator
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from routing.models import Case, Question, Source

MOST_WAIT_SECONDS = 60


class StrictInput(serializers.Serializer):
    """Refuses unknown fields, so that a misspelt one is not silently dropped."""

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, Mapping) and (unknown := sorted(set(data) - set(self.fields))):
            raise serializers.ValidationError({unknown[0][:100]: ["Unknown field."]})
        return super().to_internal_value(data)


@extend_schema_field(
    {"anyOf": [{"type": "string"}, {"type": "object"}, {"type": "array", "items": {}}]}
)
class ContentField(serializers.Field):
    """Text, or a JSON object or array; the cascade checks which."""

    def to_internal_value(self, data: Any) -> Any:
        return data

    def to_representation(self, value: Any) -> Any:
        return value


class LabelField(serializers.CharField):
    """A label. JSON's true, false and whole numbers stand for the labels spelt that way."""

    def to_internal_value(self, data: Any) -> str:
        return str(data).lower() if isinstance(data, bool) else super().to_internal_value(data)


class ProbabilityField(serializers.FloatField):
    def to_internal_value(self, data: Any) -> float:
        if isinstance(data, bool | str):
            self.fail("invalid")
        return super().to_internal_value(data)


def _optional_text(**options: Any) -> serializers.CharField:
    return serializers.CharField(
        required=False, allow_blank=True, allow_null=True, trim_whitespace=False, **options
    )


class CaseInput(StrictInput):
    state = ContentField()
    external_id = _optional_text(max_length=255)
    segment = _optional_text(max_length=100)
    probabilities = serializers.DictField(
        child=ProbabilityField(), required=False, allow_null=True, help_text="For a caller teacher."
    )
    context = ContentField(  # type: ignore[assignment]
        required=False, allow_null=True, help_text="Shown to reviewers, never to models."
    )
    source_url = _optional_text(max_length=2000, validators=[URLValidator(["http", "https"])])
    needs_person = serializers.BooleanField(required=False)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in attrs.items() if value is not None}


class WaitInput(serializers.Serializer):
    wait = serializers.FloatField(
        default=8, min_value=0, max_value=MOST_WAIT_SECONDS, help_text="Seconds, for a teacher."
    )


class OutcomeInput(StrictInput):
    label = LabelField(max_length=200, trim_whitespace=False)  # type: ignore[assignment]


class ModeInput(StrictInput):
    mode = serializers.ChoiceField(Question.Mode.values)


class DecisionOutput(serializers.Serializer):
    """Documents what `routing.replies.decision_reply` builds."""

    label = serializers.CharField(allow_null=True)  # type: ignore[assignment]
    action = serializers.CharField(allow_null=True)
    probabilities = serializers.DictField(child=serializers.FloatField())
    source = serializers.ChoiceField(Source.values)  # type: ignore[assignment]
    reason = serializers.CharField()
    shortlist = serializers.ListField(child=serializers.CharField())
    policy_version = serializers.IntegerField()
    student_version = serializers.IntegerField(allow_null=True)
    teacher_model = serializers.CharField(allow_null=True)
    reviewer = serializers.CharField(allow_null=True)
    number = serializers.IntegerField(help_text="1, or more for a correction.")
    decided_at = serializers.DateTimeField()
    score = serializers.FloatField(required=False, help_text="For a score question.")


class CaseOutput(serializers.Serializer):
    """Documents what `routing.replies.case_reply` builds."""

    id = serializers.UUIDField()
    question = serializers.CharField()
    external_id = serializers.CharField(allow_null=True)
    segment = serializers.CharField(allow_null=True)
    status = serializers.ChoiceField(Case.Status.values)
    decision = DecisionOutput(allow_null=True)
    outcome = serializers.CharField(allow_null=True)
    created_at = serializers.DateTimeField()
