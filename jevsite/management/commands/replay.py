import json
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from jevsite.commands import ThrowawayCommand
from jevsite.errors import Refused
from jevsite.replay.findings import gather_findings
from jevsite.replay.playback import Playback
from jevsite.replay.recordings import add_column_arguments, read_recording
from jevsite.replay.report import in_plain_words, render_report
from routing.specs.policy import DEFAULT_TARGET
from routing.specs.question import SiteSpec


class Command(ThrowawayCommand):
    help = "Run a log of cases and teacher labels through the cascade, and report what it saves."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "file", type=Path, help="CSV, TSV, JSON Lines or xlsx, in arrival order"
        )
        add_column_arguments(parser)
        parser.add_argument("--target", type=float, default=DEFAULT_TARGET, help="of agreement")
        parser.add_argument("--json", action="store_true", help="print the figures as JSON")
        parser.add_argument("--report", type=Path, metavar="FILE.html", help="also write a report")

    def handle(self, *, file: Path, report: Path | None, **options: Any) -> None:
        if report and (report.is_dir() or report.resolve() == file.resolve()):
            raise Refused(f"--report needs the name of a new file, not {report}.")
        if report and not report.parent.is_dir():
            raise Refused(f"There is no folder {report.parent} for the report.")
        recording = read_recording(file, options)
        for line in recording.rejections:
            self.stderr.write(line)
        policy = {"teachers": ["recorded"], "target_agreement": options["target"]}
        site = {
            "teachers": {"recorded": {"kind": "recorded", "path": str(file.resolve())}},
            "questions": {"replay": recording.question | policy},
        }
        playback = Playback(SiteSpec.parse(site), seed=options["seed"])
        for _ in playback.play(recording.records, title="Replaying"):
            pass
        findings = gather_findings(playback)
        if options["json"]:
            summary = findings.summary | {"rejected_rows": len(recording.rejected)}
            self.stdout.write(json.dumps(summary, indent=2))
        else:
            self.stdout.write("\n".join(in_plain_words(findings.summary)))
        if report:
            report.write_text(render_report(findings, name=file.name), encoding="utf-8")
            self.stderr.write(f"The report is in {report}.", style_func=str)
