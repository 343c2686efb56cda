from datetime import date, datetime, time, timedelta
from typing import Any, cast

from django import forms
from django.db.models import Q
from django.utils import timezone

from jevsite.accounts.models import User
from jevsite.accounts.roles import Role
from review.models import Item, Recall
from review.searching import MARKS, PAGE
from review.selectors import people_for
from review.verdicts import MAX_NOTE
from routing.models import Case, Question, Source
from routing.pages.fields import DayField, check_range, choices, start_of
from routing.routes import Route

ANY = [("", "Any")]
LARGEST_ID = 2**63 - 1


def _label_field(route: Route, *, blank: str, **options: Any) -> forms.ChoiceField:
    return forms.ChoiceField(choices=[("", blank), *choices(route.labels)], **options)


def _question_field(**options: Any) -> "forms.ModelChoiceField[Question]":
    questions = Question.objects.listed()
    return forms.ModelChoiceField(questions, to_field_name="slug", **options)


def _end_of(day: date) -> datetime:
    return timezone.make_aware(datetime.combine(day, time.max))


class AnswerForm(forms.Form):
    """An amendment, in which "cannot tell" is allowed, or a lead's correction."""

    note = forms.CharField(
        max_length=MAX_NOTE,
        required=False,
        widget=forms.Textarea({"rows": 2, "dir": "auto"}),
        help_text="Optional. Leads can read it.",
    )

    def __init__(self, *args: Any, route: Route, may_pass: bool = False, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        blank = "Cannot tell" if may_pass else "Choose"
        self.fields["label"] = _label_field(route, blank=blank, required=not may_pass)
        self.order_fields(["label"])


class GoldForm(forms.Form):
    def __init__(self, *args: Any, route: Route, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["answer"] = _label_field(
            route,
            blank="Not gold",
            required=False,
            label="Known answer",
            help_text="Each reviewer gets a gold case once, blind, and is scored on it.",
        )


class ReassignForm(forms.Form):
    person = forms.ModelChoiceField(
        User.objects.none(),
        required=False,
        empty_label="Anyone",
        label="Keep it for",
        help_text="Whoever holds the case now loses it.",
    )

    def __init__(self, *args: Any, item: Item | None, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if item:
            self.initial["person"] = item.assignee_id
            cast("forms.ModelChoiceField[User]", self.fields["person"]).queryset = people_for(item)


class CaseFilterForm(forms.Form):
    search = forms.CharField(
        max_length=255,
        required=False,
        widget=forms.SearchInput({"placeholder": "Words, case id or external id"}),
    )
    question = _question_field(required=False, empty_label="Any")
    status = forms.ChoiceField(choices=ANY + Case.Status.choices, required=False)
    source = forms.ChoiceField(choices=ANY + Source.choices, required=False, label="Decided by")
    mark = forms.ChoiceField(
        choices=ANY + [(key, name) for key, (name, _) in MARKS.items()],
        required=False,
        label="Only",
    )
    label = forms.CharField(max_length=200, required=False)
    segment = forms.CharField(max_length=100, required=False)
    since = DayField(label="From", required=False)
    until = DayField(label="To", required=False)

    def conditions(self) -> Q:
        data = self.cleaned_data
        found = Q(**{k: data[k] for k in ("status", "source", "label", "segment") if data[k]})
        if data["mark"]:
            found &= MARKS[data["mark"]][1]()
        if data["since"]:
            found &= Q(created_at__gte=start_of(data["since"]))
        if data["until"]:
            found &= Q(created_at__lte=_end_of(data["until"]))
        return found

    def clean(self) -> None:
        check_range(self, "since", "until")


class PlaceForm(forms.Form):
    """Where a list of cases goes on, and how many more fill its page."""

    before = forms.IntegerField(min_value=1, max_value=LARGEST_ID, required=False)
    limit = forms.IntegerField(min_value=1, max_value=PAGE, required=False)


class QuestionForm(forms.Form):
    question = _question_field(empty_label=None)


class RecallForm(forms.ModelForm[Recall]):
    question = _question_field(empty_label=None)
    first_day = DayField(label="From")
    last_day = DayField(label="To")

    class Meta:
        model = Recall
        fields = ["question", "student_version", "policy_version"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        today = timezone.localdate()
        self.initial = {"first_day": today - timedelta(days=7), "last_day": today}

    def clean(self) -> None:
        data = self.cleaned_data
        check_range(self, "first_day", "last_day")
        if self.errors:
            return
        if data["student_version"] is None and data["policy_version"] is None:
            raise forms.ValidationError("Name a student version, a policy version or both.")
        self.instance.since = start_of(data["first_day"])
        self.instance.until = _end_of(data["last_day"])


class PersonForm(forms.Form):
    username = forms.CharField(max_length=150, validators=[User.username_validator])
    email = forms.EmailField(required=False, max_length=254, help_text="Optional.")
    role = forms.ChoiceField(
        choices=Role,
        help_text=(
            "A reviewer answers cases. A lead also settles disputes and sees every case. "
            "An auditor sees what a lead sees and changes nothing. An admin may do everything."
        ),
    )
    questions = forms.ModelMultipleChoiceField(
        Question.objects.listed(),
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="A reviewer sees only these. The other roles see every question.",
    )
    is_active = forms.BooleanField(required=False, label="May sign in")

    def __init__(self, *args: Any, person: User | None = None, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        del self.fields["username" if person else "is_active"]
        if person:
            assigned = person.assignments.values_list("question_id", flat=True)
            self.initial = forms.model_to_dict(person, self.fields) | {"questions": list(assigned)}
