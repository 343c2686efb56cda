from typing import Any, cast

from django import forms

from routing.models import Question


class LimitsForm(forms.Form):
    questions = forms.MultipleChoiceField(
        label="Only these questions",
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="With none ticked, the key may use every question, and ask undeclared ones.",
    )
    requests_per_minute = forms.IntegerField(
        label="Requests a minute",
        required=False,
        min_value=1,
        max_value=10**9,
        help_text="Optional. Counted across all servers.",
    )

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        # A key may name a question that is yet to be declared. Dropping it would widen the key.
        slugs = {*Question.objects.listed().values_list("slug", flat=True)}
        slugs.update(self.initial.get("questions", ()))
        field = cast(forms.MultipleChoiceField, self.fields["questions"])
        field.choices = [(slug, slug) for slug in sorted(slugs)]
        if not slugs:
            field.widget = field.hidden_widget()


class KeyForm(LimitsForm):
    name = forms.CharField(max_length=100, help_text="The service that will use it.")
    is_admin = forms.BooleanField(
        label="An admin's key", required=False, help_text="It can also change a question's mode."
    )

    field_order = ["name"]
