"""Does the agreement contract hold over a question's whole life? `python -m benchmarks.lives`

The product's own rule functions run on generated traffic, where each student's true loss rate
(coverage × disagreement) is known exactly. A figure that misses its target fails the command.
"""

import argparse
import math
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, replace
from heapq import heappop, heappush

import numpy as np
from numpy.typing import NDArray
from rich.console import Console
from rich.progress import track
from rich.table import Table
from scipy.special import ndtr

from routing.stats import schedule
from routing.stats.agreement import Status, is_broken, look_due, measure_agreement
from routing.stats.certificate import Sample, certify, passes_shadow, tighten

TARGET = 0.98
BUDGET = 1 - TARGET
CASES = 100_000
CONFIDENCE_STEPS = 500


class PointEstimate(Sample):
    """The control: the same rules, trusting the observed loss rate in place of its bound."""

    def bound(self, thresholds: NDArray[np.float64] | float) -> NDArray[np.float64]:
        return self.losses(thresholds) / len(self)


@dataclass(frozen=True)
class Student:
    """Confidence u is uniform, and the answer differs with chance `worst` × (1 − u)^`skill`."""

    worst: float
    skill: float
    quirk: int  # where in the world's noise this fit reads
    threshold: float = 1.0

    @property
    def true_loss(self) -> float:
        return self.worst * (1 - self.threshold) ** (self.skill + 1) / (self.skill + 1)


class World:
    """One question's traffic. Odd seeds have bursts of repeats; one in three, late references."""

    def __init__(self, seed: int, cases: int) -> None:
        self.rng = rng = np.random.default_rng(seed)
        self.cases = cases
        # From a student that differs on 40% of all cases to one that differs on 2%.
        self.worst, self.skill = rng.uniform(0.5, 0.8), math.exp(rng.uniform(0, 3.2))
        self.kinship = rng.uniform(0.5, 0.98)  # how alike two fits are
        self.traits, self.noise = rng.standard_normal((2, 2, cases))
        bursts = rng.random(cases) < 0.004 * (seed % 2)
        repeats = np.where(bursts, rng.integers(20, 200, cases), 1)
        self.inputs = np.repeat(np.arange(cases), repeats)[:cases]
        self.distinct_share = float(self.inputs[-1] + 1) / cases
        # The doubtful cases are the slow ones, as when they wait for a second teacher.
        self.delays = rng.exponential(300 * (seed % 3 == 0) * ndtr(-self.traits[0, self.inputs]))

    def fit(self, labels: float) -> Student:
        """Return a student that tends to improve with labels, but may be worse than the last."""
        skill = self.skill * (labels / (labels + 1000)) * self.rng.lognormal(0, 0.1)
        return Student(self.worst, skill, quirk=int(self.rng.integers(self.cases)))

    def score(self, student: Student, inputs: NDArray | int) -> tuple[NDArray, NDArray]:
        """Return the student's confidence, in steps so that there are ties, and if it differs."""
        own = self.noise[:, (inputs + student.quirk) % self.cases]
        sure, luck = ndtr(
            self.kinship * self.traits[:, inputs] + (1 - self.kinship**2) ** 0.5 * own
        )
        differs = luck < student.worst * (1 - sure) ** student.skill
        return np.floor(sure * CONFIDENCE_STEPS) / CONFIDENCE_STEPS, differs


