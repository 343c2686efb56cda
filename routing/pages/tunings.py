"""What each tier's probabilities and shortlists rest on, in words."""

from dataclasses import dataclass

from routing.models import Loop
from routing.routes import route_of
from routing.stats.calibration import FEWEST_CASES
from routing.stats.hard_labels import FEWEST_VERDICTS
from routing.tuning import ErrorContract, TierTuning

METHODS = {
    "identity": "they needed no correction",
    "temperature": "corrected by temperature scaling",
    "platt": "corrected by Platt scaling",
    "isotonic": "corrected by isotonic regression",
}
SHORTLISTS = {"plain": "plain conformal", "aps": "APS", "raps": "RAPS"}


@dataclass(frozen=True)
class TierRow:
    name: str
    tone: str
    probabilities: str
    shortlists: str


def tier_rows(loop: Loop) -> list[TierRow]:
    route = route_of(loop)
    tiers = [
        (f"Teacher {teacher}", "teacher", route.tuning.tier(teacher.slug), "Taken as given")
        for teacher in route.teachers
    ]
    if loop.serving:
        against = "the teachers' answers" if route.teachers else "the verdicts that it learned"
        name = f"Student {loop.serving.student_version}"
        tiers.insert(0, (name, "student", route.tuning.student, f"Calibrated against {against}"))
    return [
        TierRow(name, tone, _probabilities(tier, so_far), _shortlists(tier))
        for name, tone, tier, so_far in tiers
    ]


def current_contract(loop: Loop) -> ErrorContract | None:
    """Return the test of `max_error`, unless a new policy or student is waiting for its own."""
    route = route_of(loop)
    contract = route.tuning.contract
    if contract is None or contract.policy_version != route.policy_version:
        return None
    return contract if contract.rung == route.router(loop).rung else None


def _probabilities(tier: TierTuning, so_far: str) -> str:
    if not tier.is_fitted:
        return (
            f"{so_far}. Calibration against people starts at {FEWEST_CASES} of their labels, "
            f"or {FEWEST_VERDICTS} for a tier that gives no probabilities."
        )
    how = METHODS[tier.calibrator.method]
    if tier.risk_model:
        helped = " and the student's opinion" if tier.risk_model.with_student else ""
        how = f"it gives none, so they are worked out from its label{helped}"
    shifted = " Adjusted for a change in how common the labels are." * bool(tier.calibrator.shift)
    return f"Calibrated against {tier.verdicts:,} labels from people: {how}.{shifted}"


def _shortlists(tier: TierTuning) -> str:
    if not tier.shortlister:
        return "The likeliest labels, with no promise until there are more spot checks."
    return f"Set by {tier.spot_checks:,} spot checks ({SHORTLISTS[tier.shortlister.method]})."
