import shutil
import socket
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
from huggingface_hub import try_to_load_from_cache
from onnx import helper, numpy_helper

from routing.student import encoder as encoders
from routing.student.embedding import LAYOUT
from routing.student.encoder import (
    DEFAULT_MODEL,
    MAX_WINDOWS,
    WINDOW_CHARACTERS,
    EncoderUnavailable,
    load_encoder,
    sentence_vectors,
    windows,
)


@pytest.fixture(scope="module")
def encoder():
    return load_encoder(DEFAULT_MODEL)


@pytest.fixture
def offline(monkeypatch):
    attempts = []

    def refuse(*address, **_):
        attempts.append(address)
        raise OSError("no network")

    monkeypatch.setattr(encoders, "_loaded", {})
    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    yield
    assert attempts == []


@pytest.fixture
def folder(encoder, tmp_path):
    """A model of another width, with one input and no inner layers."""
    shutil.copy(try_to_load_from_cache(DEFAULT_MODEL, "tokenizer.json"), tmp_path)
    table = np.random.default_rng(0).standard_normal((30522, 8), dtype=np.float32)
    graph = helper.make_graph(
        [helper.make_node("Gather", ["table", "input_ids"], ["states"])],
        "lookup",
        [helper.make_tensor_value_info("input_ids", onnx.TensorProto.INT64, [1, "tokens"])],
        [helper.make_tensor_value_info("states", onnx.TensorProto.FLOAT, [1, "tokens", 8])],
        [numpy_helper.from_array(table, "table")],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)])
    onnx.save(model, tmp_path / "model.onnx")
    return tmp_path


def test_texts_of_like_meaning_are_near(encoder):
    texts = ["I want my money back", "Please refund me", "The app crashes on start"]

    refund, paraphrase, crash = sentence_vectors(np.array([encoder.encode(t) for t in texts]))

    assert refund @ refund == pytest.approx(1)
    assert refund @ paraphrase > refund @ crash + 0.3


def test_an_embedding_is_small_and_its_views_differ(encoder):
    embedding = encoder.encode("Where is my card?")

    assert embedding.dtype == np.float16
    assert embedding.nbytes <= 4096
    assert len(np.unique(embedding.reshape(len(LAYOUT), -1), axis=0)) == len(LAYOUT)


@pytest.mark.parametrize("text", ["", " \n", "🙂", "[SEP]", "語" * 90_000, "x" * 256_000], ids=len)
def test_odd_and_huge_texts_are_encoded(encoder, text):
    assert np.isfinite(encoder.encode(text)).all()


def test_the_end_of_a_long_text_is_read(encoder):
    filler = "Thank you for your time. " * 400
    endings = [" My bank card was stolen." * 15, " The volcano erupted today." * 15]
    texts = [*(filler + ending for ending in endings), "stolen card"]

    stolen, volcano, query = sentence_vectors(np.array([encoder.encode(t) for t in texts]))

    assert stolen @ query > volcano @ query + 0.1


@pytest.mark.parametrize("length", [0, 1, 600, 601, 1799, 2400, 2401, 9000])
def test_windows_cover_a_text_up_to_their_limit(length):
    text = "".join(map(chr, range(256, 256 + length)))

    pieces = windows(text)

    assert len(pieces) <= MAX_WINDOWS
    assert len(set("".join(pieces))) == min(length, MAX_WINDOWS * WINDOW_CHARACTERS)
    assert text.startswith(pieces[0])
    assert text.endswith(pieces[-1])


def test_threads_get_the_same_embeddings(encoder):
    texts = [f"Order {number} has not arrived" for number in range(24)]

    with ThreadPoolExecutor(6) as threads:
        together = list(threads.map(encoder.encode, texts))

    assert np.array_equal(together, [encoder.encode(text) for text in texts])


def test_a_cached_model_loads_once_and_without_the_network(encoder, offline):
    again = load_encoder(DEFAULT_MODEL)

    assert again.identity == encoder.identity
    assert load_encoder(DEFAULT_MODEL, download=False) is again


def test_a_model_that_is_not_cached_is_not_fetched_unasked(offline):
    with pytest.raises(EncoderUnavailable, match=r"example/absent.*this machine has no"):
        load_encoder("example/absent", download=False)


def test_another_model_in_a_folder_has_its_own_identity(encoder, folder, offline):
    other = load_encoder(str(folder))

    assert other.identity != encoder.identity
    assert other.encode("hello").shape == (8 * len(LAYOUT),)


def test_a_missing_file_is_named(folder, offline):
    (folder / "tokenizer.json").unlink()

    with pytest.raises(EncoderUnavailable, match=r"tokenizer\.json"):
        load_encoder(str(folder))


def test_a_damaged_model_is_unavailable(folder):
    (folder / "model.onnx").write_bytes(b"not a model")

    with pytest.raises(EncoderUnavailable, match="cannot be loaded"):
        load_encoder(str(folder))
