"""Cases like this one that people have decided."""

from dataclasses import dataclass

import numpy as np

from review.models import Item
from review.searching import previews
from routing.learning.embeddings import read_cases
from routing.models import Case, Embedding
from routing.routes import Route
from routing.serving import ready_encoder
from routing.student.embedding import sentence_vectors
from routing.student.encoder import Encoder

LATEST = 1000
SHOWN = 3
# Most decided cases were encoded for the student. The others catch up a few at a time.
ENCODED_AT_ONCE = 10
# The cosine below which two texts seldom share a subject.
LEAST_LIKENESS = 0.35


@dataclass(frozen=True)
class Precedent:
    text: str
    label: str


def similar_cases(route: Route, item: Item) -> list[Precedent] | None:
    """Return the closest of the latest verdicts, or None while there is no encoder."""
    if not (decided := _decided(route, item)):
        return []
    if (encoder := ready_encoder()) is None:
        return None
    vectors = _vectors(encoder, {digest: pk for digest, (pk, _) in decided.items()})
    own = [embedding for *_, embedding in read_cases([item.case_id], encoder)]
    if not (own and vectors):
        return []
    likeness = sentence_vectors(np.array([*vectors.values()])) @ sentence_vectors(own[0])
    ranked = sorted(zip(likeness, vectors, strict=True), reverse=True)[:SHOWN]
    closest = [decided[digest] for cosine, digest in ranked if cosine >= LEAST_LIKENESS]
    texts = previews([pk for pk, _ in closest])
    return [Precedent(texts[pk], label) for pk, label in closest if pk in texts]


def _decided(route: Route, item: Item) -> dict[str, tuple[int, str]]:
    """Return the latest case and verdict by input, leaving out any that would give gold away."""
    gold = Item.objects.filter(question=route.question, state=Item.State.GOLD)
    hidden = set(gold.values_list("digest", flat=True))
    cases = Case.objects.filter(question=route.question, verdict__gt="").order_by("-pk")
    return {
        digest: (pk, label)
        for pk, digest, label in reversed(
            list(cases.values_list("pk", "digest", "verdict")[:LATEST])
        )
        if digest not in hidden and pk != item.case_id and label in route.labels
    }


def _vectors(encoder: Encoder, case_ids: dict[str, int]) -> dict[str, np.ndarray]:
    stored = Embedding.objects.filter(encoder=encoder.identity, digest__in=case_ids)
    rows = stored.values_list("digest", "vector")
    vectors = {digest: np.frombuffer(vector, dtype=np.float16) for digest, vector in rows}
    missing = {pk: digest for digest, pk in case_ids.items() if digest not in vectors}
    fresh = read_cases(sorted(missing)[-ENCODED_AT_ONCE:], encoder)
    return vectors | {missing[pk]: embedding for pk, _, embedding in fresh}
