"""How many people a question's reviews take."""

from dataclasses import dataclass
from datetime import timedelta

from audit.findings import Findings
from audit.traffic import Kind
from review.selectors import Backlog, backlog
from routing.volume import days_of_traffic

REVIEWING_PER_DAY = timedelta(hours=6)


@dataclass(frozen=True)
class Staffing:
    backlog: Backlog
    verdicts_a_day: float

    @property
    def hours_a_day(self) -> float | None:
        seconds = self.backlog.median_seconds
        return None if seconds is None else self.verdicts_a_day * seconds / 3600

    @property
    def reviewers(self) -> float | None:
        hours = self.hours_a_day
        return None if hours is None else timedelta(hours=hours) / REVIEWING_PER_DAY


def staffing_of(findings: Findings) -> Staffing:
    days = days_of_traffic(findings.loop.pk, since=findings.scope.start)
    cases = findings.traffic.count(Kind.REFERRED, Kind.CHECKED)
    review = findings.route.policy.review
    verdicts = cases * (1 + (review.overlap - 1) * review.overlap_share)
    return Staffing(backlog(findings.loop.pk), verdicts / days)
