"""The cost editor: a grid while the matrix is small, and otherwise a list of rules."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from django import forms
from django.core.files.uploadedfile import UploadedFile
from django.http import QueryDict
from pydantic import TypeAdapter, ValidationError

from jevsite.errors import Refused
from routing.pages.fields import LinesField, PercentField, choices, money_field
from routing.routes import Route
from routing.specs.policy import CostSpec, PolicySpec
from routing.whatif.sheets import Rule, matrix_fields, rules_of, rules_of_grid

GRID_LABELS = 5
GRID_ACTIONS = 12
# With these, a form stays under Django's limit of 1,000 fields.
SHOWN_RULES = 100
MOST_ROWS = 150
MOST_LABEL_RULES = 255
MOST_MEGABYTES = 32

_RULES = TypeAdapter(list[Rule])


class PricesForm(forms.Form):
    review = money_field("A review", "Leave empty if nobody reviews.")
    student = money_field("The student", "For each case it reads.")
    mistake = money_field(
        "A mistake", "Unless a rule says otherwise. Leave empty to name actions of your own."
    )
    # Rules beyond those shown travel with the form, so that none is lost.
    other_rules = forms.CharField(required=False, widget=forms.HiddenInput)
    target_agreement = PercentField(
        label="Agreement target, %",
        help_text="At least this share of answers is the same as the teachers' would be.",
        required=False,
        min_value=50,
        max_value=99.99,
    )
    max_error = PercentField(
        label="Error limit, %",
        help_text="Optional. At most this share of automated decisions is wrong, by people's "
        "judgement. Until spot checks prove it, every case goes to a person.",
        required=False,
        min_value=0.01,
        max_value=99.99,
    )
    segments = LinesField(label="Segments", help_text="One to a line.", required=False, rows=2)
    minutes = forms.FloatField(
        label="Minutes that a review takes",
        help_text="Only for the estimate of reviewers' hours.",
        initial=1,
        required=False,
        min_value=0,
        max_value=10_000,
    )

    def __init__(self, *args: Any, teachers: Sequence[str], **options: Any) -> None:
        super().__init__(*args, **options)
        for slug in teachers:
            self.fields[f"teacher-{slug}"] = money_field(f"Teacher {slug}", "For each case asked.")

    def teacher_fields(self) -> list[forms.BoundField]:
        return [field for field in self if field.name.startswith("teacher-")]


class _RowForm(forms.Form):
    def __init__(self, *args: Any, labels: Sequence[str], **options: Any) -> None:
        super().__init__(*args, **options)
        self.labels = labels
        self.add_fields()
        for field in self.fields.values():
            field.widget.attrs["aria-label"] = field.label

    def add_fields(self) -> None:
        """Check and suggest labels without drawing all of them in every row."""
        self.fields["label"].choices = choices(self.labels)  # type: ignore[attr-defined]


def _label_field(label: str) -> forms.ChoiceField:
    return forms.ChoiceField(
        label=label,
        required=False,
        widget=forms.TextInput({"list": "labels"}),
        error_messages={"invalid_choice": "%(value)s is not a label of this question."},
    )


class GridRow(_RowForm):
    action = forms.CharField(label="Action", required=False, max_length=200)

    def add_fields(self) -> None:
        for place, label in enumerate(self.labels):
            self.fields[f"cost{place}"] = money_field(f"Cost when the truth is {label}")
            self.fields[f"cost{place}"].widget.attrs["placeholder"] = "0"


class RuleRow(_RowForm):
    action = forms.CharField(
        label="Action",
        required=False,
        max_length=200,
        widget=forms.TextInput({"list": "labels", "placeholder": "Any wrong one"}),
    )
    label = _label_field("True label")
    cost = money_field("Cost")


class LimitRow(_RowForm):
    label = _label_field("Label")
    above = PercentField(label="Probability above, %", required=False, min_value=0, max_value=100)


class CostEditor:
    """All the forms of the page, showing `policy` or else bound to `data`."""

    def __init__(
        self, route: Route, *, policy: PolicySpec | None = None, data: QueryDict | None = None
    ) -> None:
        self.route, self.labels, policy = route, route.labels, policy or route.policy
        small = len(self.labels) <= GRID_LABELS and len(policy.costs.actions) <= GRID_ACTIONS
        self.is_grid = small if data is None else "grid-TOTAL_FORMS" in data
        rules = [] if data else rules_of(policy.costs, self.labels)
        listed = [rule for rule in rules if rule.label]
        if self.is_grid:
            self.rows = self._rows(GridRow, "grid", data, [] if data else self._grid(policy.costs))
        else:
            shown = [rule._asdict() for rule in listed[:SHOWN_RULES]]
            self.rows = self._rows(RuleRow, "rule", data, shown)
        limits = policy.always_review.labels
        known = [{"label": key, "above": limits[key]} for key in limits if key in self.labels]
        self.limits = self._rows(LimitRow, "limit", data, known, most=MOST_LABEL_RULES)
        others = [] if self.is_grid else listed[SHOWN_RULES:]
        self.form = PricesForm(data, teachers=policy.teachers, initial=_prices(policy, others))

    def _rows(
        self,
        row: type[_RowForm],
        prefix: str,
        data: QueryDict | None,
        initial: list[dict[str, Any]],
        *,
        most: int = MOST_ROWS,
    ) -> forms.BaseFormSet:
        formset = forms.formset_factory(
            row, extra=int(not initial), max_num=most, absolute_max=most, validate_max=True
        )
        return formset(
            data,
            prefix=prefix,
            initial=None if data else initial,
            form_kwargs={"labels": self.labels},
        )

    def _grid(self, spec: CostSpec) -> list[dict[str, Any]]:
        costs = spec.build(self.labels)
        return [
            {"action": action, **{f"cost{place}": cost for place, cost in enumerate(row)}}
            for action, row in zip(costs.actions, costs.matrix.tolist(), strict=True)
        ]

    def other_rules(self) -> list[Rule]:
        try:
            return _RULES.validate_json(self.form["other_rules"].value() or "[]")
        except ValidationError:
            raise Refused("The rules that are not shown were damaged. Reload the page.") from None

    @property
    def other_count(self) -> int:
        try:
            return len(self.other_rules())
        except Refused:
            return 0

    def draft(self, *, imported: list[Rule] | None = None) -> PolicySpec:
        """Return today's policy with what the forms say, or raise `Refused`."""
        self._check([self.limits] if imported else [self.limits, self.rows])
        entered, today = self.form.cleaned_data, self.route.policy
        prices = {slug: entered[f"teacher-{slug}"] for slug in today.teachers}
        costs = self._matrix(imported or self._rules()) | {
            "review": entered["review"],
            "student": entered["student"] or 0,
            "teachers": {slug: price for slug, price in prices.items() if price is not None},
        }
        promises = {name: entered[name] for name in ("target_agreement", "max_error")}
        if not any(promises.values()):
            raise Refused("Keep an agreement target, or set an error limit in its place.")
        rules = {"labels": self._limits(), "segments": entered["segments"]}
        draft = PolicySpec.parse(
            today.stored() | promises | {"costs": costs, "always_review": rules}
        )
        draft.check_labels([*self.labels, *today.costs.labels_named()])
        return draft

    def _check(self, formsets: list[forms.BaseFormSet]) -> None:
        if any(formset.non_form_errors() for formset in formsets):
            raise Refused(f"A table is damaged or has over {MOST_ROWS} rows. Import a longer list.")
        problems = [
            f"{field.label}: {field.errors[0]}"
            for form in [self.form, *(row for formset in formsets for row in formset)]
            for field in form
            if field.errors
        ]
        if problems:
            raise Refused("\n".join(dict.fromkeys(problems)))

    def _matrix(self, rules: list[Rule]) -> dict[str, Any]:
        """Keep today's way of writing the matrix while its cells are the same."""
        fields, today = matrix_fields(rules, self.labels), self.route.costs
        built = CostSpec.parse(fields).build(self.labels)
        if built.actions == today.actions and np.array_equal(built.matrix, today.matrix):
            return self.route.policy.costs.model_dump()
        return fields

    def _rules(self) -> list[Rule]:
        rows = _filled(self.rows)
        if self.is_grid:
            return self._grid_rules(rows)
        if any(row["cost"] is None or not row["label"] for row in rows):
            raise Refused("Each rule needs a true label and a cost. Empty a row to remove it.")
        mistake = self.form.cleaned_data["mistake"]
        default = [] if mistake is None else [Rule("", "", mistake)]
        return [*default, *(Rule(**row) for row in rows), *self.other_rules()]

    def _grid_rules(self, rows: list[dict[str, Any]]) -> list[Rule]:
        grid = {
            row["action"]: {label: row[f"cost{at}"] or 0 for at, label in enumerate(self.labels)}
            for row in rows
        }
        if "" in grid or len(grid) < max(len(rows), 1):
            raise Refused("There must be an action, and each needs a name of its own.")
        return rules_of_grid(grid, self.labels)

    def _limits(self) -> dict[str, float]:
        rows = _filled(self.limits)
        if not all(row["label"] for row in rows):
            raise Refused("A rule that sends cases to a person needs a label.")
        # Of two limits for one label the lower decides, so it is written last.
        return dict(sorted(((row["label"], row["above"] or 0.0) for row in rows), reverse=True))


