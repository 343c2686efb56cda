"""The stored embeddings of cases, made where they are missing."""

import json
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from jevsite.db import writing
from routing.models import CaseText, Embedding
from routing.student.encoder import Encoder
from routing.student.text import flatten

BATCH = 500


def read_cases(
    case_ids: Sequence[int], encoder: Encoder
) -> Iterator[tuple[int, str, NDArray[np.float16]]]:
    """Yield each case's id, text and embedding, in order, leaving out those with no text left."""
    for start in range(0, len(case_ids), BATCH):
        batch = case_ids[start : start + BATCH]
        rows = CaseText.objects.filter(pk__in=batch).values_list("pk", "case__digest", "state_json")
        found = {pk: (digest, flatten(json.loads(state))) for pk, digest, state in rows}
        vectors = _embed(dict(found.values()), encoder)
        for pk in filter(found.__contains__, batch):
            digest, text = found[pk]
            yield pk, text, np.frombuffer(vectors[digest], dtype=np.float16)


def _embed(texts: dict[str, str], encoder: Encoder) -> dict[str, bytes]:
    stored = Embedding.objects.filter(encoder=encoder.identity, digest__in=texts)
    vectors = {digest: bytes(vector) for digest, vector in stored.values_list("digest", "vector")}
    missing = [
        Embedding(digest=digest, encoder=encoder.identity, vector=encoder.encode(text).tobytes())
        for digest, text in texts.items()
        if digest not in vectors
    ]
    if missing:
        with writing(flush=False):
            Embedding.objects.bulk_create(missing, ignore_conflicts=True)
    return vectors | {row.digest: bytes(row.vector) for row in missing}
