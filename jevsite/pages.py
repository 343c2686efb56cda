"""What all pages share: the navigation, downloads and the way forms are drawn."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.forms.renderers import TemplatesSetting
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.http import content_disposition_header

from jevsite.accounts.roles import ADMINS, OVERSEERS, REVIEWERS

SECTIONS: list[tuple[str, str, Collection[str]]] = [
    ("Review", "/review/", REVIEWERS),
    ("Cases", "/cases/", OVERSEERS),
    ("Audit", "/audit/", OVERSEERS),
    ("Questions", "/questions/", OVERSEERS),
    ("Teachers", "/teachers/", ADMINS),
    ("Integrations", "/integrations/", ADMINS),
    ("People", "/people/", ADMINS),
]


@dataclass(frozen=True)
class Link:
    label: str
    url: str
    current: bool


def navigation(request: HttpRequest) -> list[Link]:
    role = getattr(getattr(request, "user", None), "role", None)
    return [
        Link(label, url, request.path.startswith(url))
        for label, url, roles in SECTIONS
        if role in roles
    ]


def site_context(request: HttpRequest) -> dict[str, Any]:
    return {"navigation": navigation(request), "site_notice": settings.SITE_NOTICE}


def home(request: HttpRequest) -> HttpResponse:
    return redirect(navigation(request)[0].url)


def csv_download(name: str, lines: Iterable[str]) -> HttpResponse:
    disposition = {"Content-Disposition": content_disposition_header(True, name) or ""}
    return HttpResponse(lines, content_type="text/csv; charset=utf-8", headers=disposition)


class FormRenderer(TemplatesSetting):
    form_template_name = "forms/form.html"
    field_template_name = "forms/field.html"
