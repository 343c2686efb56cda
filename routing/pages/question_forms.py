"""Forms for a question's wording and settings, and for trying a case."""

import json
from typing import Any

from django import forms

from jevsite.errors import Refused
from routing.content import digest_of
from routing.models import Question, Teacher
from routing.pages.fields import (
    LinesField,
    NumberField,
    PercentField,
    TextField,
    choices,
    name_field,
    spec_fields,
)
from routing.routes import Route
from routing.specs.policy import PolicySpec
from routing.specs.question import WordingSpec
from routing.specs.retention import RetentionSpec
from routing.specs.review import ReviewSpec
from routing.submissions import Submission
from routing.teachers.base import Content

MOST_TEACHERS = 8


def as_text(content: Content | None) -> str:
    if isinstance(content, dict | list):
        return json.dumps(content, ensure_ascii=False)
    return content or ""


class WordingForm(forms.Form):
    instructions = TextField(
        required=False, rows=2, help_text="What teachers and people are asked."
    )
    options = LinesField(
        required=False,
        rows=8,
        help_text="One to a line. For a choice, “key: description”, from 2 to 255. For a score, "
        "each level's description, lowest first. For yes or no, nothing is needed, "
        "but you may describe “true: …” and “false: …”.",
    )
    guidelines = TextField(required=False, help_text="Optional. Shown to reviewers only.")

    def wording(self, kind: str, *, known: Route | None = None) -> WordingSpec:
        """Return what was entered. Untouched text keeps its stored form, which may be JSON."""
        entered = self.cleaned_data
        stored = (
            dict(zip(option_lines(known), known.prompt.options.items(), strict=True))
            if known
            else {}
        )
        options = [stored.get(line) or _option(line, kind) for line in entered["options"]]
        if kind != "score" and len(dict(options)) < len(options):
            raise Refused("options: two of them have the same key")
        levels = [description for _, description in options]
        return WordingSpec.parse(
            {
                "type": kind,
                "criteria": levels if kind == "score" else dict(options),
                "instructions": self._text(
                    "instructions", known.prompt.instructions if known else None
                ),
                "guidelines": self._text("guidelines", known.question.guidelines if known else ""),
            }
        )

    def _text(self, name: str, stored: Content | None) -> Content | None:
        entered = self.cleaned_data[name]
        return stored if self.fields[name].to_python(as_text(stored)) == entered else entered


class RewordForm(WordingForm):
    based_on = forms.CharField(widget=forms.HiddenInput)

    @staticmethod
    def initial_for(route: Route) -> dict[str, Any]:
        return {
            "instructions": as_text(route.prompt.instructions),
            "options": option_lines(route),
            "guidelines": route.question.guidelines,
            "based_on": digest_of([route.question.fingerprint, route.question.guidelines]),
        }


def option_lines(route: Route) -> list[str]:
    texts = {key: " ".join(as_text(text).split()) for key, text in route.prompt.options.items()}
    if route.prompt.type == "score":
        return [text or f"Level {key}" for key, text in texts.items()]
    return [(f"{key}: {text}" if text else key).strip() for key, text in texts.items()]


def _option(line: str, kind: str) -> tuple[str, str]:
    key, _, description = line.removesuffix(":").partition(": ")
    return ("", line) if kind == "score" else (key.strip(), description.strip())


def _teacher_field(label: str, help_text: str = "", *, none: str) -> forms.ChoiceField:
    def offered() -> list[tuple[str, str]]:
        return [("", none), *choices(Teacher.objects.values_list("slug", flat=True))]

    return forms.ChoiceField(label=label, help_text=help_text, choices=offered, required=False)


class NewQuestionForm(WordingForm):
    slug = name_field("Services use it in the address, so it cannot change.")
    type = forms.ChoiceField(choices=Question.Type.choices, help_text="It cannot change later.")
    teacher = _teacher_field("Teacher", "You can add more later.", none="None: people only")

    field_order = ["slug", "type", "instructions", "options", "guidelines", "teacher"]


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
            self.fields[name] = _teacher_field("Then" if place else "Ask first", none="None")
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


class ModeForm(forms.Form):
    mode = forms.ChoiceField(
        widget=forms.RadioSelect,
        choices=[
            (Question.Mode.LIVE, "Live: each case goes to the cheapest tier that can be trusted"),
            (Question.Mode.STUDENT_OFF, "Student off: only teachers and people answer"),
            (
                Question.Mode.OBSERVE,
                "Observe: callers get the teacher's answer unchanged, "
                "and the audit shows what would have been saved, got wrong and queued",
            ),
        ],
    )


class TrialForm(forms.Form):
    state = TextField(label="Case", help_text="Text, or a JSON object or array.")
    probabilities = LinesField(
        label="Your model's probabilities", rows=2, help_text="One to a line, as “label: 0.8”."
    )
    segment = forms.CharField(required=False, max_length=100, help_text="Optional.")

    def __init__(self, data: Any, *, route: Route) -> None:
        super().__init__(data)
        if not route.caller:
            del self.fields["probabilities"]
        if not route.policy.always_review.segments:
            del self.fields["segment"]

    def clean_state(self) -> Content:
        text = self.cleaned_data["state"]
        try:
            return json.loads(text) if text.startswith(("{", "[")) else text
        except (ValueError, RecursionError):
            return text

    def clean_probabilities(self) -> dict[str, float]:
        pairs = [line.rpartition(":") for line in self.cleaned_data["probabilities"]]
        try:
            return {label.strip(): float(value) for label, _, value in pairs}
        except ValueError:
            raise forms.ValidationError("Write each line as “label: 0.8”.") from None

    def submission(self) -> Submission:
        return Submission(**self.cleaned_data)
