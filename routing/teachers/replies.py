"""Read values out of a teacher's reply, trusting nothing about its shape."""

from collections.abc import Mapping
from typing import Any, TypeGuard

from .base import Opinion, Prompt, Refusal

MAX_MODEL_LENGTH = 100
MAX_TOKENS = 10**8
# Jev rounds to two decimals, and in a near-tie its choice can be just below the top probability.
ROUNDING = 0.005
NEAR_TIE = 0.1

UNKNOWN_LABEL = Refusal("The teacher's label is not one of the options.")
NO_DISTRIBUTION = Refusal("The teacher's probabilities are not a distribution over the options.")
NO_ANSWER = Refusal("The teacher's reply holds no answer to this question.")
DECLINED = Refusal("The teacher declined to answer.")
TOO_LONG = Refusal("The case is too long for the teacher.")


def dig(value: Any, *path: str | int) -> Any:
    """Follow keys and positions into JSON. None where the path does not exist."""
    for step in path:
        if isinstance(value, dict):
            value = value.get(step)
        elif isinstance(value, list) and isinstance(step, int) and step < len(value):
            value = value[step]
        else:
            return None
    return value


def text_at(value: Any, *path: str | int) -> str:
    found = dig(value, *path)
    return found if isinstance(found, str) else ""


def list_at(value: Any, *path: str | int) -> list[Any]:
    found = dig(value, *path)
    return found if isinstance(found, list) else []


def reported_model(document: dict[str, Any]) -> str:
    return "".join(filter(str.isprintable, text_at(document, "model")[:MAX_MODEL_LENGTH]))


def tokens(document: dict[str, Any], *names: str) -> int:
    """Add up the named counts of the reply's `usage`, leaving out any that is not a count."""
    counts = (dig(document, "usage", name) for name in names)
    return sum(int(n) for n in counts if type(n) in (int, float) and 0 <= n <= MAX_TOKENS)


def yes_no_opinion(prompt: Prompt, p_true: Any) -> Opinion | Refusal:
    if not _is_probability(p_true):
        return NO_DISTRIBUTION
    label = "true" if p_true >= 0.5 else "false"
    return opinion(prompt, {"true": p_true, "false": max(0, 1 - p_true)}, label=label)


def opinion(prompt: Prompt, weights: Any, *, label: str | None = None) -> Opinion | Refusal:
    """Renormalise `weights` over the prompt's labels. The label defaults to the likeliest."""
    if label is not None and label not in prompt.options:
        return UNKNOWN_LABEL
    if label is not None and weights is None:
        return Opinion(label, None)
    if not isinstance(weights, Mapping) or not all(map(_is_probability, weights.values())):
        return NO_DISTRIBUTION
    known = {option: weights.get(option, 0) for option in prompt.options}
    total = sum(known.values())
    # Scaling up a small remainder would turn a confused teacher into a confident one.
    if total + ROUNDING * len(known) < 0.5:
        return NO_DISTRIBUTION
    probabilities = {option: p / total if total else 1 / len(known) for option, p in known.items()}
    likeliest = max(known, key=known.__getitem__)
    if label is not None and known[likeliest] - known[label] > NEAR_TIE:
        return Refusal("The teacher's label contradicts its own probabilities.")
    return Opinion(likeliest if label is None else label, probabilities)


def _is_probability(value: Any) -> TypeGuard[float]:
    return type(value) in (int, float) and 0 <= value <= 1 + ROUNDING
