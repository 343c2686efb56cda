"""A question's decisions or labels as a stream of text, in constant memory."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from itertools import islice
from typing import Any

from django.db.models import Q, QuerySet
from django.http import StreamingHttpResponse
from django.utils import timezone
from django.utils.http import content_disposition_header

from jevsite.db import release_connection, writing
from jevsite.errors import Refused
from routing.changes import Author, log_change
from routing.models import Case, Change, Question
from routing.tables import csv_lines, json_lines

BATCH = 500
FORMATS = {"csv": "text/csv", "jsonl": "application/x-ndjson"}
# Days outside these would overflow in some time zone.
DAYS = date(1970, 1, 1), date(9000, 1, 1)


@dataclass(frozen=True)
class Table:
    cases: Q
    lookups: dict[str, str]  # by column
    order: tuple[str, ...] = ("pk",)  # of a case's joined rows, the last is exported


_CASE = {
    "id": "public_id",
    "external_id": "external_id",
    "segment": "segment",
    "created_at": "created_at",
}
_DECISION = ("label", "action", "probabilities", "source", "reason", "policy_version")
TABLES = {
    "decisions": Table(
        ~Q(origin=Case.Origin.HISTORY),
        {
            **_CASE,
            "status": "status",
            **{name: f"decisions__{name}" for name in _DECISION},
            "student_version": "decisions__student_version",
            "teacher_model": "decisions__teacher_model",
            "reviewer": "decisions__person__username",
            "number": "decisions__number",
            "decided_at": "decisions__created_at",
            "outcome": "outcome",
            "text": "text__state_json",
        },
        order=("pk", "decisions__number"),
    ),
    # Under the names that an import reads.
    "labels": Table(
        Q(verdict__gt="") | Q(outcome__gt="") | Q(reference__gt=""),
        {
            **_CASE,
            "label": "verdict",
            "teacher": "reference",
            "training_permitted": "reference_trains",
            "outcome": "outcome",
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
        rows, columns = self._rows(), list(TABLES[self.table].lookups)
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
        cases = self._cases().order_by(*table.order).values_list("pk", *table.lookups.values())
        after, newest = 0, ids.last() or 0
        while after < newest:
            upto = min(next(iter(ids.filter(pk__gt=after)[BATCH - 1 : BATCH]), newest), newest)
            rows = {row[0]: row for row in cases.filter(pk__gt=after, pk__lte=upto)}
            taught = self._taught(after, upto) if self.table == "labels" else None
            release_connection()
            for pk, *values in rows.values():
                row = _row(table, values)
                # With no teacher the reference is the verdict, which is exported as that.
                if taught is not None and not (pk in taught and row["teacher"]):
                    row["teacher"] = row["training_permitted"] = None
                yield row
            after = upto

    def _cases(self) -> QuerySet[Case]:
        cases = Case.objects.filter(TABLES[self.table].cases, question=self.question)
        if self.since:
            cases = cases.filter(created_at__gte=_midnight(self.since))
        if self.until:
            cases = cases.filter(created_at__lt=_midnight(self.until + timedelta(days=1)))
        return cases

    def _taught(self, after: int, upto: int) -> set[int]:
        cases = self.question.cases.filter(pk__gt=after, pk__lte=upto)
        return set(cases.filter(answers__teacher__isnull=False).values_list("pk", flat=True))


def _row(table: Table, values: list[Any]) -> dict[str, Any]:
    row = {
        name: None if value == "" else value
        for name, value in zip(table.lookups, values, strict=True)
    }
    row["text"] = row["text"] and json.loads(row["text"])
    return row


def _midnight(day: date) -> datetime:
    return timezone.make_aware(datetime.combine(day, time.min))
