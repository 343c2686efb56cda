"""A user's log as a question and its recorded cases, for `replay` and `demo`."""

from argparse import ArgumentParser
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jevsite.errors import Refused
from jevsite.replay.playback import Recorded
from routing.content import content_json
from routing.specs.question import WordingSpec
from routing.tables import BadRow, TableError
from routing.tables.traffic import read_traffic
from routing.teachers.recorded import recorded_answer

MOST_NAMED = 20


@dataclass(frozen=True)
class Recording:
    question: dict[str, Any]
    records: list[Recorded]
    rejected: list[BadRow]

    @property
    def rejections(self) -> list[str]:
        more = len(self.rejected) - MOST_NAMED
        named = [f"Left out: {row}" for row in self.rejected[:MOST_NAMED]]
        return [*named, f"Left out {more:,} more rows."] if more > 0 else named


def add_column_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--text", default="text", metavar="COLUMN", help="holds the input")
    parser.add_argument("--teacher", default="teacher", metavar="COLUMN", help="holds its label")
    parser.add_argument("--gold", default="gold", metavar="COLUMN", help="holds the truth, if any")
    parser.add_argument("--encoding", help="of a file that is not Unicode, such as windows-1252")
    parser.add_argument("--seed", type=int, default=0, help="of the draw for the sample")


def read_recording(path: Path, options: dict[str, Any]) -> Recording:
    """`options` are a command's, with those of `add_column_arguments`."""
    columns = {name: options[name] for name in ("text", "teacher", "gold", "encoding")}
    try:
        traffic = read_traffic(path, **columns)
    except TableError as error:
        raise Refused(f"{path}: {error}") from None
    prompt = WordingSpec.parse(traffic.question).prompt
    records, rejected = [], list(traffic.rejected)
    for row in traffic.rows:
        try:
            content_json(row.state, name="The text")
        except Refused as error:
            rejected.append(BadRow(row.line, str(error)))
        else:
            said = recorded_answer(prompt, row.teacher, row.teacher_p)
            records.append(Recorded(row.state, said, row.gold))
    if not records:
        raise Refused(f"{path} has no usable row. {rejected[0]}")
    return Recording(traffic.question, records, sorted(rejected, key=lambda row: row.line))
