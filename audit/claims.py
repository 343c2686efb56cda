"""What a tier claimed of its answers, against what proved true."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from audit.accuracy import checks_within
from audit.findings import Findings
from routing.models import Answer, Decision, Source
from routing.routes import Route
from routing.stats.risk_coverage import Curve, risk_coverage
from routing.stats.scores import Bin, BrierParts, brier_parts, reliability_bins
from routing.stats.weighted import Estimate, weighted_mean, weighted_rate

# Each holds a whole distribution, so only the newest are read.
MOST_CLAIMS = 2000
MOST_CONFUSIONS = 10
LONG_SHORTLIST = 5

DECISIONS, STUDENT, IMITATION, TEACHER = "decisions", "student", "imitation", "teacher:"
COLUMNS = [
    ("label", object),
    ("claimed", float),  # NaN for a bare label
    ("truth", object),
    ("chance", float),
    ("trusted", bool),  # the cascade let this answer decide the case
    ("shortlist", int),  # its length
    ("shortlisted", bool),
]


@dataclass(frozen=True)
class Confusion:
    said: str
    truth: str
    cases: int
    share: Estimate  # of the answers that said so


@dataclass(frozen=True)
class Claims:
    """Answers as they were given on arrival, so none was learned from its own case."""

    rows: NDArray[Any]  # with the fields of COLUMNS

    @cached_property
    def right(self) -> NDArray[np.bool_]:
        return self.rows["label"] == self.rows["truth"]

    @property
    def accuracy(self) -> Estimate:
        return weighted_rate(self.right, self.rows["chance"])

    @cached_property
    def bins(self) -> list[Bin]:
        return reliability_bins(*self._forecasts)

    @cached_property
    def brier(self) -> BrierParts | None:
        return brier_parts(*self._forecasts)

    @property
    def brier_score(self) -> Estimate:
        claimed, right, chances = self._forecasts
        return weighted_mean((claimed - right) ** 2, chances, low=0, high=1)

    @cached_property
    def curve(self) -> Curve:
        claimed, right, chances = self._forecasts
        return risk_coverage(claimed, ~right, chances)

    @cached_property
    def operating_point(self) -> tuple[Estimate, Estimate]:
        """The share of these answers that the cascade let decide, and their error rate."""
        trusted, chances = self.rows["trusted"], self.rows["chance"]
        return weighted_rate(trusted, chances), weighted_rate(
            ~self.right[trusted], chances[trusted]
        )

    @property
    def confusions(self) -> list[Confusion]:
        """The mistakes that are most common in the traffic."""
        weights: defaultdict[tuple[str, str], float] = defaultdict(float)
        wrong = self.rows[~self.right]
        for said, truth, chance in wrong[["label", "truth", "chance"]]:
            weights[said, truth] += 1 / chance
        found = []
        for (said, truth), _ in Counter(weights).most_common(MOST_CONFUSIONS):
            rows = self.rows[self.rows["label"] == said]
            confused = rows["truth"] == truth
            share = weighted_rate(confused, rows["chance"])
            found.append(Confusion(said, truth, int(confused.sum()), share))
        return found

    @property
    def shortlist_coverage(self) -> Estimate:
        return weighted_rate(self.rows["shortlisted"], self.rows["chance"])

    @property
    def shortlist_length(self) -> float:
        return float(np.average(self.rows["shortlist"], weights=1 / self.rows["chance"]))

    @property
    def shortlists_by_length(self) -> dict[int, Estimate]:
        lengths = np.minimum(self.rows["shortlist"], LONG_SHORTLIST)
        alike = {int(length): self.rows[lengths == length] for length in np.unique(lengths)}
        return {n: weighted_rate(rows["shortlisted"], rows["chance"]) for n, rows in alike.items()}

    @property
    def _forecasts(self) -> tuple[NDArray[Any], NDArray[np.bool_], NDArray[Any]]:
        stated = ~np.isnan(self.rows["claimed"])
        return self.rows["claimed"][stated], self.right[stated], self.rows["chance"][stated]


def claimants(route: Route) -> dict[str, str]:
    """Return whose claims can be looked at, and against what."""
    judge = "outcomes" if route.policy.outcomes_complete else "people"
    found = {DECISIONS: f"Automated decisions, against {judge}"}
    if not route.caller:
        found[STUDENT] = f"The student, against {judge}"
        if route.teachers:
            found[IMITATION] = "The student, against the teacher"
    return found | {
        f"{TEACHER}{each}": f"Teacher {each}, against {judge}" for each in route.teachers
    }


def claims_of(findings: Findings, claimant: str, *, label: str = "") -> Claims:
    """Return a claimant's newest checked answers; with `label`, only those that gave it."""
    known = _sample(findings) if claimant == IMITATION else _checked(findings, claimant)
    said = _answers(claimant, known)
    rows = [
        _claim(given, probabilities, shortlist, *known[pk])
        for pk, given, probabilities, shortlist in said
        if given and label in ("", given)
    ]
    return Claims(np.array(rows, dtype=COLUMNS))


# By case id: the truth, the chance of knowing it, and the label that the tier was trusted with.
Known = dict[int, tuple[str, float, str]]


def _sample(findings: Findings) -> Known:
    seen = findings.scope.cases().filter(
        sampled=True, reference__gt="", student_version__isnull=False
    )
    rows = seen.order_by("-pk").values_list("pk", "reference", "sample_rate", "local_label")
    return {pk: (truth, chance, trusted) for pk, truth, chance, trusted in rows[:MOST_CLAIMS]}


def _checked(findings: Findings, claimant: str) -> Known:
    route = findings.route
    # Every tier's answer is kept for a sampled case, but of other cases only some are.
    sampled_only = route.policy.outcomes_complete and claimant != DECISIONS and not route.caller
    checks = checks_within(findings.scope, route, newest=None if sampled_only else MOST_CLAIMS)
    rows, chances = checks.rows, checks.chances
    if sampled_only:
        chances = rows["sample_rate"] * (rows["draw"] < rows["sample_rate"])
    if claimant == DECISIONS:
        chances, trusted = chances * checks.is_automated, rows["told"]
    elif claimant == STUDENT:
        trusted = rows["local_label"]
    else:
        trusted = np.where(rows["source"] == Source.TEACHER, rows["told"], "")
    return {
        int(rows["pk"][i]): (rows["truth"][i], chances[i], trusted[i])
        for i in np.flatnonzero(chances)[:MOST_CLAIMS]
    }


def _answers(claimant: str, known: Known) -> Iterable[tuple[int, str, Any, list[str]]]:
    columns = ("case_id", "label", "probabilities")
    if claimant == DECISIONS:
        return Decision.objects.filter(case__in=known, number=1).values_list(*columns, "shortlist")
    # Filtered here, as SQLite would otherwise walk all of the teacher's answers.
    teacher = claimant.removeprefix(TEACHER) if claimant.startswith(TEACHER) else None
    answers = Answer.objects.filter(case__in=known).values_list(*columns, "teacher__slug")
    return ((pk, label, claimed, []) for pk, label, claimed, by in answers if by == teacher)


def _claim(
    label: str,
    probabilities: Mapping[str, float] | None,
    shortlist: list[str],
    truth: str,
    chance: float,
    trusted: str,
) -> tuple[object, ...]:
    claimed = probabilities.get(label, 0) if probabilities else np.nan
    return label, claimed, truth, chance, trusted == label, len(shortlist), truth in shortlist
