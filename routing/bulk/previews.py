"""What an admin should see of a checked file before it is imported."""

from dataclasses import dataclass

from jevsite.errors import Refused
from routing.bulk.models import Import
from routing.bulk.staging import layout_of
from routing.student.text import flatten

ROWS = 8
CELL_LENGTH = 300


@dataclass(frozen=True)
class Preview:
    columns: list[str]
    rows: list[tuple[int, list[str]]]
    cautions: list[str]


def preview_of(source: Import) -> Preview:
    """Return the first new rows as they were read. Of a random draw, they are random too."""
    columns = [
        f"{source.columns[field]} (as {field})" if field in source.columns else field
        for field in source.fields
    ]
    rows = [
        (row.line, [flatten(row.values.get(field, ""))[:CELL_LENGTH] for field in source.fields])
        for row in source.rows.order_by("turn")[:ROWS]
    ]
    return Preview(columns, sorted(rows), _cautions(source))


def _cautions(source: Import) -> list[str]:
    try:
        layout = layout_of(source)
    except Refused as error:
        return [f"The question has changed. {error}"]
    found = []
    if source.kind == Import.Kind.CASES and not layout.route.teachers:
        found.append("The question has no teacher, so people get what no student can answer.")
    if "teacher" in source.fields and layout.teacher and not layout.teacher.spec.trains:
        found.append(f"{layout.teacher} has training_permitted off, so its labels will not train.")
    if source.random_draw and source.rejected:
        found.append("Without the rejected rows, the rest may no longer be a random draw.")
    return found
