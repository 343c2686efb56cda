"""Filling the demo's store: traffic through the real cascade, and a simulated reviewer."""

from collections.abc import Sequence

from django.conf import settings

from jevsite.accounts.models import User
from jevsite.demo import tickets
from jevsite.replay.playback import Playback, Recorded
from jevsite.replay.recordings import Recording
from routing.models import Case
from routing.specs.question import SiteSpec
from routing.stats.spot_checks import spot_check_rate
from routing.tables import json_lines
from routing.teachers.base import Opinion
from routing.verdicts import count_review, record_spot_check, settle_case

# The simulated reviewer stops this far short of the end, which leaves a queue.
LEFT_TO_PEOPLE = 500
SIMULATED_TEACHER = "simulated-teacher"
# A large hosted model's price for a call, beside the default costs of a review and a mistake.
EXAMPLE_COSTS = {"teachers": {SIMULATED_TEACHER: 0.02}}


def generated_tickets(count: int, *, seed: int) -> Recording:
    records = [
        Recorded(
            t.state,
            Opinion(max(t.teacher, key=t.teacher.__getitem__), t.teacher),
            t.truth,
            t.segment,
        )
        for t in tickets.generate(count, seed)
    ]
    policy = {"guidelines": tickets.GUIDELINES, "costs": EXAMPLE_COSTS}
    return Recording(tickets.QUESTION | policy, records, [])


def set_scene(recording: Recording, *, slug: str, teacher: str, seed: int) -> None:
    records = recording.records
    site = {
        "teachers": {teacher: {"kind": "recorded", "path": _teacher_file(records)}},
        "questions": {slug: recording.question | {"teachers": [teacher]}},
    }
    playback, spot_checks = Playback(SiteSpec.parse(site), seed=seed), 0
    person, _ = User.objects.get_or_create(username="simulated", defaults={"is_active": False})
    for step in playback.play(records, title=f"{len(records):,} cases, {teacher}"):
        if len(playback.played) > len(records) - LEFT_TO_PEOPLE:
            continue
        for case in Case.objects.filter(pk__in=[case.pk for case in step]):
            if truth := playback.played[case.pk].truth:
                spot_checks += _review(case, truth, spot_checks, person)


def _review(case: Case, truth: str, spot_checks: int, person: User) -> bool:
    """Give the verdict that the case needs, if any, and say whether it was a spot check."""
    chance = min(spot_check_rate(spot_checks), case.sample_rate)
    if waits := case.status == Case.Status.WITH_REVIEWER:
        settle_case(case=case, label=truth, person=person)
    if is_spot_check := case.draw < chance:
        record_spot_check(case=case, label=truth, chance=chance)
    if waits or is_spot_check:
        count_review(case=case, only_checked=not waits)
    return is_spot_check


def _teacher_file(records: Sequence[Recorded]) -> str:
    """Write down the teacher's answers, so that it knows these cases if they are sent again."""
    rows = (
        {
            "text": r.state,
            "teacher": said.label,
            "teacher_p": (said.probabilities or {}).get(said.label),
        }
        for r in records
        if isinstance(said := r.said, Opinion)
    )
    path = settings.DATA_DIR / "teacher.jsonl"
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json_lines(rows))
    return str(path)