class Life:
    """The live loop, skipping from one sampled case or reference to the next."""

    def __init__(self, world: World, view: type[Sample] = Sample) -> None:
        self.world, self.view = world, view
        self.now = self.served = self.over_budget = self.fits = self.breaks = self.audits = 0
        self.answered = 0.0
        self.draws, self.lost = np.ones(world.cases), np.zeros(world.cases, dtype=bool)
        self.start_cold()

    def start_cold(self) -> None:
        self.burst_left, self.lowest_rate = 0, 1.0
        self.serving: Student | None = None
        self.candidate: Student | None = None
        self.latest: Student | None = None
        self.pending: list[tuple[int, int, bool]] = []  # a heap of (due, case, a student served)
        self.unusable: deque[int] = deque()  # sampled cases from the oldest pending one on
        self.sample: list[int] = []
        self.audited = np.zeros(self.world.cases, dtype=bool)
        self.training = 0.0
        self.labels_at_fit = self.sample_at_last = 0

    def run(self, until: int) -> "Life":
        while self.now < until:
            self.advance(until)
            while self.pending and self.pending[0][0] <= self.now:
                self.take_reference(*heappop(self.pending)[1:])
            while self.unusable and self.due(self.unusable[0]) <= self.now:
                self.sample.append(self.unusable.popleft())
            self.learn()
        return self

    def advance(self, until: int) -> None:
        coverage = 1 - self.serving.threshold if self.serving else None
        drawn = len(self.sample) + len(self.unusable)
        base = schedule.base_rate(sample=drawn, serving=bool(self.serving), budget=BUDGET)
        rate = schedule.sampling_rate(base=base, burst_left=self.burst_left)
        gap = int(self.world.rng.geometric(rate))
        step = min(gap, (min(self.pending[0][0], until) if self.pending else until) - self.now)
        unsampled = step - (step == gap)
        self.training += unsampled * self.world.distinct_share * (1 - (coverage or 0))
        self.now += step
        if self.serving:
            self.lowest_rate = min(self.lowest_rate, rate)
            self.served += step
            self.answered += step * (coverage or 0)
            self.over_budget += step * (self.serving.true_loss > BUDGET)
        if step == gap:
            self.draw(self.now - 1, rate)

    def draw(self, case: int, rate: float) -> None:
        self.draws[case] = rate * self.world.rng.random()
        if self.serving:
            confidence, differs = self.world.score(self.serving, self.world.inputs[case])
            self.lost[case] = differs and confidence >= self.serving.threshold
        self.unusable.append(case)
        heappush(self.pending, (self.due(case), case, self.serving is not None))

    def due(self, case: int) -> int:
        return case + 1 + int(self.world.delays[case])

    def take_reference(self, case: int, served: bool) -> None:
        self.burst_left = schedule.next_burst(burst_left=self.burst_left, lost=self.lost[case])
        if not served:
            return
        self.audited[case] = True
        rows, self.audits = self.audited, self.audits + 1
        due = look_due(audited=self.audits, burst_left=self.burst_left)
        if due and is_broken(self.lost[rows], self.world.inputs[rows], target=TARGET):
            self.breaks += 1
            self.start_cold()

    def learn(self) -> None:
        size = len(self.sample)
        labels = int(self.training)
        if self.candidate:
            self.judge(self.candidate, fresh=size - self.sample_at_last)
        elif schedule.refit_due(
            labels=labels, labels_at_fit=self.labels_at_fit, sample=size, budget=BUDGET
        ):
            self.release()
            self.fits += 1
            self.latest, self.labels_at_fit = self.world.fit(self.training), int(self.training)
            self.propose(self.latest)
        elif self.latest and schedule.recertification_due(
            sample=size, sample_at_last=self.sample_at_last, budget=BUDGET
        ):
            self.release()
            self.propose(self.latest)

    def release(self) -> None:
        released = schedule.cases_to_release(sample=len(self.sample), budget=BUDGET)
        del self.sample[:released]
        self.training += released

    def propose(self, student: Student) -> None:
        self.sample_at_last, to_beat = len(self.sample), 0.0
        if old := self.serving:
            held = tighten(self.seen_by(old), threshold=old.threshold, budget=BUDGET)
            self.serving = replace(old, threshold=held.threshold) if held else None
            to_beat = held.coverage if held else 0.0
        evidence = certify(self.seen_by(student), budget=BUDGET)
        if evidence and evidence.coverage > to_beat:
            self.candidate = replace(student, threshold=evidence.threshold)
            self.burst_left = max(self.burst_left, schedule.SHADOW_CASES)

    def judge(self, candidate: Student, *, fresh: int) -> None:
        if fresh < schedule.SHADOW_CASES:
            return
        sample = self.seen_by(candidate)
        if passes_shadow(sample, fresh=fresh, threshold=candidate.threshold, budget=BUDGET):
            self.serving = candidate
        self.candidate = None

    def seen_by(self, student: Student) -> Sample:
        inputs = self.world.inputs[self.sample]
        return self.view(*self.world.score(student, inputs), inputs)

    def status(self) -> Status:
        lost = self.lost[self.audited & (self.draws < self.lowest_rate)]
        return measure_agreement(losses=int(lost.sum()), cases=len(lost), target=TARGET).status


