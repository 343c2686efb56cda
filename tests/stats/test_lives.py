"""Short runs of `benchmarks.lives`."""

import numpy as np
import pytest

from benchmarks.lives import Life, PointEstimate, Student, World, live, watch
from routing.stats.agreement import Status


def test_the_generated_students_true_loss_is_what_the_traffic_shows():
    world = World(seed=0, cases=400_000)
    student = Student(worst=0.6, skill=2, quirk=7, threshold=0.5)
    confidence, differs = world.score(student, world.inputs)

    assert np.mean(differs & (confidence >= 0.5)) == pytest.approx(student.true_loss, rel=0.03)


def test_a_serving_student_is_seldom_over_budget():
    totals = live(range(36), cases=20_000)

    assert totals.over_budget <= 0.05
    assert totals.coverage > 0.5
    assert totals.fits >= 8


def test_point_estimates_in_place_of_bounds_are_often_over_budget():
    assert live(range(18), cases=20_000, view=PointEstimate).over_budget > 0.1


def test_a_student_within_budget_is_seldom_broken():
    assert sum(Status.BROKEN in life for life in watch(range(30), loss=0.017, cases=20_000)) <= 1


def test_a_student_well_within_budget_comes_to_be_ok():
    assert sum(Status.OK in life for life in watch(range(12), loss=0.012)) >= 9


def test_a_student_far_over_budget_is_broken_soon():
    assert all(life[-1] == Status.BROKEN for life in watch(range(12), loss=0.1, cases=5000))


def test_a_question_serves_again_after_a_break():
    life = Life(World(seed=2, cases=20_000)).run(10_000)
    life.serving = Student(worst=0.8, skill=0.5, quirk=0, threshold=0.0)
    # With no new certificate in sight, only the audit can stop it.
    life.candidate, life.labels_at_fit, life.sample_at_last = None, 20_000, 20_000

    life.run(20_000)

    assert life.breaks == 1
    assert life.serving.true_loss < 0.02
