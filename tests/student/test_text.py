import json

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from routing.student.embedding import unit
from routing.student.spelling import measure_rarity, sketch
from routing.student.text import flatten

words = st.text('ab_ é{"', max_size=4)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | words,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=3),
    max_leaves=8,
)


def test_text_is_left_alone():
    assert flatten('{"a": 1}\n') == '{"a": 1}\n'


def test_json_reads_as_lines_of_path_and_value():
    state = {"subject": "Café", "user": {"is_new": True, "tags": ["a", 2]}, "notes": [], "x": None}

    assert flatten(state).splitlines() == [
        "notes: []",
        "subject: Café",
        "user is new: true",
        "user tags: a",
        "user tags: 2",
        "x: null",
    ]


def test_a_long_key_over_a_long_array_is_not_multiplied():
    assert len(flatten({"k" * 10_000: [0] * 1000})) < 100_000


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.dictionaries(words, values, max_size=4))
def test_the_order_of_keys_does_not_matter(state):
    assert flatten(state) == flatten(json.loads(json.dumps(state, sort_keys=True)))


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.text())
def test_any_text_has_a_finite_sketch(text):
    assert np.isfinite(sketch([text], measure_rarity([text, text, "other"]))).all()


def test_sketches_are_alike_when_spellings_are():
    texts = ["Rückerstattung fehlt", "RÜCKERSTATTUNG  fehlte", "password reset"]

    first, variant, other = unit(sketch(texts, measure_rarity(texts * 2)))

    assert first @ variant > 0.8
    assert abs(first @ other) < 0.2