class SteadyLife(Life):
    """One student with a given true loss serves from the first case, until it is BROKEN."""

    def __init__(self, world: World, loss: float) -> None:
        super().__init__(world)
        self.serving = Student(worst=2 * loss / 0.8**2, skill=1, quirk=0, threshold=0.2)
        self.statuses: list[Status] = []

    def learn(self) -> None:
        pass

    def watch(self) -> "SteadyLife":
        """Live to the end, reading the status after every 1,000 cases."""
        for until in range(1000, self.world.cases + 1, 1000):
            self.statuses.append(Status.BROKEN if self.run(until).breaks else self.status())
            if self.breaks:
                break
        return self


@dataclass(frozen=True)
class Totals:
    over_budget: float  # share of serving time
    coverage: float
    fits: float  # a life
    broken: float  # share of lives


def live(seeds: range, *, cases: int = CASES, view: type[Sample] = Sample) -> Totals:
    lives = (Life(World(seed, cases), view).run(cases) for seed in _shown(seeds))
    over_budget, served, answered, fits, broken = np.mean(
        [(it.over_budget, it.served, it.answered, it.fits, it.breaks > 0) for it in lives], axis=0
    )
    return Totals(over_budget / served, answered / cases, fits, broken)


def watch(seeds: range, *, loss: float, cases: int = CASES) -> list[list[Status]]:
    return [SteadyLife(World(seed, cases), loss).watch().statuses for seed in _shown(seeds)]


def _shown(seeds: range) -> Iterable[int]:
    return track(seeds, description="Living", transient=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lives", type=int, default=200)
    seeds = range(parser.parse_args().lives)
    real, control = live(seeds), live(seeds[::5], view=PointEstimate)
    # Breaks are rare, so it takes more lives to count them.
    steady = watch(range(3 * len(seeds)), loss=0.017)
    broken = np.mean([life[-1] == Status.BROKEN for life in steady])
    healthy = watch(seeds, loss=0.012)
    reached = np.mean([Status.OK in life for life in healthy])
    table = Table("Measure", "Result", "Target", title=f"{len(seeds)} lives of {CASES:,} cases")
    table.add_row("Serving time over budget", f"{real.over_budget:.2%}", "at most 5%")
    table.add_row("  with point estimates (control)", f"{control.over_budget:.1%}", "over 5%")
    table.add_row("Coverage", f"{real.coverage:.1%}")
    table.add_row("Fits in a life", f"{real.fits:.0f}")
    table.add_row("Lives that went BROKEN", f"{real.broken:.1%}")
    table.add_row(f"Steady 1.7% loss, {len(steady)} lives: BROKEN", f"{broken:.2%}", "at most 1%")
    table.add_row("Steady 1.2% loss: reached OK", f"{reached:.1%}", "at least 90%")
    table.add_row("  OK at the end", f"{np.mean([life[-1] == Status.OK for life in healthy]):.1%}")
    Console().print(table)
    if not (real.over_budget <= 0.05 < control.over_budget and broken <= 0.01 and reached >= 0.9):
        raise SystemExit("A target was missed.")


if __name__ == "__main__":
    main()
