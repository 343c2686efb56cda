"""The leads' pages: every case, its history, and how well reviewers agree."""

from typing import Any
from uuid import UUID

from django.contrib import messages
from django.forms import Form
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_safe

from jevsite.accounts.models import SignedInRequest, User
from jevsite.accounts.roles import LEADS, OVERSEERS, allow
from review import leading
from review.admission import ADMITTED_ON_DEMAND, admit_cases
from review.forms import AnswerForm, CaseFilterForm, GoldForm, PlaceForm, QuestionForm, ReassignForm
from review.models import Item
from review.quality import LATEST, measure_quality
from review.searching import PAGE, find_cases, previews
from review.selectors import item_of, live_leases, text_of
from review.timeline import timeline
from routing.models import Case, Question
from routing.pages.editing import refusals_on
from routing.routes import route_of


@allow(OVERSEERS)
@require_safe
def case_list(request: SignedInRequest) -> HttpResponse:
    form, place = CaseFilterForm(request.GET), PlaceForm(request.GET)
    context: dict[str, Any] = {"form": form}
    if form.is_valid():
        where = place.cleaned_data if place.is_valid() else {}
        limit = where.get("limit") or PAGE
        found = find_cases(
            question=form.cleaned_data["question"],
            words=form.cleaned_data["search"],
            conditions=form.conditions(),
            before=where.get("before"),
            limit=limit,
        )
        texts = previews([case.pk for case in found.cases])
        context["rows"] = [(case, texts.get(case.pk)) for case in found.cases]
        context |= {"before": found.before, "room": limit - len(found.cases)}
    template = "review/case_rows.html" if "HX-Request" in request.headers else "review/cases.html"
    return render(request, template, context)


@allow(OVERSEERS, post=LEADS)
def case_page(request: SignedInRequest, pk: UUID) -> HttpResponse:
    case = get_object_or_404(Case.objects.select_related("question__loop"), public_id=pk)
    admit_cases(limit=ADMITTED_ON_DEMAND)
    route, item = route_of(case.question.loop), item_of(case)
    gold = case.items.filter(state=Item.State.GOLD).values_list("gold_label", flat=True).first()
    action = request.POST.get("action", "")
    sent = {action: request.POST}
    forms = {
        "correct": AnswerForm(sent.get("correct"), route=route),
        "gold": GoldForm(sent.get("gold"), route=route, initial={"answer": gold}),
        "reassign": ReassignForm(sent.get("reassign"), item=item),
    }
    if (form := forms.get(action)) and form.is_valid():
        with refusals_on(form):
            messages.success(request, _lead(action, case, form, by=request.user))
            return redirect(request.path)
    context = {
        "case": case,
        "text": text_of(case.pk),
        "item": item,
        "gold": gold,
        "holders": item and live_leases(case.question_id).filter(item=item).count(),
        "timeline": timeline(case, named=not (item and item.is_unfinished)),
        "forms": forms if request.user.role in LEADS else None,
    }
    return render(request, "review/case.html", context)


@allow(OVERSEERS)
@require_safe
def quality(request: SignedInRequest) -> HttpResponse:
    form = QuestionForm(request.GET or {"question": Question.objects.listed().first()})
    context: dict[str, Any] = {"form": form, "latest": LATEST}
    if form.is_valid():
        route = route_of(form.cleaned_data["question"].loop)
        context |= {"question": route.question, "quality": measure_quality(route)}
    return render(request, "review/quality.html", context)


def _lead(action: str, case: Case, form: Form, *, by: User) -> str:
    data = form.cleaned_data
    if action == "correct":
        leading.correct_case(case=case, by=by, **data)
        return f"Saved: {data['label']}"
    if action == "reassign":
        leading.reassign_case(case=case, by=by, **data)
        return f"The case is now for {data['person'] or 'anyone'}."
    leading.set_gold(case=case, label=data["answer"], by=by)
    return "The case is gold." if data["answer"] else "The case is not gold."
