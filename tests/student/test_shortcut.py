import random

import numpy as np
import pytest

from routing.student.shortcut import fit_shortcut

WORDS = [["refund", "invoice", "charged"], ["crash", "error", "frozen"], ["quote", "demo", "seats"]]
FILLER = ["please", "help", "today", "again", "my", "the", "account", "team", "urgent"]


def traffic(count, *, seed, options=3):
    """Most texts say plainly what they are; a fifth mix in another option's word."""
    rng, texts, labels = random.Random(seed), [], []
    for number in range(count):
        label, other = rng.sample(range(options), 2)
        words = [rng.choice(WORDS[label]), *rng.sample(FILLER, 4), str(number)]
        words += [rng.choice(WORDS[other])] * (rng.random() < 0.2)
        texts.append(" ".join(rng.sample(words, len(words))))
        labels.append(label)
    return texts, np.array(labels)


def fitted(texts, labels, *, certainty=1.0):
    return fit_shortcut(texts, labels, np.full(len(labels), certainty), options=4, allowance=0.002)


@pytest.mark.parametrize("options", [2, 3])
def test_it_takes_the_plain_cases_and_seldom_errs_on_new_ones(options):
    shortcut = fitted(*traffic(3000, seed=0, options=options), certainty=0.99)
    texts, labels = traffic(2000, seed=1, options=options)

    taken = [
        (a[0], label) for t, label in zip(texts, labels, strict=True) if (a := shortcut.answer(t))
    ]

    assert 0.5 < len(taken) / len(texts) < 0.9
    assert sum(p.argmax() != label for p, label in taken) <= 0.01 * len(texts)
    assert all(p.sum() == pytest.approx(1) and 0.97 < p.max() < 0.99 for p, _ in taken)


def test_unfamiliar_text_is_left_to_the_encoder():
    shortcut = fitted(*traffic(3000, seed=0))
    assert shortcut.answer("Wie spät ist es auf dem Mond? Quote unquote, völlig egal.") is None
    assert shortcut.answer("") is None


def test_there_is_none_where_spelling_says_nothing():
    texts, labels = traffic(3000, seed=0)
    assert fitted(texts, np.random.default_rng(0).permutation(labels)) is None
    assert fitted(texts, np.zeros_like(labels)) is None
