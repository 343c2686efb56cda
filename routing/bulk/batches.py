"""Many cases in one call, each accepted or refused on its own."""

from collections.abc import Sequence

from django.db import IntegrityError

from jevsite.errors import Conflict, Refused
from routing.intake import Intake
from routing.models import Case, Loop
from routing.submissions import Submission

MOST_CASES = 1000


def submit_batch(
    *, loop: Loop, submissions: Sequence[Submission | Refused]
) -> list[Case | Refused]:
    """Store the acceptable cases in one transaction, and return a result for each, in order."""
    # A simultaneous retry may store the same idempotency keys first. The next pass finds them.
    for _ in range(2):
        intake = Intake()
        results = [_add(intake, loop, submission) for submission in submissions]
        try:
            intake.commit()
        except IntegrityError:
            continue
        return results
    raise Conflict("Other calls are using the same idempotency keys. Send the batch again.")


def _add(intake: Intake, loop: Loop, submission: Submission | Refused) -> Case | Refused:
    try:
        return submission if isinstance(submission, Refused) else intake.add(loop, submission)
    except Refused as error:
        return error
