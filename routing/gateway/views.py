"""Plain Django views: a local answer takes little longer than the encoder does."""

import math
import secrets
from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.db import OperationalError
from django.http import HttpRequest, HttpResponse
from django.views.decorators.csrf import csrf_exempt
from pydantic_core import to_json

from jevsite.accounts.models import ApiKey
from jevsite.errors import Refused
from routing.api.access import NO_SUCH_KEY, presented_key
from routing.api.errors import StoreUnavailable
from routing.api.parsers import Unsupported, read_json
from routing.api.throttle import spend_request
from routing.gateway import errors
from routing.gateway.answers import jev_answer
from routing.gateway.calls import ALIASES, LOCAL_MODEL, Call, read_call
from routing.gateway.submitting import Result, submit_call
from routing.models import Case

KeyedView = Callable[[HttpRequest, ApiKey], HttpResponse]

# The protocol wants a date for each model. Ours is the day on which this one was first spoken.
RELEASE_DATE = "2027-01-02"


def jev_view(*methods: str) -> Callable[[KeyedView], Callable[[HttpRequest], HttpResponse]]:
    """Admit a key within its rate limit; word refusals and name the request as Jev does."""

    def decorate(view: KeyedView) -> Callable[[HttpRequest], HttpResponse]:
        @csrf_exempt
        @login_not_required
        @wraps(view)
        def respond(request: HttpRequest) -> HttpResponse:
            try:
                if methods and request.method not in methods:
                    raise errors.WrongMethod(f"Use {' or '.join(methods)}.")
                response = view(request, _admitted_key(request))
            except Refused as error:
                response = _refusal(error)
            except OperationalError as error:
                response = _refusal(StoreUnavailable(error))
            if response.status_code == errors.WrongMethod.status:
                response["Allow"] = ", ".join(methods)
            response["x-typesafe-request-id"] = f"req_{secrets.token_hex(16)}"
            return response

        return respond

    return decorate


@jev_view("POST")
def system_one(request: HttpRequest, key: ApiKey) -> HttpResponse:
    if request.content_type != "application/json":
        raise Unsupported("The body must be application/json. Images are not supported.")
    call = read_call(read_json(request, request.META), request.META)
    result = submit_call(call=call, key=key)
    try:
        response = _json(_reply(call, result))
    except errors.NoAnswer as error:
        response = _refusal(error)
    cases = [result.cases.get(name) for name in call.questions]
    response["Jevsite-Case-Id"] = ",".join(str(case.public_id) if case else "-" for case in cases)
    response["Jevsite-Source"] = ",".join((case and case.source) or "-" for case in cases)
    return response


@jev_view("GET")
def models(request: HttpRequest, key: ApiKey) -> HttpResponse:
    about = "Answered by each question's student and teachers, as its policy says."
    listed = [
        {"name": name, "description": about, "release_date": RELEASE_DATE} for name in ALIASES
    ]
    return _json({"models": listed})


@jev_view()
def no_such_call(request: HttpRequest, key: ApiKey) -> HttpResponse:
    raise errors.NoSuchCall(
        "The calls are /v1/systemone and /v1/models. A client's base URL does not end in /v1."
    )


def _admitted_key(request: HttpRequest) -> ApiKey:
    if (key := presented_key(request.META)) is None:
        raise errors.Unauthenticated(NO_SUCH_KEY)
    if delay := spend_request(key=key):
        message = f"This key is limited to {key.requests_per_minute} requests a minute."
        raise errors.RateLimited(message, retry_after=delay)
    return key


def _reply(call: Call, result: Result) -> dict[str, Any]:
    answers, model = {}, ""
    for name, asked in call.questions.items():
        if (case := result.cases.get(name)) is None:
            [label] = asked.names
            answers[name] = jev_answer(asked, label, {label: 1.0})
            continue
        # A decision made before the question was reworded may name a label that is not offered.
        if not (decision := case.decision) or decision.label not in asked.names:
            raise errors.NoAnswer(f"questions.{name} has no answer yet: {_delay_of(case)}")
        probabilities = decision.probabilities or {decision.label: 1.0}
        cutoff = result.routes[name].policy.cutoff
        answers[name] = jev_answer(asked, decision.label, probabilities, cutoff=cutoff)
        model = model or decision.teacher_model
    return {"model": model or LOCAL_MODEL, "usage": result.usage, "answers": answers}


def _delay_of(case: Case) -> str:
    if case.status == Case.Status.WITH_TEACHER:
        return "its teacher did not reply in time. A retry waits for the same case."
    return "no model could answer it, so it has gone to people."


def _refusal(error: Refused) -> HttpResponse:
    response = _json({"detail": errors.error_detail(error)}, status=error.status)
    if isinstance(error, errors.Unauthenticated):
        response["WWW-Authenticate"] = "Bearer"
    elif isinstance(error, errors.RateLimited):
        seconds = error.retry_after.total_seconds()
        response["Retry-After"] = math.ceil(seconds)
        response["retry-after-ms"] = math.ceil(1000 * seconds)
    return response


def _json(body: Any, *, status: int = 200) -> HttpResponse:
    return HttpResponse(to_json(body), content_type="application/json", status=status)
