from collections.abc import Callable

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from jevsite.accounts.models import SignedInRequest
from jevsite.accounts.roles import ADMINS, allow
from jevsite.errors import Refused
from routing.bulk.exports import Export
from routing.bulk.forms import ExportForm, UploadForm
from routing.bulk.imports import store_upload
from routing.bulk.models import Import
from routing.bulk.previews import preview_of
from routing.models import Question
from routing.tables import csv_lines

PAGE_SIZE = 20
# Two forms share the page, so their ids must differ.
EXPORT_IDS = "export_%s"


@allow(ADMINS)
def index(request: SignedInRequest) -> HttpResponse:
    if request.method != "POST":
        return _index(request)
    form = UploadForm(request.POST, request.FILES)
    if form.is_valid():
        try:
            return redirect(store_upload(**form.cleaned_data, by=request.user))
        except Refused as error:
            form.add_error(None, str(error))
    return _index(request, upload=form)


@allow(ADMINS)
def export(request: SignedInRequest) -> HttpResponseBase:
    form = ExportForm(request.GET, auto_id=EXPORT_IDS)
    if form.is_valid():
        try:
            return Export(**form.cleaned_data).response(by=request.user)
        except Refused as error:
            form.add_error(None, str(error))
    return _index(request, export=form)


def _index(
    request: SignedInRequest, *, upload: UploadForm | None = None, export: ExportForm | None = None
) -> HttpResponse:
    imports = Import.objects.select_related("question").order_by("-pk")
    chosen = {"question": request.GET.get("question")}
    context = {
        "has_questions": Question.objects.listed().exists(),
        "upload": upload or UploadForm(initial=chosen),
        "export": export or ExportForm(initial=chosen, auto_id=EXPORT_IDS),
        "page_obj": Paginator(imports, PAGE_SIZE).get_page(request.GET.get("page")),
    }
    return render(request, "bulk/index.html", context)


@allow(ADMINS)
def detail(request: SignedInRequest, pk: int) -> HttpResponse:
    source = get_object_or_404(Import, pk=pk)
    context = {
        "source": source,
        "preview": preview_of(source) if source.status == Import.Status.READY else None,
        "page_obj": Paginator(source.rejections.all(), PAGE_SIZE).get_page(request.GET.get("page")),
    }
    return render(request, "bulk/detail.html", context)


@allow(ADMINS)
def progress(request: SignedInRequest, pk: int) -> HttpResponse:
    source = get_object_or_404(Import, pk=pk)
    if source.status != request.GET.get("status"):
        return HttpResponseClientRefresh()
    return render(request, "bulk/progress.html", {"source": source})


@allow(ADMINS)
@require_POST
def act(request: SignedInRequest, pk: int, service: Callable[..., None]) -> HttpResponse:
    source = get_object_or_404(Import, pk=pk)
    try:
        service(source=source, by=request.user)
    except Refused as error:
        messages.error(request, str(error))
    return redirect(source)


@allow(ADMINS)
def rejections(request: SignedInRequest, pk: int) -> StreamingHttpResponse:
    rows = get_object_or_404(Import, pk=pk).rejections.values("line", "reason")
    return StreamingHttpResponse(
        csv_lines(["line", "reason"], rows.iterator()),
        content_type="text/csv; charset=utf-8",
        headers={"Content-Disposition": 'attachment; filename="rejected-rows.csv"'},
    )
