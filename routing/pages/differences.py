"""What differs between two policies, in words."""

from collections.abc import Iterator
from typing import Any

from routing.specs.policy import PolicySpec
from routing.whatif.sheets import rules_of


def differences(
    older: PolicySpec, newer: PolicySpec, labels: tuple[str, ...]
) -> list[tuple[str, str, str]]:
    """Return the name and both values of each setting that differs."""
    before, after = (dict(_settings(spec, labels)) for spec in (older, newer))
    changed = [name for name in before | after if before.get(name) != after.get(name)]
    return [(name, _written(before.get(name)), _written(after.get(name))) for name in changed]


def _settings(spec: PolicySpec, labels: tuple[str, ...]) -> Iterator[tuple[str, Any]]:
    yield "Teachers", spec.teachers
    yield "Agreement target", _percentage(spec.target_agreement)
    yield "Error limit", _percentage(spec.max_error)
    yield "Price of a review", spec.costs.review
    yield "Price of the student", spec.costs.student
    for slug, price in spec.costs.teachers.items():
        yield f"Price of the teacher {slug}", price
    for label, limit in spec.always_review.labels.items():
        yield f"Always a person for {label} above", _percentage(limit)
    yield "Always a person for the segments", spec.always_review.segments
    yield "Cut-off", spec.cutoff
    yield "Every case gets an outcome", spec.outcomes_complete
    yield "Shortlist method", spec.shortlist.method
    yield "Shortlist miss rate", _percentage(spec.shortlist.miss_rate)
    yield "Automate only when the shortlist is one label", spec.shortlist.automate_only_single
    for part in (spec.review, spec.retention):
        for name, field in type(part).model_fields.items():
            yield field.title or name, getattr(part, name)
    for action, label, cost in rules_of(spec.costs, labels):
        when = f" when the truth is {label}" if label else ""
        yield f"Cost of {action or 'a mistake'}{when}", cost


def _percentage(share: float | None) -> str | None:
    return None if share is None else f"{share * 100:g}%"


def _written(value: Any) -> str:
    if isinstance(value, bool):
        return "Yes" if value else "No"
    if isinstance(value, float | int):
        return f"{value:,.12g}"
    return (", ".join(value) if isinstance(value, list) else value) or "None"
