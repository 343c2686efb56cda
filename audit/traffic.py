"""Where the cases went, from the hourly tallies."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from django.db.models import Sum

from audit.rates import counted_rate
from audit.scope import Scope
from routing.models import Tally
from routing.stats.weighted import Estimate
from routing.volume import TIERS, pending_among

Kind = Tally.Kind
LOCAL = (Kind.STUDENT, Kind.REUSED, Kind.STANDING)
AUTOMATED = (*LOCAL, Kind.TEACHER, Kind.FALLBACK)


@dataclass(frozen=True)
class Traffic:
    """Counts and amounts are keyed by `Tally.Kind` and then by teacher."""

    counts: dict[str, Counter[str]]
    amounts: dict[str, dict[str, float]]
    waiting: int  # cases that have had no decision at all
    queued: int  # cases with people, whether or not their callers wait

    def count(self, *kinds: str) -> int:
        return sum(self.counts[kind].total() for kind in kinds)

    def amount(self, *kinds: str) -> float:
        return sum(sum(self.amounts[kind].values()) for kind in kinds)

    @property
    def cases(self) -> int:
        """Undecided cases count, or a backlog would flatter the student."""
        return sum(self.count(*kinds) for kinds in TIERS.values()) + self.waiting

    @property
    def seen_by_student(self) -> int:
        return self.count(Kind.STUDENT, Kind.DECLINED)

    @property
    def coverage(self) -> Estimate:
        return counted_rate(self.count(*LOCAL), self.cases)

    @property
    def automated(self) -> Estimate:
        return counted_rate(self.count(*AUTOMATED), self.cases)

    @property
    def tiers(self) -> dict[str, Estimate]:
        counts = {str(tier): self.count(*kinds) for tier, kinds in TIERS.items()}
        counts["waiting"] = self.waiting
        return {tier: counted_rate(count, self.cases) for tier, count in counts.items()}

    @property
    def observed(self) -> dict[str, Estimate] | None:
        """What going live would have done to the cases that were answered in observe mode."""
        kinds = (Kind.WOULD_SAVE, Kind.WOULD_DIFFER, Kind.WOULD_REFER)
        cases = self.count(Kind.OBSERVED)
        return {k.value: counted_rate(self.count(k), cases) for k in kinds} if cases else None


def traffic_within(scope: Scope) -> Traffic:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    amounts: dict[str, dict[str, float]] = defaultdict(dict)
    sums = scope.tallies().values_list("kind", "teacher").annotate(Sum("count"), Sum("amount"))
    for kind, teacher, count, amount in sums:
        counts[kind][teacher], amounts[kind][teacher] = count, amount
    pending = pending_among(scope.cases())
    return Traffic(counts, amounts, waiting=pending.undecided, queued=pending.with_people)
