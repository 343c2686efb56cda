"""Stored traffic with a known truth, and forms as a browser would send them."""

from html.parser import HTMLParser

import numpy as np
from scipy.special import expit, logit

from routing.configuring.policies import publish_policy
from routing.learning.certifying import issue
from routing.learning.sample import scored_sample
from routing.models import Answer, Case, Certificate, Loop, Score, Student
from routing.routes import route_of
from routing.selectors import loops
from routing.specs.policy import PolicySpec
from routing.stats.certificate import certify
from tests.cascade import declare

BUMP_COSTS = {"review": 20, "actions": {"merge": {"false": 400}, "reject": {"true": 40}}}


def declare_bump(**fields):
    return declare("bump", teacher="caller", type="noul", instructions="Will it boot?", **fields)


def loop_of(question):
    return loops().get(pk=question.pk)


def changed(question, **fields):
    return PolicySpec.parse(route_of(loop_of(question)).policy.stored() | fields)


def republish(question, **fields):
    return publish_policy(question_id=question.pk, spec=changed(question, **fields), by="test")


def overconfident(rng, cases, *, lean=0.0):
    """Return the chance of yes, what a teacher twice as sure claims, and whether it came true."""
    chance = expit(rng.normal(lean, 3, cases))
    return chance, expit(2 * logit(chance)), rng.random(cases) < chance


def store_cases(question, claims, truths, *, bare=False, **columns):
    """Store yes/no cases that the first teacher answered. Unless told, each is a spot check."""
    teacher, first = route_of(loop_of(question)).teachers[0], Case.objects.count()
    usual = {"sampled": True, "sample_rate": 0.5, "spot_rate": 0.1, "verdict": words(truths)}
    columns = {k: np.broadcast_to(v, len(claims)).tolist() for k, v in (usual | columns).items()}
    cases = Case.objects.bulk_create(
        Case(
            question=question,
            digest=f"{first + row:032x}",
            draw=0,
            status="decided",
            reference=label,
            **{name: values[row] for name, values in columns.items()},
        )
        for row, label in enumerate(words(np.asarray(claims) >= 0.5))
    )
    Answer.objects.bulk_create(
        Answer(
            case=case,
            teacher=teacher,
            label=case.reference,
            probabilities=None if bare else {"true": claim, "false": 1 - claim},
        )
        for case, claim in zip(cases, map(float, claims), strict=True)
    )
    return cases


def serve_student(question, cases, claims, *, version=1):
    """Put in service a student that is known only by its scores on these sampled cases."""
    student = Student.objects.create(
        question=question, version=version, labels=["false", "true"], examples=1, artifact=b""
    )
    Score.objects.bulk_create(
        Score(
            student=student,
            case=case,
            label="true" if claim >= 0.5 else "false",
            confidence=max(claim, 1 - claim),
            probabilities=np.array([1 - claim, claim], dtype=np.float32).tobytes(),
        )
        for case, claim in zip(cases, claims, strict=True)
    )
    loop = Loop.objects.get(pk=question.pk)
    evidence = certify(scored_sample(loop, student.pk)[1], budget=route_of(loop).policy.budget)
    loop.serving = issue(loop, student, evidence, Certificate.Kind.PROMOTED)
    loop.save()


def words(flags):
    return np.where(flags, "true", "false")


def form_on(client, url):
    return fields_of(client.get(url))


def fields_of(response):
    """Return what a browser would send for the page's forms, untouched."""
    assert response.status_code == 200
    reader = _FormReader()
    reader.feed(response.text)
    return reader.fields


class _FormReader(HTMLParser):
    def __init__(self):
        super().__init__()
        self.fields, self._open = {}, None

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        name, kind = attrs.get("name", "__prefix__"), attrs.get("type")
        if (
            tag == "option"
            and self._open
            and ("selected" in attrs or self._open not in self.fields)
        ):
            self.fields[self._open] = attrs["value"]
        elif "__prefix__" in name or kind == "file":
            return
        elif tag == "input" and (kind not in ("checkbox", "radio") or "checked" in attrs):
            self.fields[name] = attrs.get("value", "on" if kind == "checkbox" else "")
        elif tag in ("select", "textarea"):
            self._open = name

    def handle_data(self, data):
        if self._open and self.lasttag == "textarea":
            self.fields[self._open] = data.removeprefix("\n").replace("\n", "\r\n")

    def handle_endtag(self, tag):
        if tag in ("select", "textarea"):
            self._open = None
