"""A text as its runs of characters, which catch what the encoder blurs.

Codes, names and languages that the encoder never learnt all have a spelling. The runs are
hashed, so a stored student holds no text.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

RUN_LENGTHS = (3, 4, 5)
BUCKET_BITS = 17
WIDTH = 768
VOCABULARY = 16_384
# Of a longer text, this much is read at each end.
END_CHARACTERS = 2000
# 2**64 over the golden ratio: multiplying by it stirs every bit into the top ones.
STIR = np.uint64(0x9E3779B97F4A7C15)


def measure_rarity(texts: Sequence[str]) -> NDArray[np.float32]:
    """Return each bucket's inverse document frequency, or 0 if no two of the texts share it."""
    frequency = np.zeros(2**BUCKET_BITS, np.float32)
    for text in texts:
        frequency[count_runs(text)[0]] += 1
    return np.where(frequency > 1, 1 + np.log(len(texts) / frequency.clip(min=1)), 0)


def vocabulary(rarity: NDArray[np.float32]) -> NDArray[np.int16]:
    """Number the commonest buckets from 0, at most VOCABULARY of them. The rest get -1."""
    seen = np.flatnonzero(rarity)
    commonest = seen[np.argsort(rarity[seen], kind="stable")[:VOCABULARY]]
    numbers = np.full(len(rarity), -1, np.int16)
    numbers[commonest] = np.arange(len(commonest))
    return numbers


def sketch(texts: Sequence[str], rarity: NDArray[np.float32]) -> NDArray[np.float32]:
    """Return TF-IDF rows folded to shape (n, WIDTH), so that long texts cost no more to compare.

    Buckets that share a column get opposite signs as often as not, which keeps dot products
    unbiased (Weinberger and others, 2009).
    """
    rows = np.empty((len(texts), WIDTH), np.float32)
    for row, text in zip(rows, texts, strict=True):
        buckets, counts = count_runs(text)
        weights = (1 + np.log(counts)) * rarity[buckets]
        plus, minus = np.bincount(buckets % (2 * WIDTH), weights, 2 * WIDTH).reshape(2, WIDTH)
        row[:] = plus - minus
    return rows


# Three models read each case in turn.
@lru_cache(8)
def count_runs(text: str) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Return the buckets of a text's runs, and how many fall in each. Do not change them."""
    if len(text) > 2 * END_CHARACTERS:
        text = f"{text[:END_CHARACTERS]} {text[-END_CHARACTERS:]}"
    spaced = f" {' '.join(text.casefold().split())} "
    characters = np.frombuffer(spaced.encode("utf-32-le"), np.uint32)
    hashes = [characters * STIR]
    for last in range(1, max(RUN_LENGTHS)):
        hashes.append((hashes[-1][:-1] ^ characters[last:]) * STIR)
    runs = np.concatenate([hashes[length - 1] for length in RUN_LENGTHS])
    return np.unique((runs >> (64 - BUCKET_BITS)).astype(np.intp), return_counts=True)
