import json
import textwrap
from argparse import ArgumentParser
from typing import Any

from audit.findings import Findings
from audit.scope import DEFAULT_SPAN, Scope
from audit.status import question_status
from audit.words import next_steps, summary
from jevsite.commands import StoreCommand
from routing.models import Question
from routing.selectors import question_named
from routing.templatetags.figures import interval, share


class Command(StoreCommand):
    help = "Print the audit's report on one question, or on all."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("slug", nargs="?")
        parser.add_argument(
            "--json", action="store_true", help="As the API gives it; a list for all."
        )

    def handle(self, *, slug: str | None, **options: Any) -> str:
        questions = [question_named(slug)] if slug else Question.objects.listed()
        if options["json"]:
            statuses = [question_status(question) for question in questions]
            return json.dumps(statuses[0] if slug else statuses, indent=2)
        reports = (_report(Findings(each.loop, Scope.latest(each.pk))) for each in questions)
        return (
            "\n\n".join(reports) or "There are no questions yet. Add one: jevsite apply FILE.toml"
        )


def _report(findings: Findings) -> str:
    agreement, accuracy, traffic = findings.agreement, findings.checks.system, findings.traffic
    rates = [
        ("Agreement", agreement.estimate, interval(agreement)),
        ("Accuracy", accuracy.value, interval(accuracy)),
        ("Coverage", traffic.coverage.value, interval(traffic.coverage)),
    ]
    lines = [f"{findings.question}: {agreement.status} (last {DEFAULT_SPAN.days} days)"]
    for name, value, detail in rates:
        figure = "not measured yet" if value is None else f"{share(value)} ({detail})"
        lines.append(f"  {name:<15}{figure}")
    lines += [f"  {'Calls avoided':<15}{findings.money.calls_avoided:,}", ""]
    steps = " ".join(step.text for step in next_steps(findings))
    for heading, text in (summary(findings) | {"What to do next": steps}).items():
        lines += textwrap.wrap(
            f"{heading}: {text}", 80, initial_indent="  ", subsequent_indent="    "
        )
    return "\n".join(lines)
