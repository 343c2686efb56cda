"""Writing down a question's past, as the cascade would have left it."""

import itertools
from datetime import timedelta

from django.utils import timezone

from audit.findings import Findings
from audit.scope import Scope
from jevsite.accounts.models import User
from jevsite.db import writing
from routing.decisions import decide
from routing.ledger import Ledger
from routing.models import Answer, Case, Decision, Loop, Tally, Teacher
from routing.selectors import loops

Kind = Tally.Kind
SAMPLED = {"sampled": True, "draw": 0.001}
_inputs = itertools.count()


def past(question, count, source="student", *, label="billing", claim=0.9, ago=None, **fields):
    """Store decided cases with these `fields`. A `reference` means that the teacher was asked."""
    ledger, local = Ledger(), source == "student"
    teacher = Teacher.objects.first() if fields.get("reference") else None
    usual = {
        "created_at": timezone.now() - (ago or timedelta()),
        "draw": 0.9,
        "sample_rate": 0.02,
        "sampled": False,
        "audited": True,
        "student_version": 1,
        "local_label": label if local else "",
        "referred": source == "reviewer",
    }
    person = User.objects.get_or_create(username="past")[0] if source == "reviewer" else None
    cases = []
    for _ in range(count):
        case = Case(question=question, **{"digest": str(next(_inputs))} | usual | fields)
        cases.append(ledger.add(case))
        said = {"label": label, "probabilities": {label: claim}}
        decision = Decision(action=label, source=source, policy_version=1, **said)
        decision.shortlist, decision.person = [label], person
        decide(ledger, case, decision)
        ledger.add(Answer(case=case, **said))
        if teacher:
            ledger.add(Answer(case=case, teacher=teacher, label=case.reference))
            ledger.count(case, Kind.ASKED, teacher=teacher.slug, amount=0.25)
            if local:
                ledger.count(case, Kind.ASKED_FOR_SAMPLE, teacher=teacher.slug)
        counted = {Kind.DECLINED: not local, Kind.REFERRED: case.referred, Kind.NOVEL: case.novel}
        counted[Kind.REVIEWED if case.referred else Kind.CHECKED] = case.verdict
        for kind in filter(counted.get, counted):
            ledger.count(case, kind)
    with writing():
        ledger.write()
    return cases


def sampled(question, *, agreeing=0, losses=0, **fields):
    past(question, agreeing, reference="billing", **SAMPLED | fields)
    past(question, losses, reference="sales", **SAMPLED | fields)


def spot_checked(question, count, source="student", *, verdict="billing", chance=0.01, **fields):
    fields = {"reference": "billing", "verdict": verdict, "spot_rate": chance} | SAMPLED | fields
    return past(question, count, source, **fields)


def findings_of(question, **scope):
    return Findings(loops().get(pk=question.pk), Scope.latest(question.pk, **scope))


def reuse_answers():
    """Answer repeats locally, which needs no encoder and is audited as a student is."""
    Loop.objects.update(reuse=True, repeats_common=True)


def break_for_real(api, teacher, draws):
    """Have the teacher change its mind on ten inputs whose earlier answers are reused."""
    inputs = [f"ticket {next(_inputs)}" for _ in range(10)]
    teacher.answer = lambda state, question: "billing"
    for state in inputs:
        api.submit(state)
    reuse_answers()
    teacher.answer, draws.value = lambda state, question: "sales", 0.001
    for state in inputs:
        api.submit(state)
    draws.value = 0.999
