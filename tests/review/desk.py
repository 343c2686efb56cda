"""Setting up a queue, and working it through the same requests that the page sends."""

import json
from datetime import timedelta

from django.db.models import DateTimeField, F
from django.test import Client
from django.utils import timezone

from jevsite.accounts.models import User
from review.admission import admit_cases
from review.models import Assignment, Item, Lease
from routing.bulk.feeding import advance
from routing.bulk.imports import check_file, start_import
from routing.intake import submit_case
from routing.models import Case, Event, Question, Referral
from routing.recall import decide_again, recallable_cases
from routing.selectors import loops
from routing.submissions import Submission
from tests.cascade import declare

# Nothing is left to chance, unless a test turns it on.
PLAIN = {"blind_share": 0, "gold_share": 0, "sample_share": 0}
SURE = 0.95


def queue(slug="queue", *, review=None, teacher="caller", **fields):
    return declare(slug, teacher=teacher, review=PLAIN | (review or {}), **fields)


def send(state, *, billing=0.5, slug="queue", **fields):
    """Submit a case. A caller's model is `billing` sure of billing; under 0.7 it needs a person."""
    loop = loops().get(question__slug=slug)
    if loop.question.policy.spec.teachers == ["own"]:
        rest = (1 - billing) / 2
        fields.setdefault("probabilities", {"billing": billing, "technical": rest, "sales": rest})
    return submit_case(loop=loop, submission=Submission(state, **fields))


def fresh(case):
    return Case.objects.get(pk=case.pk)


def told(case):
    """Return the kind and label of each event about a case."""
    events = Event.objects.filter(decision__case=case).order_by("pk")
    return list(events.values_list("kind", "decision__label"))


def let_pass(**duration):
    """Move every stored time back, as if this long had gone by."""
    for model in (Case, Referral, Item, Lease):
        times = [field.name for field in model._meta.fields if isinstance(field, DateTimeField)]
        model.objects.update(**{name: F(name) - timedelta(**duration) for name in times})


class Desk:
    """One person at the workbench. `screen` is the last reply."""

    def __init__(self, name, role="reviewer", *, slug="queue"):
        self.user = User.objects.create_user(name, password="secret", role=role)
        for question in Question.objects.filter(slug=slug):
            Assignment.objects.create(person=self.user, question=question)
        self.client, self.base = Client(), f"/review/{slug}/"
        self.client.force_login(self.user)

    def open(self, page=""):
        return self._see(self.client.get(self.base + page))

    def act(self, action, lease=None, **fields):
        url = f"{self.base}{(lease or self.lease).pk}/{action}/"
        return self._see(self.client.post(url, fields, headers={"HX-Request": "true"}))

    def answer(self, label, **fields):
        self.last = self.lease
        return self.act("verdict", label=label, **fields)

    def undo(self):
        return self.act("undo", Lease(pk=self.screen.context["previous"]))

    def work(self, label):
        """Give every case this label, and return their states in the order served."""
        self.open()
        states = []
        while self.lease:
            states.append(self.state)
            self.answer(label)
        return states

    @property
    def state(self):
        return self.lease and self.screen.context["text"].state

    def _see(self, response):
        self.screen, self.status, self.html = response, response.status_code, response.text
        self.lease = response.context and response.context.get("lease")
        return self


def spot_checked(draws, state, **fields):
    draws.value = 0.005
    case = send(state, **{"billing": SURE} | fields)
    draws.value = 0.999
    return case


def recall_all(question):
    """Recall what the first policy decided, and return the ids of those cases."""
    period = {"since": timezone.now() - timedelta(days=99), "until": timezone.now()}
    cases = recallable_cases(question.pk, student_version=None, policy_version=1, **period)
    ids = list(cases.values_list("pk", flat=True))
    decide_again(question_id=question.pk, case_ids=ids)
    admit_cases()
    return ids


def import_rows(folder, question, rows, *, kind="labels"):
    path = folder / "rows.jsonl"
    path.write_text("\n".join(map(json.dumps, rows)))
    source = check_file(path=path, by="test", question=question, kind=kind, columns={})
    start_import(source=source, by="test")
    advance(import_id=source.pk)
    source.refresh_from_db()
    assert source.added == len(rows)
