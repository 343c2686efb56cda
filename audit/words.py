"""The findings in plain words, for the pages and the command line."""

from collections.abc import Iterator
from dataclasses import dataclass

from django.template.defaultfilters import pluralize

from audit.findings import Findings, StudentState
from audit.models import Alert
from audit.traffic import Kind
from jevsite.charts import percent
from review.selectors import waiting_items
from routing.models import Question
from routing.stats.agreement import Status
from routing.stats.bounds import trials_needed
from routing.stats.weighted import Estimate
from routing.templatetags.figures import ends, share

# An accuracy whose interval is wider than this is called rough.
ROUGH = 0.1
REMEDIES: dict[str, str] = {
    Alert.Kind.TEACHER_PAUSED: "Find out why the teacher {} is paused.",
    Alert.Kind.CAP_NEAR: "Raise the daily cap of the teacher {}, or expect it to pause.",
    Alert.Kind.OVERDUE: "Cases are overdue: add reviewers, or give the policy a fallback.",
    Alert.Kind.OVERFLOW: "More cases wait than fit today: raise the capacity, or set a fallback.",
}


@dataclass(frozen=True)
class Step:
    text: str
    link: str = ""
    url: str = ""


def summary(findings: Findings) -> dict[str, str]:
    promises = _agreement_promise(findings), _error_promise(findings)
    return {
        "What is automated": _automation(findings),
        "How often it is right": _accuracy(findings),
        "Whether the promise holds": " ".join(filter(None, promises)),
    }


def next_steps(findings: Findings) -> list[Step]:
    """Return what a person could usefully do, most pressing first."""
    if not findings.traffic.cases:
        return [Step("Send this question some cases, or choose a longer period.")]
    idle = "Nothing needs you now."
    if findings.student_state == StudentState.WAITING:
        idle = "Keep sending cases. A student starts by itself once it has what it is waiting for."
    return [*_troubles(findings), *_chores(findings)] or [Step(idle)]


def _automation(findings: Findings) -> str:
    traffic = findings.traffic
    sentences = ["Nothing yet." if findings.waiting_for else "No cases arrived in this period."]
    if traffic.cases:
        shares = {tier: share(rate.value) for tier, rate in traffic.tiers.items() if rate.value}
        names = {"student": "the student", "teacher": "teachers", "fallback": "a fallback"}
        parts = [f"{shares[tier]} by {name}" for tier, name in names.items() if tier in shares]
        if standing := traffic.count(Kind.STANDING):
            parts.append(f"{share(standing / traffic.cases)} by a standing verdict")
        automated = share(traffic.automated.value or 0)
        detail = f": {', '.join(parts)}" if parts else ""
        cases = _cases(traffic.cases)
        sentences = [f"Of {cases}, {automated} were decided without a person{detail}."]
        if "waiting" in shares:
            sentences.append(f"Still waiting for an answer: {traffic.waiting:,}.")
    if findings.student_state == StudentState.OBSERVING:
        sentences.append("The student is only observing: callers get the teacher's answer.")
    elif findings.student_state in (StudentState.OFF, StudentState.NOT_NEEDED):
        sentences.append(findings.waiting_for or "")
    elif findings.waiting_for:
        sentences.append(f"No student is answering now. {findings.waiting_for}")
    return " ".join(sentences)


def _accuracy(findings: Findings) -> str:
    checks, rate = findings.checks, findings.checks.automated
    if rate.value is None:
        source = "outcome" if checks.basis == "outcomes" else "spot check"
        return f"Nobody has measured that yet: no automated decision of this period has a {source}."
    judge = "Going by outcomes" if checks.basis == "outcomes" else "When people checked at random"
    rough = " That is only a rough figure so far." if rate.upper - rate.lower > ROUGH else ""
    return f"{judge}, automated decisions were right {_stated(rate, 'of the time')}.{rough}"


