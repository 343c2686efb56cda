from django.conf import settings
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from jevsite.accounts.models import ApiKey, SignedInRequest
from jevsite.accounts.roles import ADMINS, allow
from jevsite.errors import Refused
from routing.keys.forms import KeyForm, LimitsForm
from routing.keys.services import issue_key, limit_key, revoke_key
from routing.pages.editing import refusals_shown, submitted

REVOKED_SHOWN = 20


@allow(ADMINS)
def key_list(request: SignedInRequest) -> HttpResponse:
    context = {
        "keys": ApiKey.objects.filter(revoked_at=None).order_by("name"),
        "revoked": ApiKey.objects.exclude(revoked_at=None).order_by("-revoked_at")[:REVOKED_SHOWN],
        "site_url": settings.SITE_URL,
    }
    return render(request, "integrations/keys.html", context)


@allow(ADMINS)
@never_cache
def new_key(request: SignedInRequest) -> HttpResponse:
    form = KeyForm(submitted(request))
    if form.is_valid():
        try:
            secret = issue_key(**form.cleaned_data, by=request.user)
        except Refused as error:
            form.add_error("name", str(error))
        else:
            # No redirect: that would have to leave the key in a session or a cookie.
            context = {"secret": secret, "site_url": settings.SITE_URL, **form.cleaned_data}
            return render(request, "integrations/keys_created.html", context)
    return render(request, "integrations/keys_new.html", {"form": form})


@allow(ADMINS)
def edit_key(request: SignedInRequest, key_id: int) -> HttpResponse:
    key = get_object_or_404(ApiKey, pk=key_id, revoked_at=None)
    limits = {"questions": key.questions, "requests_per_minute": key.requests_per_minute}
    form = LimitsForm(submitted(request), initial=limits)
    if form.is_valid():
        with refusals_shown(request):
            limit_key(key_id=key.pk, **form.cleaned_data, by=request.user)
            messages.success(request, f"Saved the limits of {key.name}.")
        return redirect("keys:list")
    return render(request, "integrations/keys_edit.html", {"key": key, "form": form})


@allow(ADMINS)
@require_POST
def revoke(request: SignedInRequest, key_id: int) -> HttpResponse:
    key = get_object_or_404(ApiKey, pk=key_id)
    with refusals_shown(request):
        revoke_key(key_id=key.pk, by=request.user)
        messages.success(request, f"Revoked the key {key.name}.")
    return redirect("keys:list")
