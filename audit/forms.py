"""The filters of the audit's pages. Every field is optional."""

from datetime import timedelta
from typing import Any

from django import forms
from django.db.models import Q, QuerySet
from django.utils import timezone

from audit.claims import claimants
from audit.scope import DEFAULT_SPAN, Scope, whole_hour
from routing.models import Change
from routing.pages.fields import DayField, check_range, start_of
from routing.routes import Route

PERIODS = {
    1: "Last 24 hours",
    7: "Last 7 days",
    30: "Last 30 days",
    90: "Last 90 days",
    365: "Last year",
}


class Filter(forms.Form):
    """A field that is left out, or is wrong, takes its initial value."""

    def __init__(self, query: Any, **initial: Any) -> None:
        usual = {name: field.initial for name, field in self.base_fields.items()} | initial
        super().__init__(usual | {name: value for name, value in query.items() if value})
        self.usual = usual

    def value(self, name: str) -> Any:
        self.is_valid()
        return self.cleaned_data.get(name, self.usual[name])


class PeriodFilter(Filter):
    days = forms.TypedChoiceField(
        label="Period", choices=[*PERIODS.items()], coerce=int, initial=DEFAULT_SPAN.days
    )

    def scope(self, question_id: int) -> Scope:
        segment = self.value("segment") if "segment" in self.fields else None
        return Scope.latest(question_id, timedelta(self.value("days")), segment=segment or None)


class GroupFilter(PeriodFilter):
    by = forms.ChoiceField(
        choices={"segment": "Segment", "label": "Label given"}, initial="segment"
    )


class TrendFilter(PeriodFilter):
    """For one segment or one label of a question."""

    segment = forms.CharField(
        required=False, max_length=100, strip=False, widget=forms.TextInput({"placeholder": "All"})
    )
    label = forms.ChoiceField(label="Label given", required=False, initial="")

    def __init__(self, query: Any, route: Route) -> None:
        super().__init__(query)
        self._offer("label", {"": "All"} | {label: label for label in route.labels})

    def _offer(self, name: str, choices: dict[str, str]) -> None:
        field = self.fields[name]
        assert isinstance(field, forms.ChoiceField)
        field.choices = [*choices.items()]


class ClaimFilter(TrendFilter):
    of = forms.ChoiceField(label="Answers", initial="decisions")
    field_order = ["of"]

    def __init__(self, query: Any, route: Route) -> None:
        super().__init__(query, route)
        self._offer("of", claimants(route))


class RangeFilter(Filter):
    start, end = DayField(label="From"), DayField(label="Up to and including")

    def __init__(self, query: Any) -> None:
        today = timezone.localdate()
        super().__init__(query, start=today - DEFAULT_SPAN + timedelta(1), end=today)

    def clean(self) -> None:
        check_range(self, "start", "end")

    def scope(self, question_id: int) -> Scope:
        days = self.value("start"), self.value("end") + timedelta(1)
        start, end = (whole_hour(start_of(day)) for day in days)
        return Scope(question_id, start, end)


class LogFilter(Filter):
    words = forms.CharField(
        label="Search", required=False, max_length=200, widget=forms.SearchInput
    )
    kind = forms.ChoiceField(required=False, choices=[("", "All"), *Change.Kind.choices])

    def narrow(self, changes: QuerySet[Change]) -> QuerySet[Change]:
        if words := self.value("words"):
            changes = changes.filter(Q(summary__icontains=words) | Q(author__icontains=words))
        return changes.filter(kind=kind) if (kind := self.value("kind")) else changes
