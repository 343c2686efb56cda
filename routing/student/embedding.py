"""What an embedding holds: several views of a text, side by side, all of one width."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]

# Each view pools the tokens of the layer at some fraction of the model's depth.
LAYOUT = (("mean", 1.0), ("max", 1.0), ("min", 1.0), ("mean", 2 / 3))


def pool(layers: Sequence[NDArray[np.float32]]) -> NDArray[np.float16]:
    """Return the embedding of a text from each layer's states, of shape (tokens, width)."""
    views = [
        getattr(layers[max(round(depth * len(layers)) - 1, 0)], pooling)(axis=0)
        for pooling, depth in LAYOUT
    ]
    return np.concatenate(views).astype(np.float16)


def sentence_vectors(embeddings: NDArray[np.float16]) -> NDArray[np.float32]:
    """Return unit rows whose dot products say how alike two texts are in meaning."""
    return unit(embeddings[..., : embeddings.shape[-1] // len(LAYOUT)].astype(np.float32))


def unit(rows: Floats) -> NDArray[np.float32]:
    """Scale each row to length one. A row of zeros stays as it is."""
    return rows / np.maximum(np.linalg.norm(rows, axis=-1, keepdims=True), 1e-12)
