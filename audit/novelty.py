"""Noticing that the inputs have changed, before any sampled case shows harm."""

from dataclasses import dataclass

from audit.rates import counted_rate
from audit.traffic import Kind, Traffic
from routing.models import Case
from routing.stats.weighted import Estimate

RECENT = 200
# The share is looked at again and again, so a jump must be both sure and large.
SURE = 0.999
LEAST_RISE = 0.05


@dataclass(frozen=True)
class Novelty:
    """The share of inputs unlike any that the student knew: lately, and before that."""

    recent: Estimate
    usual: Estimate
    jumped: bool


def current_novelty(question_id: int, traffic: Traffic) -> Novelty:
    newest = Case.objects.filter(question_id=question_id).order_by("-pk")[: 5 * RECENT]
    rows = newest.values_list("student_version", "novel")
    seen = [novel for version, novel in rows if version is not None][:RECENT]
    recent = sum(seen), len(seen)
    usual = (
        max(traffic.count(Kind.NOVEL) - sum(seen), 0),
        max(traffic.seen_by_student - len(seen), 0),
    )
    rise = (
        counted_rate(*recent, confidence=SURE).lower - counted_rate(*usual, confidence=SURE).upper
    )
    return Novelty(counted_rate(*recent), counted_rate(*usual), jumped=rise > LEAST_RISE)
