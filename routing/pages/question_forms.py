"""Forms for a question's wording and mode, and for trying a case."""

import json
from typing import Any

from django import forms

from jevsite.errors import Refused
from routing.content import digest_of
from routing.models import Question
from routing.pages.fields import (
    LinesField,
    TextField,
    name_field,
)
from routing.pages.teacher_forms import teacher_field
from routing.routes import Route
from routing.specs.question import WordingSpec
from routing.submissions import Submission
from routing.teachers.base import Content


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


class NewQuestionForm(WordingForm):
    slug = name_field("Services use it in the address, so it cannot change.")
    type = forms.ChoiceField(choices=Question.Type.choices, help_text="It cannot change later.")
    teacher = teacher_field("Teacher", "You can add more later.", none="None: people only")

    field_order = ["slug", "type", "instructions", "options", "guidelines", "teacher"]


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
