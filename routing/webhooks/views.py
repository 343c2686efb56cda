import json

from django.contrib import messages
from django.core.paginator import Paginator
from django.forms.models import model_to_dict
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.defaultfilters import pluralize
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from jevsite.accounts.models import SignedInRequest
from jevsite.accounts.roles import ADMINS, allow
from jevsite.errors import Refused
from routing.webhooks import endpoints
from routing.webhooks.forms import EndpointForm, NewEndpointForm
from routing.webhooks.models import Delivery, Endpoint
from routing.webhooks.payloads import RELATED_TO_DELIVERY, payloads_of

PAGE_SIZE = 25


@allow(ADMINS)
def index(request: SignedInRequest) -> HttpResponse:
    form = NewEndpointForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        try:
            endpoint = endpoints.add_endpoint(**form.cleaned_data, by=request.user)
        except Refused as error:
            form.add_error("url", str(error))
        else:
            messages.success(request, "Added. Give the receiver its signing secret.")
            return redirect(endpoint)
    context = {"form": form, "endpoints": endpoints.endpoints_with_backlog()}
    return render(request, "webhooks/index.html", context)


@allow(ADMINS)
@never_cache
def detail(request: SignedInRequest, pk: int) -> HttpResponse:
    endpoint = get_object_or_404(endpoints.endpoints_with_backlog(), pk=pk)
    data = request.POST if request.method == "POST" else None
    form = EndpointForm(data, initial=model_to_dict(endpoint))
    if form.is_valid():
        try:
            endpoints.change_endpoint(endpoint=endpoint, **form.cleaned_data, by=request.user)
        except Refused as error:
            form.add_error("url", str(error))
        else:
            messages.success(request, "Saved.")
            return redirect(endpoint)
    log = endpoint.deliveries.select_related(*RELATED_TO_DELIVERY)
    if (status := request.GET.get("status")) in Delivery.Status.values:
        log = log.filter(status=status)
    page = Paginator(log.order_by("-pk"), PAGE_SIZE).get_page(request.GET.get("page"))
    payloads = payloads_of([delivery.event for delivery in page])
    context = {
        "endpoint": endpoint,
        "form": form,
        "statuses": Delivery.Status.choices,
        "page_obj": page,
        "log": [
            (delivery, payload, json.dumps(payload, indent=2, ensure_ascii=False))
            for delivery, payload in zip(page, payloads, strict=True)
        ],
    }
    return render(request, "webhooks/detail.html", context)


@allow(ADMINS)
@require_POST
def test(request: SignedInRequest, pk: int) -> HttpResponse:
    attempt = endpoints.send_test(endpoint=(endpoint := get_object_or_404(Endpoint, pk=pk)))
    if attempt.delivered:
        messages.success(request, f"The receiver took the test event: {attempt.result}.")
    else:
        messages.error(request, f"The test event was not delivered: {attempt.result}")
    return redirect(endpoint)


@allow(ADMINS)
@require_POST
def resend(request: SignedInRequest, pk: int, delivery_id: int | None = None) -> HttpResponse:
    endpoint = get_object_or_404(Endpoint, pk=pk)
    try:
        count = endpoints.resend(endpoint=endpoint, delivery_id=delivery_id, by=request.user)
    except Refused as error:
        messages.error(request, str(error))
    else:
        messages.success(request, f"Queued {count:,} event{pluralize(count)} again.")
    return redirect(endpoint)


@allow(ADMINS)
@require_POST
def rotate(request: SignedInRequest, pk: int) -> HttpResponse:
    endpoint = get_object_or_404(Endpoint, pk=pk)
    endpoints.rotate_secret(endpoint=endpoint, by=request.user)
    messages.success(request, "The secret is new. For a day, events are signed with both.")
    return redirect(endpoint)


@allow(ADMINS)
@require_POST
def remove(request: SignedInRequest, pk: int) -> HttpResponse:
    endpoints.remove_endpoint(endpoint=get_object_or_404(Endpoint, pk=pk), by=request.user)
    messages.success(request, "The webhook and its log are removed.")
    return redirect("webhooks:index")
