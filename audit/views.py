from typing import Any

from django.core.paginator import Paginator
from django.db.models import F
from django.http import HttpRequest, HttpResponse, HttpResponseBadRequest
from django.shortcuts import get_object_or_404, render

from audit import evidence, figures
from audit.alerts import open_alerts
from audit.claims import DECISIONS, IMITATION, claimants, claims_of
from audit.findings import Findings
from audit.forms import ClaimFilter, GroupFilter, LogFilter, PeriodFilter, RangeFilter, TrendFilter
from audit.groups import error_limit, groups_of
from audit.history import history_within
from audit.models import Alert
from audit.scope import HOUR, Scope
from audit.staffing import REVIEWING_PER_DAY, staffing_of
from audit.words import next_steps, summary
from jevsite.accounts.roles import OVERSEERS, allow
from jevsite.pages import csv_download
from routing.models import Change, Loop
from routing.pages.tunings import tier_rows
from routing.routes import route_of
from routing.selectors import loops
from routing.tables import csv_lines

QUESTIONS_PER_PAGE, CHANGES_PER_PAGE, PAST_ALERTS = 18, 50, 10
TABS = {
    "summary": "Summary",
    "groups": "Segments and labels",
    "confidence": "Confidence",
    "money": "Money",
    "log": "Log",
    "report": "Evidence report",
}


@allow(OVERSEERS)
def overview(request: HttpRequest) -> HttpResponse:
    form = PeriodFilter(request.GET)
    listed = loops().filter(question__provisional=False)
    troubled_first = listed.order_by(F("broken_at").desc(nulls_last=True), "question__slug")
    page = Paginator(troubled_first, QUESTIONS_PER_PAGE).get_page(request.GET.get("page"))
    context = {
        "form": form,
        "page_obj": page,
        "questions": [Findings(loop, form.scope(loop.pk)) for loop in page],
        "alerts": open_alerts(),
        "past_alerts": Alert.objects.exclude(cleared_at=None)[:PAST_ALERTS],
    }
    return render(request, "audit/overview.html", context)


@allow(OVERSEERS)
def question_summary(request: HttpRequest, slug: str) -> HttpResponse:
    form, loop = PeriodFilter(request.GET), _loop(slug)
    findings = Findings(loop, form.scope(loop.pk))
    words = {"summary": summary(findings), "steps": next_steps(findings)}
    return _tab(request, "summary", findings, form=form, **words)


@allow(OVERSEERS)
def groups(request: HttpRequest, slug: str) -> HttpResponse:
    form, loop = GroupFilter(request.GET), _loop(slug)
    findings = Findings(loop, form.scope(loop.pk))
    shown, tested = groups_of(findings, form.value("by"))
    context = {"groups": shown, "tested": tested, "error_limit": error_limit(findings)}
    return _tab(request, "groups", findings, form=form, by=form.value("by"), **context)


@allow(OVERSEERS)
def group(request: HttpRequest, slug: str) -> HttpResponse:
    loop = _loop(slug)
    form = TrendFilter(request.GET, route_of(loop))
    findings = Findings(loop, form.scope(loop.pk))
    return _tab(request, "group", findings, form=form, label=form.value("label"))


@allow(OVERSEERS)
def trends(request: HttpRequest, slug: str) -> HttpResponse:
    """The charts over time, which the pages fetch once their words are on the screen."""
    route = route_of(_loop(slug))
    form = TrendFilter(request.GET, route)
    context = {"label": (label := form.value("label"))}
    if history := history_within(form.scope(route.question.pk), label=label):
        target = route.policy.target_agreement
        context["agreement_chart"] = figures.agreement_chart(history, target=target)
        context["share_chart"] = not label and figures.share_chart(history)
    return render(request, "audit/trends.html", context)


@allow(OVERSEERS)
def confidence(request: HttpRequest, slug: str) -> HttpResponse:
    loop = _loop(slug)
    form = ClaimFilter(request.GET, route_of(loop))
    findings, claimant = Findings(loop, form.scope(loop.pk)), form.value("of")
    claims = claims_of(findings, claimant, label=form.value("label"))
    miss_rate = findings.route.policy.shortlist.miss_rate
    context: dict[str, object] = {
        "claimant": claimant,
        "claims": claims,
        "has_student": IMITATION in claimants(findings.route),
        "reliability": figures.reliability_chart(claims),
        "risk": figures.risk_chart(claims),
        "tiers": tier_rows(loop),
    }
    if claimant == DECISIONS:
        context["shortlists"] = figures.shortlist_chart(claims, miss_rate=miss_rate)
    return _tab(request, "confidence", findings, form=form, **context)


@allow(OVERSEERS)
def money(request: HttpRequest, slug: str) -> HttpResponse:
    form, loop = PeriodFilter(request.GET), _loop(slug)
    findings = Findings(loop, form.scope(loop.pk))
    bills = {
        "As it ran": findings.money.actual,
        "Teacher only": findings.money.teacher_only,
        "People only": findings.money.people_only,
    }
    context = {
        "bills": {name: bill for name, bill in bills.items() if bill},
        "staffing": staffing_of(findings),
        "working_hours": REVIEWING_PER_DAY // HOUR,
    }
    return _tab(request, "money", findings, form=form, **context)


@allow(OVERSEERS)
def log(request: HttpRequest, slug: str | None = None) -> HttpResponse:
    form, loop = LogFilter(request.GET), _loop(slug) if slug else None
    changes = Change.objects.filter(question_id=loop.pk) if loop else Change.objects.all()
    changes = form.narrow(changes).order_by("-pk")
    if "csv" in request.GET:
        columns = ("created_at", "author", "kind", "question_slug", "summary")
        rows = changes.annotate(question_slug=F("question__slug")).values(*columns)
        return csv_download(f"{slug or 'jevsite'}-log.csv", csv_lines(columns, rows))
    pages = Paginator(changes.select_related("question"), CHANGES_PER_PAGE)
    context = {"form": form, "page_obj": pages.get_page(request.GET.get("page"))}
    if loop is None:
        return render(request, "audit/site_log.html", context)
    return _tab(request, "log", Findings(loop, Scope.latest(loop.pk)), **context)


@allow(OVERSEERS)
def report(request: HttpRequest, slug: str) -> HttpResponse:
    form, loop = RangeFilter(request.GET), _loop(slug)
    found = evidence.Evidence(Findings(loop, form.scope(loop.pk)))
    if "csv" not in request.GET:
        return _tab(request, "report", found.findings, form=form, evidence=found)
    if not form.is_valid():
        return HttpResponseBadRequest(form.errors.as_text(), content_type="text/plain")
    name = f"{slug}-evidence-{form.value('start')}-to-{form.value('end')}.csv"
    return csv_download(name, csv_lines(evidence.COLUMNS, found.rows()))


def _loop(slug: str) -> Loop:
    return get_object_or_404(loops(), question__slug=slug)


def _tab(request: HttpRequest, tab: str, findings: Findings, **context: Any) -> HttpResponse:
    shared = {
        "tab": tab,
        "tabs": TABS,
        "findings": findings,
        "question": findings.question,
        "policy": findings.route.policy,
        "alerts": findings.alerts,
    }
    return render(request, f"audit/{tab}.html", shared | context)
