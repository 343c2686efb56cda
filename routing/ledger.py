"""The rows that one step of the cascade adds, gathered and then written together."""

from collections import defaultdict
from typing import Any, TypeVar

from django.db import models, transaction

from jevsite.background import nudge
from jevsite.rows import execute, insert
from routing.models import Answer, Ask, Case, CaseText, Decision, Embedding, Event, Referral, Tally
from routing.waiting import wake

Row = TypeVar("Row", bound=models.Model)

# Each after those that it points to.
TABLES = (Case, CaseText, Answer, Decision, Event, Ask, Referral, Tally)
_KEEP_EMBEDDING = (
    "INSERT INTO routing_embedding (digest, encoder, vector) VALUES (%s, %s, %s) "
    "ON CONFLICT DO NOTHING"
)
# More would only queue: a nudged worker keeps going until nothing is due.
MOST_NUDGES = 8


class Ledger:
    def __init__(self) -> None:
        self._rows: defaultdict[type[models.Model], list[Any]] = defaultdict(list)
        self._tallies: dict[tuple[object, ...], Tally] = {}

    def add(self, row: Row) -> Row:
        self._rows[type(row)].append(row)
        return row

    def rows(self, table: type[Row]) -> list[Row]:
        return self._rows[table]

    def count(self, case: Case, kind: Tally.Kind, *, amount: float = 0, teacher: str = "") -> None:
        place = {
            "question_id": case.question_id,
            "hour": case.created_at.replace(minute=0, second=0, microsecond=0),
            "segment": case.segment,
            "kind": kind,
            "teacher": teacher,
        }
        if (key := tuple(place.values())) not in self._tallies:
            self._tallies[key] = self.add(Tally(**place, count=0))
        self._tallies[key].count += 1
        self._tallies[key].amount += amount

    def write(self) -> None:
        """Insert the rows in the open transaction; once it commits, start what they call for."""
        insert(row for table in TABLES for row in self._rows[table])
        for row in self._rows[Embedding]:
            execute(_KEEP_EMBEDDING, row.digest, row.encoder, row.vector)
        for ask in self._rows[Ask][:MOST_NUDGES]:
            nudge("routing.tasks.ask_teacher", ask.teacher_id)
        if moved := [row.case_id for row in (*self._rows[Decision], *self._rows[Referral])]:
            transaction.on_commit(lambda: wake(moved))
