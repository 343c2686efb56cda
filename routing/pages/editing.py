"""What editing pages share: finding a question, showing refusals, and publishing a policy."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, render

from jevsite.accounts.models import SignedInRequest
from jevsite.accounts.roles import ADMINS
from jevsite.errors import Conflict, Refused
from routing.configuring.policies import publish_policy
from routing.models import Loop
from routing.pages.fields import show_refusal
from routing.routes import route_of
from routing.selectors import loops
from routing.specs.policy import PolicySpec

TABS = (
    ("Overview", "question"),
    ("Costs", "question-costs"),
    ("Settings", "question-settings"),
    ("Students", "question-students"),
    ("Versions", "question-versions"),
)


class PublishForm(forms.Form):
    based_on = forms.IntegerField(widget=forms.HiddenInput)
    note = forms.CharField(
        required=False, max_length=500, help_text="Optional. Why this changed, for the history."
    )


def loop_named(slug: str) -> Loop:
    return get_object_or_404(loops(), question__slug=slug, question__provisional=False)


def question_page(
    request: SignedInRequest, template: str, loop: Loop, *, tab: str, **context: Any
) -> HttpResponse:
    route = route_of(loop)
    shared = {"loop": loop, "route": route, "question": route.question, "tabs": TABS, "tab": tab}
    return render(
        request,
        f"questions/{template}.html",
        shared | {"may_edit": request.user.role in ADMINS} | context,
    )


def submitted(request: HttpRequest) -> QueryDict | None:
    """Return a posted form's data, as a copy that `refusals_on` may change."""
    return request.POST.copy() if request.method == "POST" else None


@contextmanager
def refusals_on(form: forms.BaseForm, *, latest: object = None) -> Iterator[None]:
    """Show a refusal on the form. Once told of a conflict, the admin may send it again."""
    try:
        yield
    except Refused as error:
        if isinstance(error, Conflict) and latest is not None:
            form.data["based_on"] = latest  # type: ignore[index]
            error = Conflict(f"{error} Nothing was saved. Send this again to replace their change.")
        show_refusal(form, error)


@contextmanager
def refusals_shown(request: HttpRequest) -> Iterator[None]:
    """Show a refusal on the next page, for a button that has no form to go back to."""
    try:
        yield
    except Refused as error:
        messages.error(request, str(error))


def publish(request: SignedInRequest, loop: Loop, spec: PolicySpec, **fields: Any) -> None:
    if policy := publish_policy(question_id=loop.pk, spec=spec, by=request.user, **fields):
        messages.success(request, f"Published version {policy.version}. It applies from now on.")
    else:
        messages.info(request, "That is already the policy in force.")
