"""Listing, editing and testing teachers."""

import time
from collections import defaultdict
from datetime import timedelta
from typing import Any

from django.contrib import messages
from django.db.models import Count, Sum
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST

from jevsite.accounts.models import SignedInRequest
from jevsite.accounts.roles import ADMINS, allow
from jevsite.db import writing
from jevsite.errors import Conflict
from routing.asking import consult
from routing.configuring.teachers import save_teacher
from routing.models import Question, Tally, Teacher
from routing.pages.editing import refusals_on, submitted
from routing.pages.teacher_forms import ProbeForm, TeacherForm, version_of
from routing.routes import route_of
from routing.teachers.base import Prompt, TeacherUnavailable

SPENDING_PERIOD = timedelta(days=30)
PROBE = Prompt("noul", "Is this message friendly?", {"true": None, "false": None})


@allow(ADMINS)
def list_teachers(request: HttpRequest) -> HttpResponse:
    teachers = Teacher.objects.annotate(waiting=Count("asks")).order_by("slug")
    users = _questions_by_teacher()
    rows = [(teacher, users[teacher.slug]) for teacher in teachers]
    return render(request, "teachers/list.html", {"rows": rows})


@allow(ADMINS)
def edit_teacher(request: SignedInRequest, slug: str | None = None) -> HttpResponse:
    teacher = get_object_or_404(Teacher, slug=slug) if slug else None
    form = TeacherForm(submitted(request), teacher=teacher)
    if form.is_valid():
        slug = form.cleaned_data["slug"]
        with refusals_on(form, latest=teacher and version_of(teacher)), writing():
            stored = Teacher.objects.select_for_update(no_key=True).filter(slug=slug).first()
            if stored and not teacher:
                raise Conflict(f"A teacher named {slug} exists.")
            if version_of(stored) != form.cleaned_data["based_on"]:
                raise Conflict("Someone has changed this teacher meanwhile.")
            changed = save_teacher(slug=slug, spec=form.spec(), by=request.user)
            messages.success(request, "Saved the teacher." if changed else "Nothing changed.")
            return redirect("teacher", slug)
    context = {"form": form, "teacher": teacher} | (_standing(teacher) if teacher else {})
    return render(request, "teachers/edit.html", context)


@require_POST
@allow(ADMINS)
def probe_teacher(request: HttpRequest, slug: str) -> HttpResponse:
    """Make one real call with the saved settings, and show what came back."""
    teacher, form = get_object_or_404(Teacher, slug=slug), ProbeForm(request.POST)
    context: dict[str, Any] = {"form": form}
    if form.is_valid():
        prompt, start = _probe_prompt(_questions_by_teacher()[slug]), time.monotonic()
        try:
            context["reply"] = consult(teacher.spec, form.cleaned_data["state"], [prompt])
        except TeacherUnavailable as trouble:
            context["trouble"] = str(trouble)
        context["milliseconds"] = round(1000 * (time.monotonic() - start))
    return render(request, "teachers/probe.html", context)


def _standing(teacher: Teacher) -> dict[str, Any]:
    questions = _questions_by_teacher()[teacher.slug]
    asked = Tally.objects.filter(
        kind=Tally.Kind.ASKED, teacher=teacher.slug, hour__gte=timezone.now() - SPENDING_PERIOD
    )
    return {
        "questions": questions,
        "waiting": teacher.asks.count(),
        "month": asked.aggregate(answers=Sum("count", default=0), spent=Sum("amount", default=0)),
        "probe": ProbeForm(),
        "probe_prompt": _probe_prompt(questions),
    }


def _probe_prompt(questions: list[Question]) -> Prompt:
    return route_of(questions[0].loop).prompt if questions else PROBE


def _questions_by_teacher() -> defaultdict[str, list[Question]]:
    found = defaultdict(list)
    for question in Question.objects.listed():
        for slug in question.policy.settings["teachers"] if question.policy else []:
            found[slug].append(question)
    return found