def _filled(formset: forms.BaseFormSet) -> list[dict[str, Any]]:
    rows = [row.cleaned_data for row in formset]
    return [row for row in rows if any(value not in ("", None) for value in row.values())]


def _prices(policy: PolicySpec, other_rules: list[Rule]) -> dict[str, Any]:
    costs = policy.costs
    return {
        "review": costs.review,
        "student": costs.student or None,
        "mistake": None if costs.actions else costs.mistake,
        "other_rules": _RULES.dump_json(other_rules).decode(),
        "target_agreement": policy.target_agreement,
        "max_error": policy.max_error,
        "segments": policy.always_review.segments,
        **{f"teacher-{slug}": price for slug, price in costs.teachers.items()},
    }


class ImportForm(forms.Form):
    file = forms.FileField(
        help_text="CSV or xlsx with the columns action, true_label and cost, as the export has."
    )
    decimal_mark = forms.ChoiceField(choices=[(".", "Point: 1,234.5"), (",", "Comma: 1.234,5")])
    encoding = forms.CharField(
        required=False, max_length=40, help_text="Only if not UTF-8, such as windows-1252."
    )

    def clean_file(self) -> UploadedFile:
        file = self.cleaned_data["file"]
        if file.size > MOST_MEGABYTES * 2**20:
            raise forms.ValidationError(f"The file is larger than {MOST_MEGABYTES} MB.")
        return file
