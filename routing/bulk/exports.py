"""A question's decisions or labels as a stream of text, in constant memory."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from itertools import islice
from typing import Any

from django.db.models import Case as IfElse
from django.db.models import Exists, Expression, OuterRef, Q, QuerySet, Value, When
from django.db.models.functions import NullIf
from django.http import StreamingHttpResponse
from django.utils import timezone
from django.utils.http import content_disposition_header
from pydantic_core import from_json

from jevsite.db import release_connection, writing
from jevsite.errors import Refused
from routing.changes import Author, log_change
from routing.models import Answer, Case, Change, Question
from routing.tables import csv_lines, json_lines

BATCH = 500
FORMATS = {"csv": "text/csv", "jsonl": "application/x-ndjson"}
# Days outside these would overflow in some time zone.
DAYS = date(1970, 1, 1), date(9000, 1, 1)


@dataclass(frozen=True)
class Table:
    cases: Q
    columns: dict[str, str | Expression]
    order: tuple[str, ...] = ("pk",)  # of a case's joined rows, the last is exported


def _or_null(field: str) -> Expression:
    return NullIf(field, Value(""))


def _if_taught(field: str) -> Expression:
    """With no teacher the reference is a person's label, which must not pass for a teacher's."""
    asked = Exists(Answer.objects.filter(case=OuterRef("pk"), teacher__isnull=False))
    return IfElse(When(asked & Q(reference__gt=""), then=field))


_CASE: dict[str, str | Expression] = {
    "id": "public_id",
    "external_id": _or_null("external_id"),
    "segment": _or_null("segment"),
    "created_at": "created_at",
}
TABLES = {
    "decisions": Table(
        ~Q(origin=Case.Origin.HISTORY),
        {
            **_CASE,
            "status": "status",
            "label": _or_null("decisions__label"),
            "action": _or_null("decisions__action"),
            "probabilities": "decisions__probabilities",
            "source": "decisions__source",
            "reason": "decisions__reason",
            "policy_version": "decisions__policy_version",
            "student_version": "decisions__student_version",
            "teacher_model": _or_null("decisions__teacher_model"),
            "reviewer": "decisions__person__username",
            "number": "decisions__number",
            "decided_at": "decisions__created_at",
            "outcome": _or_null("outcome"),
            "text": "text__state_json",
        },
        order=("pk", "decisions__number"),
    ),
    # Under the names that an import reads.
    "labels": Table(
        Q(verdict__gt="") | Q(outcome__gt="") | Q(reference__gt=""),
        {
            **_CASE,
            "label": _or_null("verdict"),
            "teacher": _if_taught("reference"),
            "training_permitted": _if_taught("reference_trains"),
            "outcome": _or_null("outcome"),
            "sampled": "sampled",
            "text": "text__state_json",
        },
    ),
}


@dataclass(frozen=True)
class Export:
    question: Question
    table: str
    format: str = "csv"
    since: date | None = None
    until: date | None = None

    def __post_init__(self) -> None:
        if any(day and not DAYS[0] <= day <= DAYS[1] for day in (self.since, self.until)):
            raise Refused(f"A day must be from {DAYS[0]} to {DAYS[1]}.")
        if self.since and self.until and self.since > self.until:
            raise Refused("The first day is after the last.")

    def stream(self, *, by: Author) -> Iterator[bytes]:
        """Log the export, and return it in chunks of UTF-8."""
        with writing():
            summary = f"Exported {self.table} as {self.format}."
            log_change(Change.Kind.DATA, summary, by=by, question_id=self.question.pk)
        rows, columns = self._rows(), list(TABLES[self.table].columns)
        lines = csv_lines(columns, rows) if self.format == "csv" else json_lines(rows)
        return iter(lambda: "".join(islice(lines, BATCH)).encode(), b"")

    def response(self, *, by: Author) -> StreamingHttpResponse:
        name = f"{self.question.slug}-{self.table}.{self.format}"
        return StreamingHttpResponse(
            self.stream(by=by),
            content_type=f"{FORMATS[self.format]}; charset=utf-8",
            headers={"Content-Disposition": content_disposition_header(True, name)},
        )

    def _rows(self) -> Iterator[dict[str, Any]]:
        """Read by ranges of ids, so that a slow reader holds neither snapshot nor connection."""
        table = TABLES[self.table]
        ids = self.question.cases.order_by("pk").values_list("pk", flat=True)
        cases = self._cases().order_by(*table.order).values_list("pk", *table.columns.values())
        after, newest = 0, ids.last() or 0
        while after < newest:
            upto = min(next(iter(ids.filter(pk__gt=after)[BATCH - 1 : BATCH]), newest), newest)
            latest = {row[0]: row[1:] for row in cases.filter(pk__gt=after, pk__lte=upto)}
            release_connection()
            for values in latest.values():
                row = dict(zip(table.columns, values, strict=True))
                row["text"] = row["text"] and from_json(row["text"])
                yield row
            after = upto

    def _cases(self) -> QuerySet[Case]:
        cases = Case.objects.filter(TABLES[self.table].cases, question=self.question)
        if self.since:
            cases = cases.filter(created_at__gte=_midnight(self.since))
        if self.until:
            cases = cases.filter(created_at__lt=_midnight(self.until + timedelta(days=1)))
        return cases


def _midnight(day: date) -> datetime:
    return timezone.make_aware(datetime.combine(day, time.min))
