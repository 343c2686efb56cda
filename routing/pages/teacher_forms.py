from pathlib import Path
from typing import Any

from django import forms

from routing.content import digest_of
from routing.models import Teacher
from routing.pages.fields import NumberField, TextField, choices, money_field, name_field
from routing.specs.teacher import KEY_PREFIX, TeacherSpec

KINDS = [
    ("jev", "Jev"),
    ("openai", "OpenAI chat, or a server that speaks it"),
    ("openai-decisions", "OpenAI decisions"),
    ("anthropic", "Anthropic messages"),
    ("recorded", "Recorded answers in a file"),
    ("caller", "The caller's own model, whose probabilities arrive with the case"),
]


class TeacherForm(forms.Form):
    slug = name_field("Questions refer to it, so it cannot change.")
    based_on = forms.CharField(widget=forms.HiddenInput, required=False)
    kind = forms.ChoiceField(choices=KINDS)
    base_url = forms.CharField(label="Address", required=False, max_length=2000)
    model = forms.CharField(
        required=False,
        max_length=200,
        help_text="Another model suspends students until a fresh sample clears them.",
    )
    api_key_env = forms.CharField(
        label="Variable that holds the key",
        required=False,
        max_length=200,
        help_text=f"Its name, which starts with {KEY_PREFIX}. Keys are never stored: set the "
        "variable where the site and its workers run.",
    )
    path = forms.CharField(
        label="File",
        required=False,
        max_length=2000,
        help_text="Its full path on the server. It has the columns text and teacher.",
    )
    training_permitted = forms.NullBooleanField(
        label="May students learn from its answers?",
        widget=forms.RadioSelect(choices=[(True, "Yes"), (False, "No")]),
        help_text="Some vendors' terms forbid training a model on their answers, and only you "
        "know your terms. With No, students learn from people and outcomes alone, and those "
        "that learned from this teacher are deleted.",
    )
    default = forms.BooleanField(
        label="Default teacher",
        required=False,
        help_text="It takes the questions that come through the Jev drop-in undeclared.",
    )
    input_price = money_field("Price of input", "Per million tokens.")
    output_price = money_field("Price of output", "Per million tokens.")
    daily_cap = money_field("Daily cap", "Optional. Cases wait once it is spent.")
    timeout_seconds = NumberField(label="Timeout, in seconds")
    requests_per_minute = NumberField(label="Calls a minute", required=False, help_text="Optional.")
    concurrency = forms.IntegerField(label="Calls at once")

    def __init__(self, data: Any, *, teacher: Teacher | None) -> None:
        defaults = {name: field.default for name, field in TeacherSpec.model_fields.items()}
        initial = defaults | {"kind": KINDS[0][0]}
        if teacher:
            initial = dict(teacher.spec) | {"slug": teacher.slug, "based_on": version_of(teacher)}
        super().__init__(data, initial=initial)
        self.fields["slug"].disabled = teacher is not None

    def clean_path(self) -> str:
        path = self.cleaned_data["path"]
        if self.cleaned_data.get("kind") == "recorded" and not Path(path).is_absolute():
            raise forms.ValidationError("Give the file's full path.")
        return path

    def spec(self) -> TeacherSpec:
        entered = {name: self.cleaned_data.get(name) for name in TeacherSpec.model_fields}
        return TeacherSpec.parse({name: each for name, each in entered.items() if each is not None})


def version_of(teacher: Teacher | None) -> str:
    return digest_of(teacher.settings) if teacher else ""


class ProbeForm(forms.Form):
    state = TextField(
        label="Text",
        rows=2,
        max_length=10_000,
        initial="Thank you, that solved my problem.",
        help_text="The call is real, and is not counted in the teacher's spending.",
    )


def teacher_field(label: str, help_text: str = "", *, none: str) -> forms.ChoiceField:
    def offered() -> list[tuple[str, str]]:
        return [("", none), *choices(Teacher.objects.values_list("slug", flat=True))]

    return forms.ChoiceField(label=label, help_text=help_text, choices=offered, required=False)
