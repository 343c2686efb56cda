"""Which of a question's traffic a figure is about."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Self

from django.db.models import QuerySet
from django.utils import timezone

from routing.models import Case, Tally

HOUR = timedelta(hours=1)
DEFAULT_SPAN = timedelta(days=30)


@dataclass(frozen=True)
class Scope:
    """Cases that arrived from `start` until `end`. Both are whole hours, as tallies are hourly."""

    question_id: int
    start: datetime
    end: datetime
    segment: str | None = None

    @classmethod
    def latest(
        cls, question_id: int, span: timedelta = DEFAULT_SPAN, *, segment: str | None = None
    ) -> Self:
        end = whole_hour(timezone.now()) + HOUR
        return cls(question_id, end - span, end, segment)

    def cases(self) -> QuerySet[Case]:
        """Imported labels are not traffic. Narrow this to a partial index before reading it."""
        span = {"created_at__gte": self.start, "created_at__lt": self.end}
        return Case.objects.filter(**span, **self._place).exclude(origin=Case.Origin.HISTORY)

    def question_cases(self) -> QuerySet[Case]:
        return Case.objects.filter(question_id=self.question_id)

    def tallies(self) -> QuerySet[Tally]:
        return Tally.objects.filter(hour__gte=self.start, hour__lt=self.end, **self._place)

    @property
    def _place(self) -> dict[str, object]:
        segment = {} if self.segment is None else {"segment": self.segment}
        return {"question_id": self.question_id, **segment}


def whole_hour(moment: datetime) -> datetime:
    return moment.astimezone(UTC).replace(minute=0, second=0, microsecond=0)
