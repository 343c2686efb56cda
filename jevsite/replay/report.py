"""A replay's findings in words, and as one HTML file that needs nothing beside it."""

from pathlib import Path
from typing import Any

import numpy as np
from django.contrib.staticfiles.finders import find
from django.template.defaultfilters import pluralize
from django.template.loader import render_to_string
from django.utils.safestring import SafeString, mark_safe

from jevsite.charts import Axis, Layer, Line, Points, Rule, chart, number, percent
from jevsite.replay.findings import Findings
from routing.stats.bounds import lower_bound, upper_bound

STRETCHES = 30
CASES = Axis("Cases so far", number, low=0)


def in_plain_words(summary: dict[str, Any]) -> list[str]:
    cases, audit = summary["cases"], summary["audit"]
    lines = [
        f"Of {cases:,} cases, {summary['teacher_calls']:,} went to the teacher, the sample "
        f"included: {summary['calls_avoided']:.1%} of calls avoided."
    ]
    if first := summary["first_saved_at"]:
        lines.append(
            f"The first call was saved at case {first:,}. Over the last {summary['last_cases']:,} "
            f"cases, {summary['calls_avoided_lately']:.1%} were avoided."
        )
        lines.append(
            f"{summary['differing']:,} answers differed from the teacher's: agreement of "
            f"{summary['agreement']:.2%}, against a target of {summary['target_agreement']:.2%}."
        )
    if audit["n"]:
        lines.append(
            f"The audit, which sees only its sample, says {audit['status']}: {audit['lower']:.1%} "
            f"to {audit['upper']:.1%} on {audit['n']:,} cases."
        )
    if accuracy := summary["accuracy"]:
        lines.append(
            f"Against the gold labels, on the {accuracy['n']:,} cases that models decided, the "
            f"cascade was right on {accuracy['cascade']:.1%} and the teacher alone on "
            f"{accuracy['teacher']:.1%}."
        )
    else:
        lines.append("Agreement is not accuracy, which was not measured: there are no gold labels.")
    if people := summary["sent_to_people"]:
        lines.append(f"{people:,} cases would have gone to a person, as the teacher was unsure.")
    if breaks := summary["breaks"]:
        lines.append(
            f"The audit broke {breaks} student{pluralize(breaks)}. Is the file sorted, or drifting?"
        )
    if summary["waiting_for"]:
        lines.append(f"No student serves at the end. {summary['waiting_for']}")
    return lines


def render_report(findings: Findings, *, name: str) -> str:
    context = {
        "name": name,
        "stylesheet": mark_safe(Path(str(find("site.css"))).read_text(encoding="utf-8")),
        "summary": findings.summary,
        "avoided": f"{findings.summary['calls_avoided']:.1%}",
        "lately": f"{findings.summary['calls_avoided_lately']:.1%}",
        "agreement": f"{findings.summary['agreement']:.2%}",
        "sentences": in_plain_words(findings.summary),
        "coverage_chart": _coverage(findings),
        "agreement_chart": _agreement(findings),
        "target_chart": _by_target(findings),
    }
    return render_to_string("replay/report.html", context)


def _ends(findings: Findings) -> np.ndarray:
    """Return the number of cases at the end of each stretch of the log."""
    return np.unique(np.linspace(0, len(findings.saved), STRETCHES + 1, dtype=int))[1:]


def _coverage(findings: Findings) -> SafeString:
    ends = _ends(findings)
    lines = [
        Line(name, ends, [part.mean() for part in np.split(marks, ends[:-1])], tone=tone)
        for name, marks, tone in (
            ("Answered locally", findings.local, "student"),
            ("Teacher call avoided", findings.saved, "teacher"),
        )
    ]
    share = Axis("Share of cases", percent, low=0, high=1)
    return chart("Coverage in each stretch of the log", lines, x=CASES, y=share)


def _agreement(findings: Findings) -> SafeString:
    ends = _ends(findings)
    agreed = np.cumsum(~findings.differs)[ends - 1]
    lower, upper = lower_bound(agreed, ends), upper_bound(agreed, ends)
    layers: list[Layer] = [
        Line("Agreement so far", ends, agreed / ends, lower=lower, upper=upper, tone="student"),
        Rule("Target", y=findings.summary["target_agreement"]),
    ]
    return chart(
        "Agreement with the teacher", layers, x=CASES, y=Axis("Agreement", percent, high=1)
    )


def _by_target(findings: Findings) -> SafeString | None:
    if not (rows := findings.summary["coverage_by_target"]):
        return None
    targets, coverages = [row["target"] for row in rows], [row["coverage"] for row in rows]
    layers: list[Layer] = [
        Line("Certified coverage", targets, coverages, tone="student"),
        Points("", targets, coverages, tone="student"),
        Rule("This replay", x=findings.summary["target_agreement"]),
    ]
    x, y = Axis("Target agreement", percent), Axis("Coverage", percent, low=0, high=1)
    return chart("The coverage that each target would certify", layers, x=x, y=y)
