"""Creating and rewording questions."""

from jevsite.accounts.models import User
from jevsite.db import writing
from jevsite.errors import Conflict, Refused
from routing.changes import Author, log_change
from routing.configuring.policies import publish_policy
from routing.loop import restamp, suspend
from routing.models import Change, Loop, Option, Question, StandingVerdict
from routing.routes import Route, route_of
from routing.selectors import locked_loop
from routing.specs.policy import PolicySpec
from routing.specs.question import WordingSpec
from routing.stats.schedule import COLD_RATE


@writing()
def create_question(
    *, slug: str, wording: WordingSpec, policy: PolicySpec, by: Author, provisional: bool = False
) -> Question:
    if Question.objects.filter(slug=slug).exists():
        raise Conflict(f"A question named {slug} exists.")
    question = Question(slug=slug, type=wording.type, provisional=provisional)
    _word(question, wording, by)
    Loop.objects.create(
        question=question,
        base_rate=COLD_RATE,
        lowest_rate=COLD_RATE,
        waiting_for="No case has arrived yet.",
    )
    if not provisional:
        summary = f"Added the question {slug}."
        log_change(Change.Kind.QUESTION, summary, by=by, question_id=question.pk)
    publish_policy(question_id=question.pk, spec=policy, by=by)
    return Question.objects.get(pk=question.pk)


@writing()
def reword_question(*, question_id: int, wording: WordingSpec, by: Author) -> bool:
    """Change what is asked, and say whether anything changed.

    Labels are kept, bar those of a retired option. New descriptions leave the student serving;
    other instructions or options ask something else, which needs a new certificate.
    """
    loop = locked_loop(question_id)
    earlier = route_of(loop)
    if is_worded(earlier, wording):
        return False
    if wording.type != earlier.prompt.type:
        raise Refused(f"The type of {earlier.question} cannot change. Make a new question.")
    _word(Question.objects.get(pk=question_id), wording, by)
    new_options = set(wording.options) != set(earlier.labels)
    if tuple(wording.options) != earlier.labels:
        # A calibration holds numbers by position.
        loop.calibration, loop.verdicts_at_calibration = None, 0
    if new_options:
        loop.pinned, loop.labels_at_fit = None, 0
    restamp(loop)
    log_change(Change.Kind.QUESTION, "Reworded the question.", by=by, question_id=question_id)
    if new_options or wording.instructions != earlier.prompt.instructions:
        StandingVerdict.objects.filter(question_id=question_id).delete()
        suspend(loop, "The options or the instructions changed.", by=by)
    return True


def is_worded(route: Route, wording: WordingSpec) -> bool:
    return (route.prompt, route.labels, route.question.guidelines) == (
        wording.prompt,
        tuple(wording.options),
        wording.guidelines,
    )


def _word(question: Question, wording: WordingSpec, by: Author) -> None:
    question.instructions = wording.instructions
    question.guidelines = wording.guidelines
    question.fingerprint = wording.fingerprint
    question.edited_in_site = isinstance(by, User)
    question.save()
    question.wordings.get_or_create(fingerprint=question.fingerprint)
    question.options.exclude(key__in=wording.options).update(retired=True)
    Option.objects.bulk_create(
        [
            Option(question=question, key=key, description=description, position=position)
            for position, (key, description) in enumerate(wording.options.items())
        ],
        update_conflicts=True,
        unique_fields=["question", "key"],
        update_fields=["description", "position", "retired"],
    )
