"""The cost editor, and beside it what the draft would have done."""

from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from django.contrib import messages
from django.core.files.uploadedfile import UploadedFile
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from jevsite.accounts.models import SignedInRequest
from jevsite.accounts.roles import ADMINS, OVERSEERS, allow
from jevsite.errors import Refused
from jevsite.pages import csv_download
from routing.models import Loop
from routing.pages.cost_forms import CostEditor, ImportForm
from routing.pages.editing import (
    PublishForm,
    loop_named,
    publish,
    question_page,
    refusals_on,
    submitted,
)
from routing.pages.forecasts import Presented
from routing.routes import route_of
from routing.whatif.forecast import what_if
from routing.whatif.sheets import Rule, read_sheet, rules_of, write_sheet


@allow(OVERSEERS, post=ADMINS)
def edit_costs(request: SignedInRequest, slug: str) -> HttpResponse:
    loop, data = loop_named(slug), submitted(request)
    route = route_of(loop)
    editor, upload = CostEditor(route, data=data), ImportForm(use_required_attribute=False)
    form = PublishForm(data, initial={"based_on": route.policy_version})
    if data is not None and "import" in data:
        upload = ImportForm(data, request.FILES, use_required_attribute=False)
        editor = _imported(request, loop, editor, upload)
    elif form.is_valid():
        with refusals_on(form, latest=route.policy_version):
            publish(request, loop, editor.draft(), **form.cleaned_data)
            return redirect("question-costs", slug)
    return question_page(
        request, "costs", loop, tab="question-costs", editor=editor, form=form, upload=upload
    )


def _imported(
    request: HttpRequest, loop: Loop, editor: CostEditor, upload: ImportForm
) -> CostEditor:
    """Return an editor that holds the file's matrix, or the same one if the file is refused."""
    route = route_of(loop)
    if upload.is_valid():
        with refusals_on(upload):
            rules = _read_upload(route.labels, **upload.cleaned_data)
            draft = editor.draft(imported=rules)
            left_out = " Cells that it leaves out cost 0." if draft.costs.actions else ""
            messages.info(request, f"The file is now the draft, not yet published.{left_out}")
            return CostEditor(route, policy=draft)
    return editor


def _read_upload(labels: tuple[str, ...], *, file: UploadedFile, **options: Any) -> list[Rule]:
    with NamedTemporaryFile() as copy:
        copy.writelines(file.chunks())
        copy.flush()
        return read_sheet(Path(copy.name), labels, **options)


# A draft is too long for an address, so it is posted; nothing is written.
@require_POST
@allow(OVERSEERS)
def preview_costs(request: HttpRequest, slug: str) -> HttpResponse:
    loop = loop_named(slug)
    editor = CostEditor(route_of(loop), data=request.POST)
    try:
        draft = editor.draft()
    except Refused as error:
        return render(request, "questions/what_if.html", {"problems": str(error).splitlines()})
    shown = Presented(what_if(loop, draft), minutes=editor.form.cleaned_data["minutes"] or 0)
    return render(request, "questions/what_if.html", {"shown": shown})


@allow(OVERSEERS)
def export_costs(request: HttpRequest, slug: str) -> HttpResponse:
    route = route_of(loop_named(slug))
    name = f"{slug}-costs-{route.policy_version}.csv"
    return csv_download(name, write_sheet(rules_of(route.policy.costs, route.labels)))
