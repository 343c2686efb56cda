import numpy as np
import pytest

from routing.stats.certificate import NEVER
from routing.stats.ladder import Rung, SpotChecks, build_ladder, climb

EVERYTHING = Rung(student=0, teacher=0, share=1)
ERROR_CURVES = {
    "rising": lambda sure: 0.3 * (1 - sure) ** 2,
    "just over everywhere": lambda sure: np.full_like(sure, 0.053),
    "sure and wrong": lambda sure: np.where(sure > 0.95, 0.15, 0.03),
    "a bad patch": lambda sure: np.where(abs(sure - 0.6) < 0.05, 0.25, 0.01),
}


def traffic(rng, cases, error):
    student, teacher = rng.random((2, cases))
    wrong = rng.random((2, cases)) < [error(student), error(teacher)]
    return SpotChecks(student, teacher, *wrong)


def all_sure(errors, cases):
    wrong = np.arange(cases) < errors
    return SpotChecks(np.ones(cases), np.ones(cases), wrong, wrong)


def true_error(rung, error):
    def mass(threshold):
        return error(np.linspace(threshold, 1, 2000)).mean() * (1 - threshold)

    student, teacher = min(rung.student, 1), min(rung.teacher, 1)
    return (mass(student) + student * mass(teacher)) / (1 - student * teacher)


def rungs_reached(error, runs):
    rng = np.random.default_rng(0)
    for _ in range(runs // 20):
        ladder = build_ladder(*rng.random((2, 500)))
        yield from (
            climb(ladder, traffic(rng, 1500, error), max_error=0.05).rung for _ in range(20)
        )


@pytest.mark.parametrize("error", ERROR_CURVES.values(), ids=ERROR_CURVES)
def test_max_error_is_exceeded_in_at_most_5_percent_of_runs(error):
    exceeded = [bool(it) and true_error(it, error) > 0.05 for it in rungs_reached(error, 1000)]
    assert np.mean(exceeded) <= 0.05


def test_taking_the_highest_rung_that_passes_would_break_the_promise():
    rng = np.random.default_rng(0)
    ladder = build_ladder(*rng.random((2, 500)))
    runs = [traffic(rng, 1500, lambda sure: np.full_like(sure, 0.0501)) for _ in range(200)]

    any_passes = [any(climb([rung], it, max_error=0.05).rung for rung in ladder) for it in runs]

    assert np.mean(any_passes) > 0.08


def test_a_good_cascade_climbs_far():
    assert np.mean([it.share for it in rungs_reached(ERROR_CURVES["rising"], 100)]) > 0.8


def test_the_climb_stops_at_the_first_failure_though_a_later_rung_would_pass():
    confidence = np.repeat([0.9, 0.8, 0.7], [100, 20, 1000])
    checks = SpotChecks(confidence, confidence, confidence == 0.8, confidence == 0.8)
    ladder = [Rung(student=it, teacher=it, share=0.5) for it in (0.9, 0.8, 0.7)]

    assert climb(ladder, checks, max_error=0.05).rung == ladder[0]
    assert climb(ladder[2:], checks, max_error=0.05).rung == ladder[2]


def test_rungs_run_from_30_percent_to_everything():
    ladder = build_ladder(*np.random.default_rng(0).random((2, 2000)))
    shares = [rung.share for rung in ladder]

    assert shares[:15] == pytest.approx(np.linspace(0.3, 1, 15), abs=0.015)
    assert Rung.model_validate_json(ladder[0].model_dump_json()) == ladder[0]


def test_a_teacher_that_cannot_be_ranked_enters_last():
    ladder = build_ladder(np.linspace(0, 1, 1000), np.ones(1000))

    assert ladder[0].share == pytest.approx(0.3, abs=0.01)
    assert [rung.teacher <= 1 for rung in ladder] == [False] * (len(ladder) - 1) + [True]


def test_refused_answers_are_on_no_rung():
    teacher = np.where(np.arange(100) < 20, 0.9, NEVER)
    (rung,) = build_ladder(np.full(100, NEVER), teacher)

    assert [mask.sum() for mask in rung.apply(np.ones(100), teacher)] == [0, 20]
    assert build_ladder([], []) == build_ladder([NEVER], [NEVER]) == ()


@pytest.mark.parametrize(("errors", "cases"), [(0, 0), (0, 100), (2, 100)])
def test_the_labels_asked_for_are_just_enough(errors, cases):
    needed = climb([EVERYTHING], all_sure(errors, cases), max_error=0.01).labels_needed

    assert climb([EVERYTHING], all_sure(errors, cases + needed), max_error=0.01).rung
    assert not climb([EVERYTHING], all_sure(errors, cases + needed - 1), max_error=0.01).rung


def test_labels_needed_count_the_spot_checks_that_the_rung_does_not_automate():
    half = Rung(student=0, teacher=0, share=0.5)
    assert climb([half], all_sure(0, 0), max_error=0.01).labels_needed == 2 * 299


def test_no_labels_are_asked_for_when_the_first_rung_is_surely_too_wrong():
    assert climb([EVERYTHING], all_sure(20, 100), max_error=0.05).labels_needed is None
