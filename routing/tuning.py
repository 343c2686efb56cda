"""What has been learned from people about each tier. The defaults take every tier at its word."""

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
    shortlister: Shortlister | None = None
    verdicts: int = 0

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


class Tuning(BaseModel, frozen=True):
    student: TierTuning = TierTuning()
    teachers: dict[str, TierTuning] = {}
    contract: ErrorContract | None = None

    def tier(self, teacher: str | None) -> TierTuning:
        return self.student if teacher is None else self.teachers.get(teacher, _UNTUNED)


_UNTUNED = TierTuning()
