"""What has been learned from people about each tier. The defaults take every tier at its word."""

from datetime import datetime
from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from routing.stats.calibration import Calibrator
from routing.stats.conformal import Shortlister
from routing.stats.hard_labels import RiskModel
from routing.stats.ladder import Rung


class TierTuning(BaseModel, frozen=True):
    calibrator: Calibrator = Calibrator()
    risk_model: RiskModel | None = None
    # The risk model without each fold of its cases, for judging it on those very cases.
    without_fold: tuple[RiskModel | None, ...] = ()
    shortlister: Shortlister | None = None
    verdicts: int = 0
    effective_verdicts: float = 0  # how many equally likely ones would say as much
    spot_checks: int = 0

    @property
    def is_fitted(self) -> bool:
        return bool(self.risk_model or self.calibrator.base_rates)

    def shortlist(self, raw: NDArray[np.float64], *, miss_rate: float) -> NDArray[np.bool_]:
        """Mark the labels worth a look.

        Until spot checks allow a conformal set, these are the likeliest labels that together
        claim all but `miss_rate`, which promises nothing.
        """
        return (self.shortlister or Shortlister(method="aps", thresholds=(1 - miss_rate,))).apply(
            raw
        )


class ErrorContract(BaseModel, frozen=True):
    """The `max_error` ladder's result, which covers only the policy and student it tested."""

    policy_version: int
    student_version: int | None
    rung: Rung | None
    errors: int
    automated: int
    bound: float
    labels_needed: int | None


class Basis(BaseModel, frozen=True):
    """How a question stood when it was tuned. A change in any of these calls for another look."""

    policy_version: int
    period_from: int
    certificate: int | None
    mode: str
    worths: list[float | None]


class Tuning(BaseModel, frozen=True):
    student: TierTuning = TierTuning()
    teachers: dict[str, TierTuning] = {}
    contract: ErrorContract | None = None
    basis: Basis | None = None
    oldest_case: int = 0  # of the labelled ones that the teachers were fitted to
    tuned_at: datetime | None = None

    def tier(self, teacher: str | None) -> TierTuning:
        return self.student if teacher is None else self.teachers.get(teacher, _UNTUNED)

    def blind_to(self, fold: int) -> Self:
        """Return a copy whose risk models never saw this fold."""
        teachers = {
            slug: tier.model_copy(update={"risk_model": tier.without_fold[fold]})
            for slug, tier in self.teachers.items()
            if tier.without_fold
        }
        return self.model_copy(update={"teachers": self.teachers | teachers})


_UNTUNED = TierTuning()
