"""The evidence for a range of dates: the figures, and what was in force behind them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from django.db.models import Model, QuerySet

from audit.agreement import STOPS, agreement_within
from audit.findings import Findings
from routing.models import Certificate, Change, Policy
from routing.stats.agreement import Agreement
from routing.stats.weighted import Estimate

Row = TypeVar("Row", bound=Model)
COLUMNS = ("section", "name", "value", "lower", "upper", "n", "since", "author", "detail")
FACTS = ("kind", "student_version", "policy_version", "budget", "threshold", "coverage", "losses")


@dataclass(frozen=True)
class Evidence:
    findings: Findings

    @cached_property
    def agreement(self) -> Agreement:
        """Its status means nothing: the target may have changed within the range."""
        return agreement_within(self.findings.scope, target=1)

    @cached_property
    def policies(self) -> list[Policy]:
        return self._in_force(self.findings.question.policies.all())

    @cached_property
    def certificates(self) -> list[Certificate]:
        """A candidate's is left out, as it answered nobody."""
        question, start = self.findings.question, self.findings.scope.start
        served = self._in_force(question.certificates.exclude(kind=Certificate.Kind.CANDIDATE))
        stops = question.changes.filter(kind__in=STOPS, created_at__lt=start)
        if served and stops.filter(created_at__gt=served[0].created_at).exists():
            return served[1:]
        return served

    @cached_property
    def changes(self) -> list[Change]:
        return self._within(self.findings.question.changes.all())

    @property
    def breaks(self) -> int:
        return sum(change.kind == Change.Kind.BREAK for change in self.changes)

    def rows(self) -> Iterator[dict[str, Any]]:
        """Yield the report as one long table, with `COLUMNS`."""
        yield from self._figures()
        yield from map(_policy, self.policies)
        yield from map(_certificate, self.certificates)
        yield from map(_change, self.changes)

    def _figures(self) -> Iterator[dict[str, Any]]:
        findings, agreement = self.findings, self.agreement
        traffic, checks = findings.traffic, findings.checks
        yield _row("range", "question", str(findings.question))
        yield _row("range", "start", findings.scope.start)
        yield _row("range", "end", findings.scope.end)
        yield _row("traffic", "cases", traffic.cases)
        yield _row("traffic", "calls_avoided", findings.money.calls_avoided)
        yield _rate("traffic", "coverage", traffic.coverage)
        yield from (_rate("share", tier, rate) for tier, rate in traffic.tiers.items())
        bounds = {"lower": agreement.lower, "upper": agreement.upper, "n": agreement.n}
        yield _row("agreement", "all", agreement.estimate, **bounds, detail="one-sided 95% bounds")
        for name in ("student", "teacher", "automated", "system"):
            yield _rate(f"accuracy_from_{checks.basis}", name, getattr(checks, name))
        yield from (_rate("not_random", name, rate) for name, rate in findings.not_random.items())
        yield from (_rate("observed", *each) for each in (traffic.observed or {}).items())

    def _in_force(self, versions: QuerySet[Row]) -> list[Row]:
        earlier = versions.filter(created_at__lt=self.findings.scope.start).order_by("-pk")[:1]
        return [*earlier, *self._within(versions)]

    def _within(self, rows: QuerySet[Row]) -> list[Row]:
        scope = self.findings.scope
        return list(
            rows.filter(created_at__gte=scope.start, created_at__lt=scope.end).order_by("pk")
        )


def _row(section: str, name: str, value: object = None, **others: object) -> dict[str, Any]:
    return {"section": section, "name": name, "value": value, **others}


def _rate(section: str, name: str, rate: Estimate) -> dict[str, Any]:
    bounds = {"lower": rate.lower, "upper": rate.upper, "n": rate.n}
    return _row(section, name, rate.value, **bounds, detail="two-sided 95% interval")


def _policy(policy: Policy) -> dict[str, Any]:
    made = {"since": policy.created_at, "author": policy.author}
    detail = {"note": policy.note, "settings": policy.settings}
    return _row("policy", "version", policy.version, **made, detail=detail)


def _certificate(certificate: Certificate) -> dict[str, Any]:
    return _row(
        "certificate",
        "loss_rate",
        certificate.losses / certificate.cases,
        upper=certificate.bound,
        n=certificate.cases,
        since=certificate.created_at,
        detail={name: getattr(certificate, name) for name in FACTS},
    )


def _change(change: Change) -> dict[str, Any]:
    made = {"since": change.created_at, "author": change.author}
    return _row("change", change.kind, **made, detail=change.summary)
