"""Prometheus metrics. All but request times are read from the store, so any host gives the same."""

from collections.abc import Iterator
from datetime import datetime

from django.db.models import Count, F, Min, Sum
from django.utils import timezone
from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from audit.status import question_status
from jevsite.accounts.models import ApiKey
from jevsite.operations.timing import REQUEST_SECONDS
from review.selectors import backlog
from routing.models import Ask, Case, Loop, Question, Tally, Teacher
from routing.stats.agreement import Status
from routing.volume import TIERS
from routing.webhooks.models import Delivery, Endpoint

HELP = {
    "decisions_total": "First decisions, by the tier that made them.",
    "teacher_answers_total": "Answers from a teacher, those for the sample included.",
    "teacher_cost_total": "Their recorded cost.",
    "agreement": "The estimate and one-sided 95% bounds, since the last break.",
    "agreement_cases": "Sampled cases behind the agreement.",
    "agreement_target": "The agreement that is promised.",
    "agreement_status": "1 for the status that holds.",
    "accuracy": "The estimate and 95% interval against people, over 30 days.",
    "coverage": "The share of cases answered locally, over 30 days.",
    "student_serving": "1 while a student answers.",
    "queue_cases": "Cases waiting for people: `callers` wait for theirs, `others` do not.",
    "queue_overdue_cases": "Cases past the question's deadline.",
    "queue_age_seconds": "The longest that a caller has been waiting for a person.",
    "teacher_queue_cases": "Cases waiting for a teacher.",
    "teacher_queue_age_seconds": "The age of the oldest of them.",
    "training_delay_seconds": "How long new labels have been waiting for the trainer.",
    "teacher_paused": "1 while a teacher is paused, by failures or by its daily cap.",
    "webhooks_pending": "Deliveries still owed to enabled endpoints.",
}

# A name, its labels, and its value: None while it is not measured.
Sample = tuple[str, dict[str, str], float | None]


class SiteMetrics(Collector):
    """What one key may see. One limited to some questions gets nothing about the whole site."""

    def __init__(self, key: ApiKey) -> None:
        self._key = key

    def collect(self) -> Iterator[Metric]:
        families: dict[str, CounterMetricFamily | GaugeMetricFamily] = {}
        for name, labels, value in self._samples():
            if value is not None:
                kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
                family = kind(f"jevsite_{name}", HELP[name], labels=list(labels))
                families.setdefault(name, family).add_metric(list(labels.values()), value)
        yield from families.values()
        if not self._key.questions:
            yield from REQUEST_SECONDS.collect()

    def _samples(self) -> Iterator[Sample]:
        for question in Question.objects.listed():
            if self._key.may_use(question.slug):
                samples = (*_totals(question), *_audit(question), *_waits(question.loop))
                for name, labels, value in samples:
                    yield name, {"question": question.slug, **labels}, value
        if not self._key.questions:
            yield from _site()


def _totals(question: Question) -> Iterator[Sample]:
    groups = question.tallies.values_list("kind", "teacher")
    rows = list(groups.annotate(Sum("count"), Sum("amount")))
    for tier, kinds in TIERS.items():
        yield "decisions_total", {"tier": tier}, sum(n for kind, _, n, _ in rows if kind in kinds)
    for kind, teacher, count, cost in rows:
        if kind == Tally.Kind.ASKED:
            yield "teacher_answers_total", {"teacher": teacher}, count
            yield "teacher_cost_total", {"teacher": teacher}, cost


def _audit(question: Question) -> Iterator[Sample]:
    report = question_status(question)
    for name in ("agreement", "accuracy"):
        for part in ("estimate", "lower", "upper") if report[name]["n"] else ():
            yield name, {"value": part}, report[name][part]
    for status in Status:
        holds = report["agreement"]["status"] == status.value
        yield "agreement_status", {"status": status.value}, holds
    yield "agreement_cases", {}, report["agreement"]["n"]
    yield "agreement_target", {}, report["target_agreement"]
    yield "coverage", {}, report["coverage"]["estimate"]
    yield "student_serving", {}, report["student"]["state"] == "serving"


def _waits(loop: Loop) -> Iterator[Sample]:
    queue = backlog(loop.pk)
    yield "queue_cases", {"kind": "callers"}, queue.waiting
    yield "queue_cases", {"kind": "others"}, queue.others
    yield "queue_overdue_cases", {}, queue.overdue
    yield "queue_age_seconds", {}, queue.oldest_wait.total_seconds() if queue.oldest_wait else 0
    # `+ 0` keeps the planner on the few asks, and off the question's many cases.
    asked = Case.objects.filter(pk__in=Ask.objects.values("case_id")).alias(of=F("question_id") + 0)
    owed = asked.filter(of=loop.pk).aggregate(cases=Count("pk"), oldest=Min("created_at"))
    yield "teacher_queue_cases", {}, owed["cases"]
    yield "teacher_queue_age_seconds", {}, _age(owed["oldest"])
    yield "training_delay_seconds", {}, _age(loop.due_at)


def _site() -> Iterator[Sample]:
    for teacher in Teacher.objects.all():
        yield "teacher_paused", {"teacher": teacher.slug}, teacher.is_paused
    enabled = Endpoint.objects.filter(enabled=True)
    owed = Delivery.objects.filter(endpoint__in=enabled, status=Delivery.Status.PENDING)
    yield "webhooks_pending", {}, owed.count()


def _age(since: datetime | None) -> float:
    return max((timezone.now() - since).total_seconds(), 0) if since else 0
