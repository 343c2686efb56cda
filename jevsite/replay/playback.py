"""Pushing recorded cases through the cascade, with each teacher call answered from the record."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from random import Random

from rich.console import Console
from rich.progress import track
from threadpoolctl import threadpool_limits

from jevsite.db import writing
from routing.asking import record_reply, routes_of
from routing.configuring.files import apply_site
from routing.intake import Intake
from routing.learning.trainer import advance
from routing.limits import claim_asks
from routing.models import Case, Question, Teacher
from routing.selectors import loops
from routing.specs.question import SiteSpec
from routing.submissions import Submission
from routing.teachers.base import Content, Opinion, Refusal, Reply

# The trainer gets a look after this many cases, much as it does beside live traffic.
STEP = 20


@dataclass(frozen=True)
class Recorded:
    state: Content
    said: Opinion | Refusal
    truth: str | None = None
    segment: str = ""


class Playback:
    """One question with one recorded teacher, from a cold start."""

    def __init__(self, site: SiteSpec, *, seed: int) -> None:
        apply_site(site=site)
        self.question, self._teacher = Question.objects.get(), Teacher.objects.get()
        self._draws = Random(seed)
        self.played: dict[int, Recorded] = {}

    def play(self, records: Sequence[Recorded], *, title: str) -> Iterator[list[Case]]:
        """Yield each step's cases as they were taken in, once the teacher has answered them."""
        steps = range(0, len(records), STEP)
        # The matrices are small, so further BLAS threads would only spin and wait for each other.
        with threadpool_limits(1):
            for start in track(steps, description=title, console=Console(stderr=True)):
                yield self._step(records[start : start + STEP])

    def _step(self, records: Sequence[Recorded]) -> list[Case]:
        loop, intake = loops().get(), Intake(seeded=self._draws)
        cases = [intake.add(loop, Submission(r.state, segment=r.segment)) for r in records]
        with writing():
            intake.commit()
            self.played.update((case.pk, r) for case, r in zip(cases, records, strict=True))
            while claim := claim_asks(teacher_id=self._teacher.pk):
                reply = Reply([self.played[claim.asks[0].case_id].said])
                record_reply(claim=claim, routes=routes_of(claim), reply=reply)
        advance(question_id=self.question.pk)
        return cases
