from django import forms

from routing.models import Event, Question

KINDS = {
    Event.Kind.DECIDED: "A case is decided",
    Event.Kind.CORRECTED: "A decision is corrected",
    Event.Kind.ERASED: "A case is erased on request",
    Event.Kind.STATUS_CHANGED: "A question's status changes",
    Event.Kind.ALERT: "An alert is raised",
}


def _questions() -> list[tuple[str, str]]:
    return list(Question.objects.listed().values_list("slug", "slug"))


class NewEndpointForm(forms.Form):
    url = forms.CharField(
        label="URL", max_length=2000, widget=forms.URLInput({"placeholder": "https://"})
    )
    kinds = forms.MultipleChoiceField(
        label="Events",
        choices=KINDS,
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="Tick none to get all of them.",
    )
    questions = forms.MultipleChoiceField(
        choices=_questions,
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="Tick none to get every question, new ones included.",
    )


class EndpointForm(NewEndpointForm):
    enabled = forms.BooleanField(
        label="Switched on",
        required=False,
        help_text="While it is off, new events are not queued for it.",
    )
