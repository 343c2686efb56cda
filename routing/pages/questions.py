"""Listing, creating and rewording questions; a question's overview, mode and students."""

from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from jevsite.accounts.models import SignedInRequest
from jevsite.accounts.roles import ADMINS, OVERSEERS, allow
from jevsite.db import writing
from jevsite.errors import Conflict
from routing.configuring.policies import set_mode
from routing.configuring.questions import create_question, reword_question
from routing.learning.students import pin_student, unpin_student
from routing.models import Certificate, Question
from routing.pages.editing import loop_named, question_page, refusals_on, refusals_shown, submitted
from routing.pages.question_forms import ModeForm, NewQuestionForm, RewordForm, TrialForm, as_text
from routing.pages.tunings import current_contract, tier_rows
from routing.routes import route_of
from routing.selectors import locked_loop
from routing.specs.policy import PolicySpec
from routing.specs.retention import RetentionSpec
from routing.teachers.base import TeacherUnavailable
from routing.whatif.trial import try_case

PAGE_SIZE = 50


@allow(OVERSEERS)
def list_questions(request: SignedInRequest) -> HttpResponse:
    questions = Question.objects.listed().select_related("loop__serving")
    page = Paginator(questions, PAGE_SIZE).get_page(request.GET.get("page"))
    rows = [(question, as_text(question.instructions)) for question in page]
    context = {"page_obj": page, "rows": rows, "may_edit": request.user.role in ADMINS}
    return render(request, "questions/list.html", context)


@allow(ADMINS)
def add_question(request: SignedInRequest) -> HttpResponse:
    form = NewQuestionForm(submitted(request))
    if form.is_valid():
        entered = form.cleaned_data
        with refusals_on(form):
            create_question(
                slug=entered["slug"],
                wording=form.wording(entered["type"]),
                policy=PolicySpec(teachers=[entered["teacher"]] if entered["teacher"] else []),
                by=request.user,
            )
            messages.success(request, "Added the question. Next, say what its mistakes cost.")
            return redirect("question", entered["slug"])
    return render(request, "questions/wording.html", {"form": form, "retention": RetentionSpec()})


@allow(ADMINS)
def edit_wording(request: SignedInRequest, slug: str) -> HttpResponse:
    loop = loop_named(slug)
    route = route_of(loop)
    initial = RewordForm.initial_for(route)
    form = RewordForm(submitted(request), initial=initial)
    if form.is_valid():
        with refusals_on(form, latest=initial["based_on"]), writing():
            route = route_of(locked_loop(loop.pk))
            if RewordForm.initial_for(route)["based_on"] != form.cleaned_data["based_on"]:
                raise Conflict("Someone has reworded this question meanwhile.")
            wording = form.wording(route.prompt.type, known=route)
            changed = reword_question(question_id=loop.pk, wording=wording, by=request.user)
            messages.success(request, "Saved the wording." if changed else "Nothing changed.")
            return redirect("question", slug)
    context = {"form": form, "question": route.question, "retention": route.policy.retention}
    return render(request, "questions/wording.html", context)


@allow(OVERSEERS, post=ADMINS)
def show_question(request: SignedInRequest, slug: str) -> HttpResponse:
    loop = loop_named(slug)
    route, trial = route_of(loop), None
    form = TrialForm(submitted(request), route=route)
    if form.is_valid():
        with refusals_on(form):
            try:
                trial = try_case(loop, form.submission())
            except TeacherUnavailable as trouble:
                form.add_error(None, f"The teacher is unavailable: {trouble}")
    context: dict[str, Any] = {
        "options": [(key, as_text(text)) for key, text in route.prompt.options.items()],
        "mode_form": ModeForm(initial={"mode": route.question.mode}),
        "tiers": tier_rows(loop),
        "contract": current_contract(loop),
    }
    return question_page(request, "detail", loop, tab="question", form=form, trial=trial, **context)


@require_POST
@allow(ADMINS)
def change_mode(request: SignedInRequest, slug: str) -> HttpResponse:
    loop, form = loop_named(slug), ModeForm(request.POST)
    if form.is_valid():
        with refusals_shown(request):
            set_mode(question_id=loop.pk, by=request.user, **form.cleaned_data)
            messages.success(request, f"The mode is {form.cleaned_data['mode']}.")
    else:
        messages.error(request, "Choose one of the modes.")
    return redirect("question", slug)


@allow(OVERSEERS)
def list_students(request: SignedInRequest, slug: str) -> HttpResponse:
    loop = loop_named(slug)
    certificates = Certificate.objects.filter(question_id=loop.pk).order_by("-pk")
    return question_page(
        request,
        "students",
        loop,
        tab="question-students",
        students=route_of(loop).question.students.defer("artifact").reverse(),
        page_obj=Paginator(certificates, PAGE_SIZE).get_page(request.GET.get("page")),
    )


@require_POST
@allow(ADMINS)
def pin(request: SignedInRequest, slug: str, version: int) -> HttpResponse:
    with refusals_shown(request):
        pin_student(question_id=loop_named(slug).pk, version=version, by=request.user)
        messages.success(request, f"Student {version} serves, and stays until it is unpinned.")
    return redirect("question-students", slug)


@require_POST
@allow(ADMINS)
def unpin(request: SignedInRequest, slug: str) -> HttpResponse:
    unpin_student(question_id=loop_named(slug).pk, by=request.user)
    messages.success(request, "Better students will be promoted again.")
    return redirect("question-students", slug)
