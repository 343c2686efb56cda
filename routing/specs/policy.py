import math
from collections.abc import Collection, Sequence
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from jevsite.errors import Refused
from routing.specs.base import Key, Money, Rate, Share, Slug, Spec
from routing.specs.retention import RetentionSpec
from routing.specs.review import ReviewSpec
from routing.stats.costs import Costs

# TOML has no null, so `false` turns a setting off.
OR_FALSE = BeforeValidator(lambda value: None if value is False else value)
DEFAULT_TARGET = 0.98


class CostSpec(Spec):
    """Either `actions`, whose cells left out are 0, or one action per label.

    With one action per label, a wrong one costs its entry in `exceptions`, or else the true
    label's entry in `missing`, or else `mistake`.
    """

    review: Annotated[Money | None, OR_FALSE] = 0.3
    mistake: Money = 1
    missing: dict[Key, Money] = {}
    exceptions: dict[Key, dict[Key, Money]] = {}
    actions: dict[Key, dict[Key, Money]] = Field({}, max_length=255)
    teachers: dict[Slug, Money] = {}
    student: Money = 0

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if self.actions and (self.missing or self.exceptions):
            raise ValueError("give either actions, or missing and exceptions, not both")
        return self

    def build(self, labels: Sequence[str]) -> Costs:
        actions = tuple(sorted(self.actions) or labels)
        matrix = np.array([[self._cell(action, label) for label in labels] for action in actions])
        review = math.inf if self.review is None else self.review
        return Costs(actions, tuple(labels), matrix, review)

    def _cell(self, action: str, label: str) -> float:
        if self.actions:
            return self.actions[action].get(label, 0.0)
        usual = 0.0 if action == label else self.missing.get(label, self.mistake)
        return self.exceptions.get(action, {}).get(label, usual)

    def labels_named(self) -> set[str]:
        rows = [*self.actions.values(), *self.exceptions.values()]
        return {*self.missing, *self.exceptions}.union(*rows)


class RuleSpec(Spec):
    """Always a person: for a label above its stated probability, and for these segments."""

    labels: dict[Key, Share] = {}
    segments: list[str] = []


class ShortlistSpec(Spec):
    method: Literal["auto", "plain", "aps", "raps", "per-class", "miss-rate"] = "auto"
    miss_rate: Rate = 0.05
    automate_only_single: bool = False


class PolicySpec(Spec):
    teachers: list[Slug] = Field(max_length=8)
    target_agreement: Annotated[Annotated[float, Field(ge=0.5, le=0.9999)] | None, OR_FALSE] = (
        DEFAULT_TARGET
    )
    max_error: Annotated[Rate | None, OR_FALSE] = None
    cutoff: Annotated[Rate | None, OR_FALSE] = None
    outcomes_complete: bool = False
    costs: CostSpec = CostSpec()
    always_review: RuleSpec = RuleSpec()
    shortlist: ShortlistSpec = ShortlistSpec()
    review: ReviewSpec = ReviewSpec()
    retention: RetentionSpec = RetentionSpec()

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        if self.target_agreement is None and self.max_error is None:
            raise ValueError("target_agreement can be turned off only when max_error is set")
        if len(set(self.teachers)) < len(self.teachers):
            raise ValueError("teachers names one teacher twice")
        if strangers := sorted(set(self.costs.teachers) - set(self.teachers)):
            raise ValueError(f"costs.teachers prices {strangers[0]!r}, which is not in teachers")
        if not self.teachers and self.costs.review is None:
            raise ValueError("a question with no teacher cannot turn reviews off")
        return self

    @property
    def budget(self) -> float:
        """The share of cases that may be losses; all of them if agreement is not promised."""
        return 1 - (self.target_agreement or 0.0)

    @property
    def sampling_budget(self) -> float:
        """The budget that sizes the sample, which is needed under either contract."""
        return 1 - (self.target_agreement or DEFAULT_TARGET)

    def check_labels(self, known: Collection[str]) -> None:
        named = {"costs": self.costs.labels_named(), "always_review": self.always_review.labels}
        for place, labels in named.items():
            if unknown := sorted(set(labels) - set(known)):
                raise Refused(
                    f"{place} names {unknown[0]!r}, which is not a label of the question."
                )
        action = self.review.fallback_action
        if action and action not in (self.costs.actions or known):
            raise Refused(f"review.fallback_action names {action!r}, which is not an action.")

    def stored(self) -> dict[str, Any]:
        return self.model_dump(mode="json", include=set(PolicySpec.model_fields))
