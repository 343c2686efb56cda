from dataclasses import replace

import numpy as np
import pytest

from routing.student import fitting
from routing.student.bayes import fit_bayes
from routing.student.embedding import LAYOUT, unit
from routing.student.regression import fit_head
from tests.student.clusters import Clusters, accuracy, answer


def assert_well_formed(predictions):
    assert np.all(predictions.probabilities >= 0)
    assert np.allclose(predictions.probabilities.sum(axis=1), 1)
    assert np.array_equal(predictions.labels, predictions.probabilities.argmax(axis=1))
    assert np.all((predictions.confidence >= 0) & (predictions.confidence <= 1))


@pytest.mark.parametrize(("options", "scatter"), [(2, 6), (7, 4), (40, 2.5)])
def test_the_top_probability_is_how_often_the_label_is_right(options, scatter):
    world = Clusters(options, scatter=scatter)
    student, cases = world.fit(world.draw(1200)), world.draw(6000)

    predictions = answer(student, cases)

    assert_well_formed(predictions)
    top, right = predictions.probabilities.max(axis=1), predictions.labels == cases.labels
    thirds = np.array_split(np.argsort(top), 3)
    assert [top[rows].mean() for rows in thirds] == pytest.approx(
        [right[rows].mean() for rows in thirds], abs=0.06
    )
    assert right[thirds[2]].mean() > right[thirds[0]].mean() + 0.2


def test_labels_that_cannot_be_learnt_get_no_confidence():
    world = Clusters(4)
    examples = replace(world.draw(600), labels=world.rng.integers(4, size=600))

    predictions = answer(world.fit(examples), world.draw(500))

    assert_well_formed(predictions)
    assert predictions.probabilities.max() < 0.7


def test_an_easy_question_still_ranks_its_cases():
    world = Clusters(3, scatter=0.3)

    predictions = answer(world.fit(world.draw(400)), world.draw(300))

    assert predictions.confidence.min() > 0.9
    assert len(np.unique(predictions.confidence)) > 290


def test_left_out_scores_equal_a_refit_without_the_point():
    rng = np.random.default_rng(0)
    points = unit(rng.standard_normal((40, 12), dtype=np.float32))
    labels = np.repeat([0, 1], 20)
    targets = np.eye(2, dtype=np.float32)[labels]

    head, [left_out, *_] = fit_head(points, targets, labels, sharpness=2.0, noise=0.1, rng=rng)

    gram = np.exp(2 * (points @ points.T - 1))
    refit = gram[0, 1:] @ np.linalg.solve(gram[1:, 1:] + 0.1 * np.eye(39), targets[1:] - 0.5)
    assert left_out[0] == pytest.approx(refit + 0.5, abs=1e-3)
    assert head.read(points[:1])[0][0] != pytest.approx(left_out[0], abs=0.01)


def test_a_point_is_left_out_of_its_own_centroid():
    rng = np.random.default_rng(0)
    points = unit(rng.standard_normal((40, 12), dtype=np.float32))
    labels = np.repeat([0, 1], 20)
    targets = np.eye(2, dtype=np.float32)[labels]

    _, [*_, central] = fit_head(points, targets, labels, sharpness=2.0, noise=0.1, rng=rng)

    centroids = unit(np.array([points[1:20].sum(axis=0), points[20:].sum(axis=0)]))
    assert central[0] == pytest.approx(centroids @ points[0], abs=1e-4)


def test_the_left_out_spelling_opinion_equals_a_refit_without_the_text():
    # Each text comes thrice, so that leaving one out does not change the vocabulary.
    texts = ["refund my invoice", "the app froze", "my app was charged"] * 3
    labels = np.array([0, 1, 0] * 3)

    bayes, left_out = fit_bayes(texts, labels, options=2)

    refit, _ = fit_bayes(texts[1:], labels[1:], options=2)
    assert left_out[0] == pytest.approx(refit.read(texts[:1])[0], abs=0.01)
    assert bayes.read(texts[:1])[0, 0] > left_out[0, 0] + 0.1 > 0.1


def test_the_view_that_holds_the_answer_gets_the_largest_share():
    world = Clusters(5)
    world.centres[:, :16] = world.centres[:, 32:] = 0

    shares = world.fit(world.draw(400)).space.shares[: len(LAYOUT)]

    assert shares[1] > 2 * np.delete(shares, 1).max()


def test_a_code_that_the_encoder_misses_is_learnt_from_its_spelling():
    world = Clusters(2)
    world.centres[:] = 0

    def with_codes(cases):
        codes = np.array(["E4012", "X9977"])[cases.labels]
        return replace(cases, texts=[f"order {n} failed: {code}" for n, code in enumerate(codes)])

    student = world.fit(with_codes(world.draw(200)))

    assert accuracy(student, with_codes(world.draw(200))) > 0.95


def test_a_teachers_probabilities_teach_more_than_labels_drawn_from_them():
    world = Clusters(5, scatter=2)
    examples, cases = world.draw(150), world.draw(3000)
    soft = np.eye(5, dtype=np.float32)[examples.labels] * 0.5 + 0.1
    drawn = replace(examples, labels=np.array([world.rng.choice(5, p=row) for row in soft]))

    with_soft, without = world.fit(replace(drawn, soft=soft)), world.fit(drawn)

    assert accuracy(with_soft, cases) > accuracy(without, cases) + 0.03


def test_an_option_with_no_example_is_known_by_its_description():
    world = Clusters(3, scatter=0.3)

    student = world.fit(world.around([0, 1] * 100))

    assert accuracy(student, world.around([0, 1] * 50)) == 1
    assert accuracy(student, world.around([2] * 50)) > 0.9


@pytest.mark.parametrize("labels", [[0], [1, 1], [0, 1, 2], [2] * 200])
def test_tiny_sets_and_a_single_seen_option_give_distributions(labels):
    world = Clusters(3)

    student = world.fit(world.around(labels))

    assert_well_formed(answer(student, world.draw(20)))
    assert accuracy(student, world.around(labels[:1] * 20)) > 0.5


def test_inputs_that_the_encoder_cannot_tell_apart_do_not_stop_a_fit():
    world = Clusters(2, scatter=0)
    examples = replace(world.around([0] * 300), labels=np.arange(300) % 2)

    predictions = answer(world.fit(examples), world.around([0, 1]))

    assert_well_formed(predictions)
    assert predictions.probabilities[0].max() < 0.7


def test_it_learns_255_options():
    world = Clusters(255, scatter=0.7)

    assert accuracy(world.fit(world.draw(600)), world.draw(500)) > 0.95


def test_no_examples_are_refused():
    world = Clusters(2)

    with pytest.raises(ValueError, match="at least one example"):
        world.fit(world.draw(0))


def test_a_student_stops_growing_and_keeps_its_rare_option(monkeypatch):
    monkeypatch.setattr(fitting, "MAX_LANDMARKS", 200)
    world = Clusters(3)

    small, large = (world.fit(world.around([2] * 5 + [0, 1] * count)) for count in (200, 2000))

    assert len(small.to_bytes()) == len(large.to_bytes())
    assert np.diff(large.head.ends)[-1] == 5 + 1
    assert accuracy(large, world.draw(300)) > 0.95


def test_the_same_seed_gives_the_same_student():
    first, second = (world.fit(world.draw(100)) for world in (Clusters(3), Clusters(3)))

    assert np.array_equal(first.head.weights, second.head.weights)
