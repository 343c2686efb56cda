"""What the cascade cost, against asking only the teacher or only people."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from audit.checks import Checks
from audit.traffic import LOCAL, Kind, Traffic
from routing.models import Source
from routing.routes import Route
from routing.stats.costs import cascade_saving
from routing.stats.weighted import Estimate, weighted_mean


@dataclass(frozen=True)
class Bill:
    """One way of handling the cases. `mistakes` is None until people have checked some."""

    teachers: float = 0
    sample: float = 0
    student: float = 0
    reviews: float = 0
    spot_checks: float = 0
    owed: float = 0  # for the reviews still in the queue, at most
    mistakes: Estimate | None = None

    @property
    def spent(self) -> float:
        return self.teachers + self.sample + self.student + self.reviews + self.spot_checks

    @property
    def committed(self) -> float:
        """Savings go by this, or a backlog would pass for one."""
        return self.spent + self.owed

    @property
    def total(self) -> float | None:
        return self.committed + (self.mistakes.value or 0) if self.mistakes else None


@dataclass(frozen=True)
class Money:
    """Amounts are in the unit of today's policy, and at its prices."""

    route: Route
    traffic: Traffic
    checks: Checks

    @cached_property
    def prices(self) -> dict[str, float]:
        """Each teacher's price in the policy, or else what its calls cost on average."""
        calls, paid = self.traffic.counts[Kind.ASKED], self.traffic.amounts[Kind.ASKED]
        recorded = {slug: paid[slug] / count for slug, count in calls.items() if count}
        policy = self.route.policy
        return dict.fromkeys(policy.teachers, 0.0) | recorded | policy.costs.teachers

    @property
    def priced(self) -> bool:
        return any(self.prices.values())

    @property
    def calls_avoided(self) -> int:
        """Cases that never reached a teacher. A sampled local answer saves no call."""
        if not self.route.teachers or self.route.caller:
            return 0
        sampled = max(self.traffic.counts[Kind.ASKED_FOR_SAMPLE].values(), default=0)
        return max(self.traffic.count(*LOCAL) - sampled, 0)

    @property
    def factor(self) -> float | None:
        """How many times as many calls the teacher alone would have needed."""
        return self._times(self.calls_avoided)

    @property
    def ceiling(self) -> float | None:
        return self._times(self.traffic.count(*LOCAL))

    @cached_property
    def actual(self) -> Bill:
        traffic, rows, review = self.traffic, self.checks.rows, self.route.policy.costs.review or 0
        calls, sample = self._paid_for(Kind.ASKED), self._paid_for(Kind.ASKED_FOR_SAMPLE)
        decided = (rows["source"] != "") & bool(self.checks.system.n)
        return Bill(
            teachers=max(calls - sample, 0),
            sample=min(sample, calls),
            student=traffic.seen_by_student * self.route.policy.costs.student,
            reviews=traffic.count(Kind.REVIEWED) * review,
            spot_checks=traffic.count(Kind.CHECKED) * review,
            owed=traffic.queued * review,
            mistakes=self._over_all_cases(self._regret, self.checks.chances * decided),
        )

    @cached_property
    def teacher_only(self) -> Bill | None:
        """The first teacher takes every case, and later ones what they took outside the sample."""
        if not self.route.teachers:
            return None
        first, counts = self.route.teachers[0].slug, self.traffic.counts
        later = (counts[Kind.ASKED] - counts[Kind.ASKED_FOR_SAMPLE]).items()
        calls = {slug: n for slug, n in later if slug in self.route.policy.teachers}
        calls[first] = self.traffic.cases
        chances, least = self.checks.reference_chances, self.checks.least_reference_chance
        return Bill(
            teachers=sum(self.prices[slug] * n for slug, n in calls.items()),
            mistakes=self._over_all_cases(self._teachers_regret, chances, least_chance=least),
        )

    @cached_property
    def people_only(self) -> Bill | None:
        """People are taken to make no mistakes, as they are the yardstick."""
        if (review := self.route.policy.costs.review) is None:
            return None
        cases = self.traffic.cases
        return Bill(reviews=cases * review, mistakes=Estimate(0.0, 0.0, 0.0, cases, cases))

    @property
    def saved_against_teacher(self) -> float | None:
        return (
            self.teacher_only.spent - self.actual.committed
            if self.priced and self.teacher_only
            else None
        )

    @property
    def saved_against_people(self) -> float | None:
        return self.people_only.spent - self.actual.committed if self.people_only else None

    @cached_property
    def student_gain(self) -> float | None:
        """The calls or reviews that local answers spared, less the student's own price."""
        traffic, costs = self.traffic, self.route.policy.costs
        if not traffic.count(Kind.STUDENT):
            return None
        if self.route.teachers:
            price = self.prices[self.route.teachers[0].slug]
            return self.calls_avoided * price - self.actual.student if price else None
        spared = max(traffic.cases - traffic.count(Kind.REFERRED), 0)
        return spared * (costs.review or 0) - self.actual.student

    @cached_property
    def student_harm(self) -> Estimate | None:
        """What the student's mistakes cost beyond those of whoever would have answered instead."""
        checks = self.checks
        instead, chances = np.zeros(len(checks.rows)), checks.chances
        if self.route.teachers:
            instead, chances = self._teachers_regret, checks.reference_chances
        among = (checks.rows["source"] == Source.STUDENT) & (chances > 0)
        worst = float(self._regrets.max())
        extra = (self._regret - instead)[among]
        mean = weighted_mean(extra, chances[among], low=-worst, high=worst)
        return _scaled(mean, self.traffic.count(Kind.STUDENT))

    @property
    def student_pays(self) -> bool | None:
        """False if it surely costs more than it saves, True if it surely does not, else None."""
        gain, harm = self.student_gain, self.student_harm
        if gain is None:
            return None
        if gain <= 0 or (harm and harm.lower > gain):
            return False
        return True if harm and harm.upper < gain else None

    def _paid_for(self, kind: str) -> float:
        calls = self.traffic.counts[kind].items()
        return sum(self.prices.get(slug, 0) * count for slug, count in calls)

    def _times(self, spared: int) -> float | None:
        times = cascade_saving(coverage=spared / (self.traffic.cases or 1))
        return times if self.traffic.cases and math.isfinite(times) else None

    @cached_property
    def _regrets(self) -> NDArray[np.float64]:
        """Each action's cost beyond the best one's. A lone action can also be left untaken."""
        matrix = self.route.costs.matrix
        return matrix - matrix.min(axis=0) if len(matrix) > 1 else matrix

    @cached_property
    def _regret(self) -> NDArray[np.float64]:
        return self._regret_of(self.checks.rows["told"], self.checks.rows["action"])

    @cached_property
    def _teachers_regret(self) -> NDArray[np.float64]:
        references = self.checks.rows["reference"]
        return self._regret_of(references, np.full(len(references), None))

    def _regret_of(self, labels: NDArray, actions: NDArray) -> NDArray[np.float64]:
        """An action that the policy no longer has is priced as today's for the same label."""
        costs = self.route.costs
        row = {action: i for i, action in enumerate(costs.actions)}
        usual = {label: row.get(costs.action_for(label) or "") for label in costs.labels}
        column = {label: i for i, label in enumerate(costs.labels)}
        cells = (
            (row.get(action, usual.get(label)), column.get(truth))
            for label, action, truth in zip(labels, actions, self.checks.rows["truth"], strict=True)
        )
        return np.array([0.0 if None in cell else self._regrets[cell] for cell in cells])

    def _over_all_cases(
        self, regret: NDArray[np.float64], chances: NDArray[np.float64], *, least_chance: float = 1
    ) -> Estimate | None:
        """Scale up the regret of the checked cases. Those with no chance are left out."""
        among, worst = chances > 0, float(self._regrets.max())
        mean = weighted_mean(
            regret[among], chances[among], low=0, high=worst, least_chance=least_chance
        )
        return _scaled(mean, self.traffic.cases)


def _scaled(mean: Estimate, cases: int) -> Estimate | None:
    if mean.value is None:
        return None
    return Estimate(
        mean.value * cases, mean.lower * cases, mean.upper * cases, mean.n, mean.effective_n
    )
