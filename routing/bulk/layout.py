"""Which columns an import reads, and what makes a row of them acceptable."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic_core import from_json
from rest_framework.exceptions import ValidationError

from jevsite.errors import Refused
from routing.api.errors import describe
from routing.api.serializers import CaseInput
from routing.bulk.models import Import
from routing.content import content_json
from routing.models import Teacher
from routing.routes import Route
from routing.submissions import caller_probabilities
from routing.tables import BadRow, Cell, LabelError, Row, match_label, read_rows
from routing.tables.base import fold

# A field is read from the column of its own name, unless the admin names another.
FIELDS = {
    "text": "The input.",
    "external_id": "Your own id for the row.",
    "segment": "A group to report by.",
    "label": "A person's label.",
    "teacher": "The label that the teacher gave.",
    "outcome": "What turned out to be true.",
    "probabilities": "The teacher's, as a JSON object; for yes or no, that of yes will do.",
    "context": "Shown to reviewers, never to models.",
    "source_url": "A link for reviewers.",
}
LABEL_FIELDS = ("label", "teacher", "outcome")

Values = dict[str, Any]


class Layout:
    """An import's options, checked against its question. Raises `Refused` if they do not fit."""

    def __init__(self, source: Import, route: Route) -> None:
        self.source, self.route = source, route
        self.teacher = self._teacher() if source.kind == Import.Kind.LABELS else None
        self.columns = self._columns()
        self.required = ["text", *self._also_required()]
        if missing := [field for field in self.required if field not in self.columns]:
            raise Refused(f"Name the column for {missing[0]}: its usual one has another use here.")

    def read(self, path: Path) -> Iterator[tuple[int, Values] | BadRow]:
        """Yield each row's line and values by field, with labels as the question spells them."""
        for row in read_rows(
            path,
            required=[self.columns[field] for field in self.required],
            optional=list(self.columns.values()),
            encoding=self.source.encoding or None,
        ):
            try:
                yield row if isinstance(row, BadRow) else (row.line, self._values(row))
            except Refused as error:
                yield BadRow(row.line, str(error))

    def _teacher(self) -> Teacher | None:
        teachers, slug = self.route.teachers, self.source.teacher
        if not slug:
            return teachers[0] if len(teachers) == 1 else None
        if not (named := next((each for each in teachers if each.slug == slug), None)):
            raise Refused(f"{slug!r} is not a teacher of the question {self.route.question}.")
        return named

    def _columns(self) -> dict[str, str]:
        named, unused = self.source.columns, self._unused_fields()
        if clash := next((field for field in named if field in unused), None):
            raise Refused(f"The column for {clash} cannot be used: {unused[clash]}.")
        taken = {fold(column) for column in named.values()}
        if len(taken) < len(named):
            raise Refused("One column is named for two fields.")
        usual = {field: field for field in FIELDS if field not in unused and field not in taken}
        return usual | named

    def _unused_fields(self) -> dict[str, str]:
        """Return the fields that this import has no use for, and why."""
        if self.source.kind == Import.Kind.CASES:
            unused = dict.fromkeys(LABEL_FIELDS, "cases are imported to be answered")
            no_caller = {"probabilities": "the question has no caller teacher"}
            return unused if self.route.caller else unused | no_caller
        unused = dict.fromkeys(["context", "source_url"], "no reviewer sees imported labels")
        no_teacher = dict.fromkeys(["teacher", "probabilities"], "the question has no teacher")
        return unused if self.route.teachers else unused | no_teacher

    def _also_required(self) -> list[str]:
        if self.source.kind == Import.Kind.CASES:
            return ["probabilities"] if self.route.caller else []
        if not self.source.random_draw:
            return []
        if len(self.route.teachers) > 1:
            raise Refused(
                "These rows cannot count as a random draw: the question has a chain of teachers, "
                "and one teacher's log does not show where the chain would settle."
            )
        # A sampled case certifies against its reference, so it must have one.
        return ["teacher" if self.route.teachers else "label"]

    def _values(self, row: Row) -> Values:
        values = {}
        for field, column in self.columns.items():
            if column in row.cells:
                try:
                    values[field] = self._value(field, row.cells[column])
                except LabelError as error:
                    raise Refused(f"{column}: {error}") from None
                except ValidationError as error:
                    raise Refused(" ".join(describe(error.detail, (column,)))) from None
        if self.source.kind == Import.Kind.LABELS:
            self._check_labelled(values)
        return values

    def _value(self, field: str, cell: Cell) -> Any:
        if field in LABEL_FIELDS:
            return match_label(cell, self.route.labels)
        if field == "probabilities":
            return self._probabilities(cell)
        if field in ("text", "context"):
            content_json(cell, name=self.columns[field])
            return cell
        return self._api.fields[field].run_validation(cell)

    def _probabilities(self, cell: Cell) -> dict[str, float]:
        try:
            given = from_json(cell, allow_inf_nan=False) if isinstance(cell, str) else cell
        except ValueError:
            raise Refused('probabilities must be JSON, such as {"true": 0.9}.') from None
        if self.route.prompt.type == "noul" and isinstance(given, int | float):
            given = {"true": given}
        numbers = self._api.fields["probabilities"].run_validation(given)
        return caller_probabilities(self.route, numbers or {})

    def _check_labelled(self, values: Values) -> None:
        if "teacher" in values and not self.teacher:
            raise Refused("The question has several teachers. Name the one whose log this is.")
        if "probabilities" in values and "teacher" not in values:
            raise Refused("The row has a teacher's probabilities but not its label.")
        if not values.keys() & LABEL_FIELDS:
            columns = (repr(self.columns[each]) for each in LABEL_FIELDS if each in self.columns)
            raise Refused(f"The row has no label in a column named {' or '.join(columns)}.")

    @cached_property
    def _api(self) -> CaseInput:
        """A file's cells are held to the rules of the API."""
        return CaseInput()
