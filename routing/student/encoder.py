"""Text to embedding, by a frozen BERT-like model in ONNX form."""

import hashlib
import math
import re
import threading
from contextlib import suppress
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from huggingface_hub.errors import RemoteEntryNotFoundError
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

from routing.student.embedding import LAYOUT, pool, sentence_vectors

__all__ = ["DEFAULT_MODEL", "Encoder", "EncoderUnavailable", "load_encoder", "sentence_vectors"]

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
MODEL_FILES = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx")
WINDOW_CHARACTERS = 600
WINDOW_TOKENS = 256
MAX_WINDOWS = 4
LAYER_OUTPUT = re.compile(
    r"layer\.\d+/(output/LayerNorm|output_layer_norm)/(Add_1|LayerNormalization)_output_0$"
)


class EncoderUnavailable(Exception):
    """The model could not be found, downloaded or run. The message says which."""


class Encoder:
    """A loaded model. One instance may be shared by any number of threads."""

    def __init__(self, model: bytes, tokenizer: str) -> None:
        recipe = f"{LAYOUT} {WINDOW_CHARACTERS} {WINDOW_TOKENS} {MAX_WINDOWS} {tokenizer}"
        self.identity = hashlib.sha256(model + recipe.encode()).hexdigest()[:16]
        self._tokenizer = Tokenizer.from_str(tokenizer).compile()
        self._session, self._layers = _open_session(model)
        self._inputs = [tensor.name for tensor in self._session.get_inputs()]

    def encode(self, text: str) -> NDArray[np.float16]:
        """Return the embedding of one text, of shape (d,).

        There is no batch form: a quantised model scales its activations by the whole
        batch, so a text's embedding would depend on its neighbours.
        """
        readings = [self._read(window) for window in windows(text)]
        return pool([np.concatenate(layer) for layer in zip(*readings, strict=True)])

    def _read(self, window: str) -> list[NDArray[np.float32]]:
        """Return each layer's states, of shape (tokens, width)."""
        truncation = Truncation(max_length=WINDOW_TOKENS)
        ids = np.array([self._tokenizer.encode(window, padding=None, truncation=truncation).ids])
        feed = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        states = self._session.run(self._layers, {name: feed[name] for name in self._inputs})
        return [state[0] for state in states]


def windows(text: str) -> list[str]:
    """Cut a text into equal pieces, or if it is too long, spread MAX_WINDOWS from end to end."""
    count = min(max(math.ceil(len(text) / WINDOW_CHARACTERS), 1), MAX_WINDOWS)
    size = min(math.ceil(len(text) / count), WINDOW_CHARACTERS)
    starts = [(len(text) - size) * number // max(count - 1, 1) for number in range(count)]
    return [text[start : start + size] for start in starts]


_loaded: dict[str, Encoder] = {}
_loading = threading.Lock()


def load_encoder(name: str = DEFAULT_MODEL, *, download: bool = True) -> Encoder:
    """Return the encoder in a local folder or a Hugging Face repository, loaded once a process.

    The network is used only for files that are not in the cache, and only with `download`.
    """
    if name in _loaded:
        return _loaded[name]
    try:
        model = _find(name, MODEL_FILES, download=download)
        tokenizer = _find(name, ("tokenizer.json",), download=download)
        # Taken after any download, which a caller that asked for none must not wait for.
        with _loading:
            if name not in _loaded:
                encoder = Encoder(model.read_bytes(), tokenizer.read_text(encoding="utf-8"))
                encoder.encode("A model that loads may still refuse these inputs.")
                _loaded[name] = encoder
    # The hub, protobuf, onnxruntime and the tokenizer share no narrower base class.
    except Exception as error:
        raise EncoderUnavailable(f"The encoder {name} cannot be loaded: {error}") from error
    return _loaded[name]


def _find(name: str, files: tuple[str, ...], *, download: bool) -> Path:
    """Return the first of `files` that is on disk, or else the first that the hub has."""
    if Path(name).is_dir() or Path(name).is_absolute() or name.startswith("."):
        paths = [Path(name, file) for file in files]
        download = False
    else:
        cached = [try_to_load_from_cache(name, file) for file in files]
        paths = [Path(path) for path in cached if isinstance(path, str)]
    if path := next(filter(Path.is_file, paths), None):
        return path
    for file in files if download else ():
        with suppress(RemoteEntryNotFoundError):
            return Path(hf_hub_download(name, file))
    where = "the repository has" if download else "this machine has"
    raise FileNotFoundError(f"{where} no {' or '.join(files)} for it")


def _open_session(model: bytes) -> tuple[onnxruntime.InferenceSession, list[str]]:
    """Return a one-thread session that also puts out the inner layers, and their names.

    A graph whose tensors are named in another way offers its last layer alone.
    """
    proto = onnx.load_from_string(model)
    tensors = [tensor for node in proto.graph.node for tensor in node.output]
    inner = [tensor for tensor in tensors if LAYER_OUTPUT.search(tensor)]
    last = proto.graph.output[0].name
    proto.graph.output.extend(onnx.ValueInfoProto(name=tensor) for tensor in inner)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(
        proto.SerializeToString(), options, providers=["CPUExecutionProvider"]
    )
    # It would keep these beside its own copy of the weights, only to change provider later.
    session._model_bytes = None
    return session, [*inner, last]
