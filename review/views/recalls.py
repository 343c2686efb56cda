from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from jevsite.accounts.models import SignedInRequest
from jevsite.accounts.roles import LEADS, OVERSEERS, allow
from review.forms import RecallForm
from review.models import Recall
from review.recalls import draft_recall, start_recall
from review.searching import PAGE


@allow(OVERSEERS, post=LEADS)
def recall_list(request: SignedInRequest) -> HttpResponse:
    form = RecallForm(request.POST or None)
    if form.is_valid():
        draft_recall(recall=form.instance, by=request.user)
        return redirect("review:recall", form.instance.pk)
    started = Recall.objects.exclude(started_at=None).select_related("question")
    context = {"form": form, "recalls": started.order_by("-pk")[:PAGE]}
    return render(request, "review/recalls.html", context | {"is_lead": request.user.role in LEADS})


@allow(OVERSEERS, post=LEADS)
def recall_page(request: SignedInRequest, pk: int) -> HttpResponse:
    recall = get_object_or_404(Recall.objects.select_related("question"), pk=pk)
    if request.method == "POST":
        start_recall(recall=recall, by=request.user)
        return redirect(request.path)
    context = {"recall": recall, "is_lead": request.user.role in LEADS}
    return render(request, "review/recall.html", context)