def _agreement_promise(findings: Findings) -> str:
    agreement, target = findings.agreement, findings.route.policy.target_agreement
    if target is None:
        return ""
    reference = "the teacher's" if findings.route.teachers else "a person's"
    promise = f"at least {percent(target)} of answers match {reference}"
    if agreement.status == Status.BROKEN:
        return (
            f"No. The promise is that {promise}, and clearly fewer did, "
            "so the student was taken out of service."
        )
    if agreement.status == Status.OK:
        verdict = "It would, if live" if findings.question.mode == Question.Mode.OBSERVE else "Yes"
        return f"{verdict}. A random sample shows that {promise}."
    if findings.waiting_for and not agreement.n:
        return f"There is nothing to test until a student answers. The promise is that {promise}."
    if agreement.n < (least := trials_needed(1 - target)):
        return (
            f"Too early to say. The promise is that {promise}. Showing that takes at least "
            f"{least:,} sampled cases, and there are {agreement.n:,}."
        )
    if agreement.upper < target:
        return (
            f"Probably not. The promise is that {promise}, and the sample suggests fewer do. "
            "The student is taken out of service if that becomes certain."
        )
    return f"Too close to call. The promise is that {promise}, and the sample allows either."


def _error_promise(findings: Findings) -> str:
    limit, contract = findings.route.policy.max_error, findings.contract
    if limit is None:
        return ""
    promise = f"The limit of {percent(limit)} wrong among automated decisions"
    if contract and contract.rung:
        return (
            f"{promise} is proven: people found {contract.errors:,} wrong in "
            f"{contract.automated:,}, so the true rate is at most {share(contract.bound)}."
        )
    unproven = f"{promise} is not proven, so people decide every case."
    if contract is None:
        return f"{unproven} It is yet to be tested for today's policy and student."
    if not contract.automated and contract.labels_needed is None:
        return f"{unproven} It is waiting for sampled cases that a model may decide."
    if contract.labels_needed is None:
        return f"{unproven} Even the surest answers miss it, and more checks will not help."
    return f"{unproven} It needs at least {contract.labels_needed:,} more spot checks."


def _troubles(findings: Findings) -> Iterator[Step]:
    slug, novelty = findings.question.slug, findings.novelty
    if findings.agreement.status == Status.BROKEN:
        text = "Find out whether the teacher or the cases changed. A new student follows by itself."
        yield Step(text, "Open the log", f"/audit/{slug}/log/")
    for alert in findings.alerts:
        if remedy := REMEDIES.get(alert.kind):
            yield Step(remedy.format(alert.subject))
    if novelty.jumped:
        text = (
            f"The inputs have changed: {_stated(novelty.recent, 'of the latest')} are new to the "
            f"student, against {_stated(novelty.usual, 'before')}. It passes them on until it has "
            "learned them. Check whether they need a new option."
        )
        yield Step(text, "Open the cases", "/cases/")
    if findings.money.student_pays is False:
        text = "The student does not pay: it costs more than it saves. Consider turning it off."
        yield Step(text, "See the money", f"/audit/{slug}/money/")
    if tiers := [f"the {each.tier}" for each in findings.forecasts if each.overconfident]:
        text = (
            f"People find more errors than were predicted by {' and '.join(tiers)}, so too few "
            "cases may be reaching a person. More verdicts let calibration correct that."
        )
        yield Step(text, "See the confidence", f"/audit/{slug}/confidence/")
    if (contract := findings.contract) and contract.automated and contract.labels_needed is None:
        text = "Raise the error limit, or use a better teacher."
        yield Step(text, "Open the costs", f"/questions/{slug}/costs/")


def _chores(findings: Findings) -> Iterator[Step]:
    slug, checks = findings.question.slug, findings.checks
    rough = checks.automated.upper - checks.automated.lower > ROUGH
    queue = "Open the queue", f"/review/{slug}/"
    if waiting := waiting_items(findings.loop.pk).count():
        yield Step(f"Callers are waiting for a person on {_cases(waiting)}.", *queue)
    wanted = rough or (findings.contract and findings.contract.labels_needed)
    if wanted and findings.open_spot_checks:
        text = f"Have people answer the open spot checks: there are {findings.open_spot_checks:,}."
        yield Step(text, *queue)
    if findings.question.mode == Question.Mode.OBSERVE:
        text = "If what observing shows is acceptable, switch the question to live."
        yield Step(text, "Open the question", f"/questions/{slug}/")


def _stated(rate: Estimate, of_what: str) -> str:
    range_ = f"plausibly {' to '.join(ends(rate))}, going by {_cases(rate.n)}"
    return f"{share(rate.value or 0)} {of_what} ({range_})"


def _cases(count: int) -> str:
    return f"{count:,} case{pluralize(count)}"
