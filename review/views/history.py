"""A reviewer's own verdicts."""

from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from jevsite.accounts.models import SignedInRequest
from jevsite.accounts.roles import REVIEWERS, allow
from review.forms import AnswerForm
from review.models import Lease, Verdict
from review.searching import PAGE, previews
from review.selectors import ended_leases, text_of
from review.verdicts import amend_verdict
from review.views.workbench import own_lease, own_route
from routing.pages.editing import refusals_on

KEPT_IN_VIEW = 1000


@allow(REVIEWERS)
def history(request: SignedInRequest, slug: str) -> HttpResponse:
    question = own_route(request, slug).question
    answered = ended_leases(request.user, question.pk).filter(state=Lease.State.ANSWERED)
    latest = answered.select_related("verdict", "item")[:KEPT_IN_VIEW]
    page = Paginator(latest, PAGE).get_page(request.GET.get("page"))
    texts = previews([lease.item.case_id for lease in page])
    rows = [(lease.verdict, texts.get(lease.item.case_id)) for lease in page]
    context = {"question": question, "page_obj": page, "rows": rows}
    return render(request, "review/history.html", context)


@allow(REVIEWERS)
def amend(request: SignedInRequest, slug: str, pk: UUID) -> HttpResponse:
    route = own_route(request, slug)
    lease = own_lease(request, route, pk)
    verdict = get_object_or_404(Verdict, lease=lease)
    given = {"label": verdict.label, "note": verdict.note}
    form = AnswerForm(request.POST or None, route=route, may_pass=True, initial=given)
    if form.is_valid():
        with refusals_on(form):
            amend_verdict(lease=lease, **form.cleaned_data)
            messages.success(request, f"Saved: {form.cleaned_data['label'] or 'cannot tell'}")
            return redirect("review:history", slug)
    text = text_of(lease.item.case_id)
    context = {"question": route.question, "form": form, "text": text}
    return render(request, "review/amend.html", context)
