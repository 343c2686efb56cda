from typing import Any

from django import forms

from routing.pages.fields import (
    NumberField,
    PercentField,
    spec_fields,
)
from routing.pages.teacher_forms import teacher_field
from routing.routes import Route
from routing.specs.policy import PolicySpec
from routing.specs.retention import RetentionSpec
from routing.specs.review import ReviewSpec

MOST_TEACHERS = 8


class SettingsForm(forms.Form):
    """The parts of a policy that are not on the cost page."""

    cutoff = NumberField(
        label="Cut-off",
        required=False,
        min_value=0,
        max_value=1,
        help_text="Optional. The probability from which your service reads an answer as yes. "
        "Changing it suspends the student until a fresh sample clears it.",
    )
    outcomes_complete = forms.BooleanField(
        label="Every case gets an outcome",
        required=False,
        help_text="Tick this only if your service reports the truth of all cases, whatever was "
        "decided. Outcomes then take the place of verdicts in calibration and estimates.",
    )
    method = forms.ChoiceField(
        choices=[
            ("auto", "The shortest that keeps the promise"),
            ("plain", "Plain: every label that is likely enough"),
            ("aps", "APS: longer for harder cases"),
            ("raps", "RAPS: as APS, with fewer long lists"),
            ("per-class", "Per class: the promise holds for each label"),
            ("miss-rate", "Risk control: the promise holds with 95% confidence"),
        ]
    )
    miss_rate = PercentField(
        label="Miss rate, %",
        min_value=0.01,
        max_value=99.99,
        help_text="How often a shortlist may leave out the true label.",
    )
    automate_only_single = forms.BooleanField(
        label="Automate only when the shortlist is one label", required=False
    )

    SHORTLIST = ("method", "miss_rate", "automate_only_single")

    def __init__(self, data: Any, *, route: Route) -> None:
        self.policy = policy = route.policy
        initial = {**dict(policy), **dict(policy.shortlist), **dict(policy.review)}
        initial |= dict(policy.retention)
        initial |= {f"teacher{place}": slug for place, slug in enumerate(policy.teachers)}
        super().__init__(data, initial=initial)
        places = range(min(len(policy.teachers) + 1, MOST_TEACHERS))
        self._chain = [f"teacher{place}" for place in places]
        for place, name in enumerate(self._chain):
            self.fields[name] = teacher_field("Then" if place else "Ask first", none="None")
        self.fields |= spec_fields(ReviewSpec) | spec_fields(RetentionSpec)
        if route.prompt.type != "noul":
            del self.fields["cutoff"]

    def chain_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in self._chain]

    def review_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in ReviewSpec.model_fields]

    def draft(self) -> PolicySpec:
        entered, draft = self.cleaned_data, self.policy.stored()
        teachers = [entered[name] for name in self._chain if entered[name]]
        prices = draft["costs"]["teachers"]
        draft["costs"]["teachers"] = {slug: prices[slug] for slug in teachers if slug in prices}
        return PolicySpec.parse(
            draft
            | {name: entered.get(name) for name in ("cutoff", "outcomes_complete")}
            | {"teachers": teachers}
            | {"shortlist": {name: entered[name] for name in self.SHORTLIST}}
            | {"review": {name: entered[name] for name in ReviewSpec.model_fields}}
            | {"retention": {name: entered[name] for name in RetentionSpec.model_fields}}
        )
