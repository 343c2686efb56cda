"""What a service sends, and the checks that it must pass before anything is written."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from jevsite.errors import Refused
from routing.content import digest_of
from routing.models import Case
from routing.routes import Route
from routing.teachers.base import Content

# Models round their output, often to two decimals.
SUM_TOLERANCE = 0.02


class KeyReused(Refused):
    code = "idempotency_key_reused"
    status = 422


@dataclass(frozen=True)
class Submission:
    state: Content
    external_id: str = ""
    segment: str = ""
    probabilities: Mapping[str, float] | None = None
    context: Content | None = None
    source_url: str = ""
    needs_person: bool = False
    idempotency_key: str = ""
    origin: Case.Origin = Case.Origin.API
    # False for cases that someone picked, which would bias the sample.
    is_traffic: bool = True

    @property
    def digest(self) -> str:
        return digest_of({**vars(self), "origin": None})


def check_label(route: Route, label: str) -> None:
    if label not in route.labels:
        raise Refused(f"{label[:200]!r} is not a label of the question {route.question.slug}.")


def caller_probabilities(route: Route, given: Mapping[str, float] | None) -> dict[str, float]:
    """Return the caller's distribution. Labels left out are 0, but yes alone implies no."""
    if given is None:
        raise Refused("probabilities is required: this question's teacher is the caller's model.")
    for label, probability in given.items():
        check_label(route, label)
        if not 0 <= probability <= 1:
            raise Refused(f"probabilities must be between 0 and 1; {label!r} has {probability}.")
    if route.prompt.type == "noul" and len(given) == 1:
        given = dict.fromkeys(route.labels, 1 - sum(given.values())) | dict(given)
    if abs((total := math.fsum(given.values())) - 1) > SUM_TOLERANCE + 1e-9:
        raise Refused(f"probabilities must sum to 1, not {total:g}.")
    return route.sparse(route.vector(given))
