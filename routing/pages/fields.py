"""The form fields that pages share. Those made from a spec take its limits and wording."""

from collections.abc import Iterable
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any

from django import forms
from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator
from django.utils import timezone

from jevsite.errors import Refused
from routing.specs.base import Spec


class NumberInput(forms.NumberInput):
    """Shows 400 for 400.0."""

    def format_value(self, value: Any) -> str | None:
        return str(value).removesuffix(".0") if isinstance(value, float) else value


class NumberField(forms.FloatField):
    widget = NumberInput


class PercentField(NumberField):
    """A share, typed and shown as a percentage. Its limits are percentages too."""

    def prepare_value(self, value: Any) -> Any:
        return float(Decimal(str(value)) * 100) if isinstance(value, float) else value

    def clean(self, value: Any) -> float | None:
        percentage = super().clean(value)
        return None if percentage is None else float(Decimal(str(percentage)) / 100)


class TextField(forms.CharField):
    """Browsers send line breaks as CR LF, which would make unchanged text look changed."""

    def __init__(self, *, rows: int = 3, **options: Any) -> None:
        super().__init__(widget=forms.Textarea({"rows": rows, "dir": "auto"}), **options)

    def to_python(self, value: Any) -> str:
        return (super().to_python(value) or "").replace("\r\n", "\n")


class LinesField(TextField):
    """A list, typed one entry to a line."""

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        return [line.strip() for line in super().clean(value).split("\n") if line.strip()]


class DayField(forms.DateField):
    # Near the ends of the calendar, a change of time zone overflows.
    default_validators = [
        MinValueValidator(date(2000, 1, 1), "Give a day from the year 2000 on."),
        MaxValueValidator(date(2999, 12, 31), "Give a day before the year 3000."),
    ]
    widget = forms.DateInput({"type": "date"}, "%Y-%m-%d")


def start_of(day: date) -> datetime:
    return timezone.make_aware(datetime.combine(day, time.min))


def check_range(form: forms.BaseForm, first: str, last: str) -> None:
    start, end = form.cleaned_data.get(first), form.cleaned_data.get(last)
    if start and end and end < start:
        form.add_error(last, "The range ends before it starts.")


def name_field(help_text: str) -> forms.SlugField:
    start = RegexValidator("^[A-Za-z0-9]", "Start with a letter or a digit.")
    return forms.SlugField(
        label="Name",
        max_length=64,
        validators=[start],
        help_text=f"Letters, digits, - and _. {help_text}",
    )


def money_field(label: str, help_text: str = "") -> NumberField:
    return NumberField(
        label=label, help_text=help_text, required=False, min_value=0, max_value=10**12
    )


def choices(values: Iterable[str]) -> list[tuple[str, str]]:
    return [(value, value) for value in values]


def spec_fields(spec: type[Spec]) -> dict[str, forms.Field]:
    """Return a field for each of a spec's settings, which must be scalars."""
    properties = spec.model_json_schema()["properties"]
    return {name: _field(schema) for name, schema in properties.items()}


def _field(schema: dict[str, Any]) -> forms.Field:
    kind, *nullable = schema.get("anyOf", [schema])
    options: dict[str, Any] = {
        "label": schema["title"],
        "help_text": ("Optional. " if nullable else "") + schema.get("description", ""),
        "required": not nullable,
    }
    if "enum" in kind:
        worded = [(value, value.replace("-", " ").capitalize()) for value in kind["enum"]]
        return forms.ChoiceField(choices=worded, **options)
    if kind["type"] in ("boolean", "string"):
        options["required"] = False
        return (forms.BooleanField if kind["type"] == "boolean" else forms.CharField)(**options)
    number = {"integer": forms.IntegerField, "number": NumberField}[kind["type"]]
    return number(min_value=kind.get("minimum"), max_value=kind.get("maximum"), **options)


def show_refusal(form: forms.BaseForm, error: Refused) -> None:
    """Put each line of a refusal beside the field that it names, or else above the form."""
    for line in str(error).splitlines():
        name, _, problem = line.partition(": ")
        name = name.rpartition(".")[2]
        if name in form.fields and problem:
            form.add_error(name, f"{problem[0].upper()}{problem[1:]}.")
        else:
            form.add_error(None, line)
