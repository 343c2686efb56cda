"""Finding the question that a caller asks, by its content."""

from jevsite.accounts.models import ApiKey
from jevsite.rows import execute
from routing.changes import AUTOMATIC
from routing.gateway.questions import Asked
from routing.models import Loop
from routing.routes import Route, route_of
from routing.selectors import find_loop

_WORDED = """
    SELECT slug FROM routing_question
    WHERE id IN (SELECT question_id FROM routing_wording WHERE fingerprint = %s)
"""


def recognise(asked: Asked, *, key: ApiKey) -> Loop | None:
    """Return the loop of the question, if it is known and the key may use it.

    The match is not cached, so a question that an admin has just declared takes the very next
    call, on every host.
    """
    slugs = [slug for (slug,) in execute(_WORDED, asked.fingerprint) if key.may_use(slug)]
    loops = filter(None, map(find_loop, slugs))
    fitting = (loop for loop in loops if _still_fits(route_of(loop), asked))
    return min(fitting, key=lambda loop: _rank(route_of(loop), asked.fingerprint), default=None)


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
