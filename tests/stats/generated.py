"""Generated answers whose truth is known."""

from scipy.special import softmax


def draw_labels(rng, probabilities):
    return (rng.random((len(probabilities), 1)) > probabilities.cumsum(axis=1)[:, :-1]).sum(axis=1)


def honest_answers(rng, cases, labels=5, spread=2.0, lean=0.0):
    """Return calibrated probabilities, and true labels drawn from them."""
    probabilities = softmax(spread * rng.standard_normal((cases, labels)) + lean, axis=1)
    return probabilities, draw_labels(rng, probabilities)


def sharpen(probabilities, power):
    return probabilities**power / (probabilities**power).sum(axis=1, keepdims=True)
