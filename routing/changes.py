"""The log of who changed what."""

from jevsite.accounts.models import ApiKey, User
from routing.models import Change

# A person in the site, a service, or the name of anything else ("command line").
Author = User | ApiKey | str
AUTOMATIC = "jevsite"
COMMAND_LINE = "command line"


def log_change(
    kind: Change.Kind, summary: str, *, by: Author = AUTOMATIC, question_id: int | None = None
) -> None:
    Change.objects.create(kind=kind, summary=summary, author=str(by), question_id=question_id)
