"""Agreement and accuracy by segment and by label."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Literal

import numpy as np
from django.db.models import Count, Q

from audit.agreement import COUNTS, LABEL_GIVEN, at_one_rate, audit_period
from audit.checks import Checks
from audit.findings import Findings
from audit.rates import counted_rate
from routing.stats.weighted import Estimate, failing_groups, weighted_rate

By = Literal["segment", "label"]
# A page makes two families of tests, which share one 5% chance of a false flag.
FLAG_CONFIDENCE = 0.975
MOST_GROUPS = 100


@dataclass(frozen=True)
class Group:
    name: str
    local: Estimate
    agreement: Estimate
    accuracy: Estimate  # of automated decisions
    disagrees: bool
    errs: bool


def groups_of(findings: Findings, by: By) -> tuple[list[Group], int]:
    """Return the flagged groups and then the largest, and how many groups were tested."""
    # Answers served under an earlier promise must not be flagged against today's.
    promised = audit_period(findings.loop) & findings.scope.cases()
    sample = at_one_rate(promised).values_list(by if by == "segment" else LABEL_GIVEN)
    local = Count("pk", filter=Q(local_label__gt=""))
    sampled = {name: counts for name, *counts in sample.annotate(**COUNTS, local=local)}
    checks, checked = findings.checks, defaultdict(list)
    keys = checks.rows["segment" if by == "segment" else "told"]
    for row in np.flatnonzero(checks.is_automated).tolist():
        checked[keys[row]].append(row)

    disagreeing = _failing(
        {name: counts[:2] for name, counts in sampled.items()}, findings.route.policy.budget
    )
    erring = _failing(_uniform_errors(checks, checked), error_limit(findings))

    def rank(name: str) -> tuple[object, ...]:
        size = sampled.get(name, [0, 0])[1] + len(checked.get(name, ()))
        return name not in disagreeing and name not in erring, -size, name

    groups, names = [], sorted({*sampled, *checked}, key=rank)
    for name in names[:MOST_GROUPS]:
        (losses, cases, answered), rows = sampled.get(name, (0, 0, 0)), checked.get(name, [])
        groups.append(
            Group(
                name=name,
                local=counted_rate(answered, cases),
                agreement=counted_rate(cases - losses, cases),
                accuracy=weighted_rate(checks.right[rows], checks.chances[rows]),
                disagrees=name in disagreeing,
                errs=name in erring,
            )
        )
    return groups, len(names)


def error_limit(findings: Findings) -> float:
    """Return `max_error`, or else the most that the whole question's error rate could be."""
    return findings.route.policy.max_error or 1 - findings.checks.automated.lower


def _uniform_errors(checks: Checks, groups: dict[str, list[int]]) -> dict[str, list[int]]:
    """Count among the checks that the lowest rate would have drawn, as an exact test needs."""
    uniform = checks.rows["draw"] < checks.rows["chance"].min(initial=1)
    wrong = uniform & ~checks.right
    return {name: [wrong[rows].sum(), uniform[rows].sum()] for name, rows in groups.items()}


def _failing(counts: dict[str, list[int]], limit: float) -> set[str]:
    errors, cases = np.array([*counts.values()], dtype=int).reshape(-1, 2).T
    failing = failing_groups(errors, cases, limit=limit, confidence=FLAG_CONFIDENCE)
    return {name for name, fails in zip(counts, failing, strict=True) if fails}
