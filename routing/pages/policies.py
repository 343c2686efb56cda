"""A policy's settings, its versions, and going back to one."""

from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect

from jevsite.accounts.models import SignedInRequest
from jevsite.accounts.roles import ADMINS, OVERSEERS, allow
from routing.models import Policy
from routing.pages.differences import differences
from routing.pages.editing import (
    PublishForm,
    loop_named,
    publish,
    question_page,
    refusals_on,
    submitted,
)
from routing.pages.policy_forms import SettingsForm
from routing.routes import route_of

PAGE_SIZE = 50
SHOWN_DIFFERENCES = 500


@allow(OVERSEERS, post=ADMINS)
def edit_settings(request: SignedInRequest, slug: str) -> HttpResponse:
    loop, data = loop_named(slug), submitted(request)
    route = route_of(loop)
    settings = SettingsForm(data, route=route)
    form = PublishForm(data, initial={"based_on": route.policy_version})
    if form.is_valid() and settings.is_valid():
        with refusals_on(form, latest=route.policy_version):
            publish(request, loop, settings.draft(), **form.cleaned_data)
            return redirect("question-settings", slug)
    return question_page(
        request, "settings", loop, tab="question-settings", settings=settings, form=form
    )


@allow(OVERSEERS)
def list_versions(request: SignedInRequest, slug: str) -> HttpResponse:
    loop = loop_named(slug)
    policies = Policy.objects.filter(question_id=loop.pk).defer("settings").order_by("-version")
    page = Paginator(policies, PAGE_SIZE).get_page(request.GET.get("page"))
    return question_page(request, "versions", loop, tab="question-versions", page_obj=page)


@allow(OVERSEERS, post=ADMINS)
def show_version(request: SignedInRequest, slug: str, version: int) -> HttpResponse:
    """Compare a version with another; posting publishes a copy of it."""
    loop = loop_named(slug)
    route, policies = route_of(loop), Policy.objects.filter(question_id=loop.pk)
    policy = get_object_or_404(policies, version=version)
    initial = {"based_on": route.policy_version, "note": f"Rolled back to version {version}."}
    form = PublishForm(submitted(request), initial=initial)
    if form.is_valid():
        with refusals_on(form, latest=route.policy_version):
            publish(request, loop, policy.spec, **form.cleaned_data)
            return redirect("question-versions", slug)
    versions = {str(each): each for each in policies.values_list("version", flat=True)}
    usual = route.policy_version if version != route.policy_version else max(version - 1, 1)
    other = policies.get(version=versions.get(request.GET.get("with", ""), usual))
    older, newer = sorted([policy, other], key=lambda each: each.version)
    found = differences(older.spec, newer.spec, route.labels)
    context = {
        "compared": {"policy": policy, "other": other, "older": older, "newer": newer},
        "versions": sorted(versions.values(), reverse=True),
        "differences": found[:SHOWN_DIFFERENCES],
        "not_shown": len(found[SHOWN_DIFFERENCES:]),
    }
    return question_page(request, "version", loop, tab="question-versions", form=form, **context)
