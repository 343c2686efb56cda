"""The reviewer's home and workbench. Every action's reply carries the next case."""

from collections.abc import Callable
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from jevsite.accounts.models import SignedInRequest
from jevsite.accounts.roles import LEADS, REVIEWERS, allow
from jevsite.errors import Conflict, Refused
from review import leases, verdicts
from review.admission import ADMITTED_ON_DEMAND, admit_cases
from review.models import Lease
from review.screens import case_screen, leftovers
from review.selectors import backlog, ended_leases, midnight, questions_of
from review.similar import similar_cases
from routing.routes import Route, route_of
from routing.selectors import find_loop


def own_route(request: SignedInRequest, slug: str) -> Route:
    own = questions_of(request.user).filter(slug=slug)
    if not (own.exists() and (loop := find_loop(slug))):
        raise Http404
    return route_of(loop)


def own_lease(request: SignedInRequest, route: Route, pk: UUID) -> Lease:
    own = Lease.objects.filter(person=request.user, question=route.question)
    return get_object_or_404(own if request.user.role in LEADS else own.filter(ruling=False), pk=pk)


@allow(REVIEWERS)
@require_safe
def home(request: SignedInRequest) -> HttpResponse:
    admit_cases(limit=ADMITTED_ON_DEMAND)
    queues = [(question, backlog(question.pk)) for question in questions_of(request.user)]
    queues.sort(key=lambda queue: (not queue[1].waiting, not queue[1].others))
    context = {"queues": queues, "is_lead": request.user.role in LEADS}
    return render(request, "review/home.html", context)


@allow(REVIEWERS)
@require_safe
@never_cache
def workbench(request: SignedInRequest, slug: str) -> HttpResponse:
    route = own_route(request, slug)
    admit_cases(limit=ADMITTED_ON_DEMAND)
    return _next_case(request, route, ruling=False)


@allow(LEADS)
@require_safe
@never_cache
def disputes(request: SignedInRequest, slug: str) -> HttpResponse:
    return _next_case(request, own_route(request, slug), ruling=True)


@allow(REVIEWERS)
@require_POST
def verdict(request: SignedInRequest, slug: str, pk: UUID) -> HttpResponse:
    def give(lease: Lease) -> str:
        if (label := request.POST.get("label")) is None:
            raise Refused("No answer was chosen.")
        verdicts.give_verdict(lease=lease, label=label, note=request.POST.get("note", "").strip())
        return f"Saved: {label or 'cannot tell'}"

    return _act(request, slug, pk, give)


@allow(REVIEWERS)
@require_POST
def skip(request: SignedInRequest, slug: str, pk: UUID) -> HttpResponse:
    def pass_over(lease: Lease) -> str:
        leases.skip_case(lease=lease)
        return "Skipped"

    return _act(request, slug, pk, pass_over)


@allow(REVIEWERS)
@require_POST
def undo(request: SignedInRequest, slug: str, pk: UUID) -> HttpResponse:
    def take_back(lease: Lease) -> str:
        verdicts.undo_turn(lease=lease)
        # Callers who were given the verdict as a standing one now wait for the next.
        admit_cases()
        return "Undone. Here is that case again."

    return _act(request, slug, pk, take_back)


@allow(REVIEWERS)
@require_POST
def restore(request: SignedInRequest, slug: str) -> HttpResponse:
    route = own_route(request, slug)
    leases.restore_skipped(question_id=route.question.pk, person=request.user)
    ruling = "ruling" in request.POST and request.user.role in LEADS
    return _reply(request, route, "Your skipped cases are back.", ruling=ruling)


@allow(REVIEWERS)
@require_POST
def renew(request: SignedInRequest, slug: str, pk: UUID) -> HttpResponse:
    try:
        leases.renew_lease(lease=own_lease(request, own_route(request, slug), pk))
    except Conflict as error:
        return HttpResponse(str(error), "text/plain", status=error.status)
    return HttpResponse(status=204)


@allow(REVIEWERS)
@require_safe
def similar(request: SignedInRequest, slug: str, pk: UUID) -> HttpResponse:
    route = own_route(request, slug)
    lease = own_lease(request, route, pk)
    precedents = [] if lease.blind else similar_cases(route, lease.item)
    return render(request, "review/similar.html", {"precedents": precedents})


def _act(
    request: SignedInRequest, slug: str, pk: UUID, action: Callable[[Lease], str]
) -> HttpResponse:
    """Do something with a lease. Its message is sent only after the change has been committed."""
    route = own_route(request, slug)
    lease = own_lease(request, route, pk)
    try:
        message, status = action(lease), 200
    except Refused as error:
        message, status = f"Not saved. {error}", error.status
    return _reply(request, route, message, ruling=lease.ruling, status=status)


def _reply(
    request: SignedInRequest, route: Route, message: str, *, ruling: bool, status: int = 200
) -> HttpResponse:
    if _wants_fragment(request):
        return _next_case(request, route, ruling=ruling, message=message, status=status)
    messages.add_message(request, messages.SUCCESS if status == 200 else messages.ERROR, message)
    return redirect("review:disputes" if ruling else "review:workbench", route.question.slug)


def _next_case(
    request: SignedInRequest, route: Route, *, ruling: bool, message: str = "", status: int = 200
) -> HttpResponse:
    person, question = request.user, route.question
    lease = leases.take_next(question_id=question.pk, person=person, ruling=ruling)
    turns = ended_leases(person, question.pk).filter(ruling=ruling)
    context: dict[str, Any] = {
        "question": question,
        "ruling": ruling,
        "lease": lease,
        "message": message,
        "previous": turns.values_list("pk", flat=True).first(),
        "today": turns.filter(ended_at__gte=midnight(), state=Lease.State.ANSWERED).count(),
        "renew_seconds": int(route.policy.review.lease.total_seconds() / 3),
        "max_note": verdicts.MAX_NOTE,
    }
    if lease:
        context |= case_screen(route, lease)
    else:
        context["leftovers"] = leftovers(question.pk, person, ruling=ruling)
    template = "review/turn.html" if _wants_fragment(request) else "review/workbench.html"
    return render(request, template, context, status=status)


def _wants_fragment(request: SignedInRequest) -> bool:
    return "HX-Request" in request.headers
