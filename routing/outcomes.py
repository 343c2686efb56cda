"""Outcomes: the truth, reported later by the calling service."""

from jevsite.db import writing
from routing.loop import note_labels
from routing.models import Case
from routing.routes import route_of
from routing.selectors import locked_loop
from routing.submissions import check_label


@writing()
def record_outcome(*, case: Case, label: str) -> None:
    """Store the truth as the caller later learned it. A later report replaces an earlier one.

    It trains students and measures accuracy, and changes neither decision nor reference.
    """
    loop = locked_loop(case.question_id)
    check_label(route_of(loop), label)
    if Case.objects.filter(pk=case.pk).exclude(outcome=label).update(outcome=label):
        note_labels(loop)
    case.outcome = label
