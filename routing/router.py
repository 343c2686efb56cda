"""A policy applied to what the tiers say. Pure, and the same for one case or an array of them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from routing.specs.policy import PolicySpec
from routing.stats.costs import Costs, Offer, choose_tier
from routing.stats.ladder import CLOSED, Rung
from routing.tuning import Tuning


@dataclass(frozen=True)
class Said:
    """One tier's answer. Labels are indices; distributions have shape (..., labels)."""

    teacher: str | None  # None for the student
    label: NDArray[np.intp]
    raw: NDArray[np.float64]
    probabilities: NDArray[np.float64]  # calibrated
    confidence: NDArray[np.float64]
    answered: NDArray[np.bool_] | bool = True


@dataclass(frozen=True)
class Router:
    policy: PolicySpec
    costs: Costs
    tuning: Tuning
    worths: Sequence[float]  # of asking each teacher, and lastly a person
    rung: Rung | None = None  # where `max_error` is set, None automates nothing

    @property
    def labels(self) -> tuple[str, ...]:
        return self.costs.labels

    def hear_student(self, raw: NDArray[np.float64], confidence: ArrayLike) -> Said:
        calibrated = self.tuning.student.calibrator.apply(raw)
        return Said(None, raw.argmax(axis=-1), raw, calibrated, np.asarray(confidence))

    def hear_teacher(
        self,
        teacher: str,
        label: ArrayLike,
        raw: NDArray[np.float64] | None,
        *,
        student: NDArray[np.float64] | None = None,
        answered: NDArray[np.bool_] | bool = True,
    ) -> Said:
        """Calibrate a teacher's answer. A bare label is weighed by the student's raw opinion."""
        tier, label = self.tuning.tier(teacher), np.asarray(label, dtype=np.intp)
        if raw is not None:
            calibrated = tier.calibrator.apply(raw)
        elif tier.risk_model:
            raw = calibrated = tier.risk_model.apply(label, student)
        else:
            raw = calibrated = (np.arange(len(self.labels)) == label[..., None]).astype(float)
        confidence = np.take_along_axis(calibrated, label[..., None], axis=-1)[..., 0]
        return Said(teacher, label, raw, calibrated, confidence, answered)

    def student_decides(self, said: Said, *, threshold: float) -> NDArray[np.bool_]:
        """The student answers only when the contracts, the rules and the costs all allow."""
        allowed = (said.confidence >= threshold) & said.answered & ~self.objected(said)
        return choose_tier([Offer(said.probabilities, self.worths[0], allowed)], self.costs) == 0

    def settle(self, teachers: Sequence[Said]) -> NDArray[np.intp]:
        """Return which of the first teachers in the chain is worth keeping, or `PEOPLE`.

        One that failed on the case is no longer an alternative to those before it.
        """
        offers: list[Offer] = []
        worth = np.asarray(self.worths[len(teachers)])
        for position, said in reversed(list(enumerate(teachers))):
            offers.insert(0, Offer(said.probabilities, worth, said.answered))
            worth = np.where(said.answered, self.worths[position], worth)
        return choose_tier(offers, self.costs)

    def objections(self, said: Said) -> dict[str, NDArray[np.bool_]]:
        """Mark, by reason, the answers that may not decide a case whatever they would cost."""
        found = {
            f"A rule sends {label} above {limit:g} to a person.": (
                said.probabilities[..., self.labels.index(label)] > limit
            )
            for label, limit in self.policy.always_review.labels.items()
            if label in self.labels
        }
        if self.policy.shortlist.automate_only_single:
            found["The shortlist is not one label."] = self.shortlist(said).sum(axis=-1) != 1
        if self.policy.max_error:
            rung = self.rung or Rung(student=CLOSED, teacher=CLOSED, share=0)
            least = rung.teacher if said.teacher else rung.student
            found["The error limit is not proven for such answers."] = said.confidence < least
        return found

    def objected(self, said: Said) -> NDArray[np.bool_]:
        return np.asarray(np.any([*self.objections(said).values()], axis=0))

    def shortlist(self, said: Said) -> NDArray[np.bool_]:
        tier = self.tuning.tier(said.teacher)
        return tier.shortlist(said.raw, miss_rate=self.policy.shortlist.miss_rate)

    def shortlisted(self, said: Said) -> list[str]:
        """Return one case's shortlist, likeliest first."""
        kept = self.shortlist(said)
        return [self.labels[i] for i in np.argsort(-said.probabilities, kind="stable") if kept[i]]
