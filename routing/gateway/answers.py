"""A decision in the words of Jev's protocol."""

from collections.abc import Mapping, Sequence
from typing import Any

from routing.decisions import DIGITS
from routing.gateway.questions import Asked

STEP = 10**-DIGITS


def jev_answer(
    asked: Asked, label: str, probabilities: Mapping[str, float], *, cutoff: float | None = None
) -> dict[str, Any]:
    """Labels that `probabilities` leaves out have none."""
    if asked.type == "noul":
        noul = on_its_side(probabilities.get("true", 0.0), label == "true", cutoff or 0.5)
        return {"type": "noul", "noul": noul}
    spread = {name: probabilities.get(each, 0.0) for each, name in asked.names.items()}
    p = list(spread.values())
    answer: dict[str, Any]
    if asked.type == "choice":
        answer = {"choice": asked.names[label], "confidence": choice_confidence(p)}
    else:
        score = round(sum(level * share for level, share in enumerate(p)), DIGITS)
        answer = {"score": score, "confidence": score_confidence(p), "legend": asked.legend}
    return {"type": asked.type, **answer, "probabilities": spread}


def on_its_side(yes: float, is_yes: bool, cutoff: float) -> float:
    """Return the probability of yes, moved just past the cut-off if the label lies there.

    A caller sees only this number, and the contract is about the label. Calibration can part the
    two, and so can a student, which learns which side the teacher takes and not by how much.
    """
    if (yes >= cutoff) == is_yes:
        return yes
    return min(max(round(cutoff + (STEP if is_yes else -STEP), DIGITS), 0.0), 1.0)


def choice_confidence(p: Sequence[float]) -> float:
    """Jev's measure: how far the likeliest option is from an even spread towards certainty."""
    n = len(p)
    return round(max((n * max(p) - 1) / (n - 1), 0.0), DIGITS) if n > 1 else 1.0


def score_confidence(p: Sequence[float]) -> float:
    """Jev's measure: the mean distance from the likeliest level, against an even spread's."""
    n, likeliest = len(p), p.index(max(p))
    distance = sum(share * abs(level - likeliest) for level, share in enumerate(p))
    even = sum(abs(level - (n - 1) / 2) for level in range(n)) / n
    return round(max(1 - distance / even, 0.0), DIGITS) if n > 1 else 1.0
