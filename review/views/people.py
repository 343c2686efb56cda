from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from jevsite.accounts.models import SignedInRequest, User
from jevsite.accounts.roles import ADMINS, allow
from review.forms import PersonForm
from review.people import add_person, change_person, reset_password
from routing.pages.editing import refusals_on


@allow(ADMINS)
@require_safe
def person_list(request: SignedInRequest) -> HttpResponse:
    people = User.objects.prefetch_related("assignments__question")
    context = {"people": people.order_by("-is_active", "username")}
    return render(request, "review/people.html", context)


@allow(ADMINS)
@never_cache
def new_person(request: SignedInRequest) -> HttpResponse:
    form = PersonForm(request.POST or None)
    if form.is_valid():
        with refusals_on(form):
            return _password_page(request, *add_person(by=request.user, **form.cleaned_data))
    return render(request, "review/person.html", {"form": form})


@allow(ADMINS)
def person_page(request: SignedInRequest, pk: int) -> HttpResponse:
    person = get_object_or_404(User, pk=pk)
    form = PersonForm(request.POST or None, person=person)
    if form.is_valid():
        with refusals_on(form):
            change_person(person=person, by=request.user, **form.cleaned_data)
            messages.success(request, f"Saved {person}.")
            return redirect("home" if person == request.user else "review:people")
    return render(request, "review/person.html", {"form": form, "person": person})


@allow(ADMINS)
@require_POST
@never_cache
def new_password(request: SignedInRequest, pk: int) -> HttpResponse:
    person = get_object_or_404(User, pk=pk)
    password = reset_password(person=person, by=request.user)
    if person == request.user:
        update_session_auth_hash(request, person)
    return _password_page(request, person, password)


def _password_page(request: SignedInRequest, person: User, password: str) -> HttpResponse:
    return render(request, "review/password.html", {"person": person, "password": password})
