"""Finding the questions that a call asks, by their content."""

from collections.abc import Collection

from django.db.models import F

from jevsite.accounts.models import ApiKey
from routing.changes import AUTOMATIC
from routing.gateway.questions import Asked
from routing.models import Loop
from routing.routes import Route, route_of
from routing.selectors import loops


def recognise(questions: Collection[Asked], *, key: ApiKey) -> dict[str, Loop]:
    """Return, by fingerprint, the loop of each question that is known and that the key may use.

    This is one query, and nothing of it is cached: a question that an admin has just declared
    takes the very next call, on every host.
    """
    wanted = {asked.fingerprint: asked for asked in questions}
    candidates = loops().annotate(worded=F("question__wordings__fingerprint"))
    found: dict[str, Loop] = {}
    for loop in sorted(
        candidates.filter(worded__in=wanted), key=lambda loop: _rank(route_of(loop), loop.worded)
    ):
        route = route_of(loop)
        if key.may_use(route.question.slug) and _still_fits(route, wanted[loop.worded]):
            found.setdefault(loop.worded, loop)
    return found


def _rank(route: Route, fingerprint: str) -> tuple[bool, bool, bool, int]:
    """Order questions that share a wording, the one that should answer first."""
    question = route.question
    assert question.policy
    undeclared = question.policy.author == AUTOMATIC
    return bool(route.caller), undeclared, question.fingerprint != fingerprint, question.pk


def _still_fits(route: Route, asked: Asked) -> bool:
    """Say whether a caller with an earlier wording would understand every answer of today's."""
    if asked.type == "score":
        return len(route.labels) == len(asked.names)
    return asked.names.keys() >= set(route.labels)
