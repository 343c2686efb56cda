from typing import Any

from django import forms

from routing.bulk.layout import FIELDS
from routing.bulk.models import Import
from routing.models import Question, Teacher

ENCODINGS = {
    "": "Unicode (UTF-8 or UTF-16), or a workbook",
    "windows-1252": "Western European (Windows-1252)",
    "windows-1250": "Central European (Windows-1250)",
    "windows-1251": "Cyrillic (Windows-1251)",
    "windows-1253": "Greek (Windows-1253)",
    "windows-1254": "Turkish (Windows-1254)",
    "windows-1255": "Hebrew (Windows-1255)",
    "windows-1256": "Arabic (Windows-1256)",
    "mac-roman": "Western European (Mac Roman)",
    "cp932": "Japanese (Shift JIS)",
    "gb18030": "Simplified Chinese (GB 18030)",
    "cp950": "Traditional Chinese (Big5)",
    "cp949": "Korean (Windows-949)",
}


def _question_field() -> forms.ModelChoiceField:
    return forms.ModelChoiceField(Question.objects.listed(), to_field_name="slug", empty_label=None)


def _teachers() -> list[tuple[str, str]]:
    return [("", "The question's only teacher"), *Teacher.objects.values_list("slug", "slug")]


class UploadForm(forms.Form):
    file = forms.FileField(help_text="CSV, TSV, JSON Lines (gzipped or not) or xlsx.")
    question = _question_field()
    kind = forms.ChoiceField(
        label="It holds",
        choices=Import.Kind,
        initial=Import.Kind.CASES,
        widget=forms.RadioSelect,
        help_text="Cases need a column named text. Labels also need label, teacher or outcome.",
    )
    random_draw = forms.BooleanField(
        label="The rows are a random draw of today's traffic",
        required=False,
        help_text="Only then can they certify a student. Leave it off if anyone chose the rows.",
    )
    encoding = forms.ChoiceField(choices=ENCODINGS, required=False)
    teacher = forms.ChoiceField(label="Whose log it is", choices=_teachers, required=False)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for field, meaning in FIELDS.items():
            self.fields[f"{field}_column"] = forms.CharField(
                label=f"Column for {field}",
                required=False,
                max_length=200,
                help_text=meaning,
                widget=forms.TextInput({"placeholder": field}),
            )

    @property
    def further_fields(self) -> list[forms.BoundField]:
        return [self["encoding"], self["teacher"], *(self[f"{each}_column"] for each in FIELDS)]

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        data["columns"] = {field: data.pop(f"{field}_column", "") for field in FIELDS}
        return data


class ExportForm(forms.Form):
    question = _question_field()
    table = forms.ChoiceField(
        label="What",
        choices={"decisions": "Decisions: a row for each case", "labels": "Labels, to train on"},
    )
    format = forms.ChoiceField(choices={"csv": "CSV", "jsonl": "JSON Lines"})
    since = forms.DateField(label="From", required=False, widget=forms.DateInput({"type": "date"}))
    until = forms.DateField(label="To", required=False, widget=forms.DateInput({"type": "date"}))
