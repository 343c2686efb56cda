import numpy as np
import pytest

from routing.stats.hard_labels import RiskModel, fit_risk_model
from tests.stats.generated import honest_answers


def traffic(seed, cases):
    rng = np.random.default_rng(seed)
    student, truth = honest_answers(rng, cases, labels=10, spread=4)
    teacher = np.where(rng.random(cases) < 0.2, rng.integers(10, size=cases), truth)
    return teacher, truth, student


def test_the_students_doubts_find_the_teachers_mistakes():
    teacher, truth, student = traffic(0, 300)
    model = fit_risk_model(teacher, truth, labels=10, student=student)
    teacher, truth, student = traffic(1, 5000)

    risk = 1 - model.apply(teacher, student)[np.arange(5000), teacher]
    wrong = teacher != truth

    assert wrong[risk >= np.quantile(risk, 0.8)].sum() > 0.7 * wrong.sum()
    assert risk.mean() == pytest.approx(wrong.mean(), abs=0.04)


def test_without_a_student_each_label_has_its_own_record():
    teacher = np.repeat([0, 1], 200)
    truth = np.where(np.arange(400) < 100, 1, teacher)

    right = fit_risk_model(teacher, truth, labels=3).apply([0, 1, 2]).diagonal()

    assert right[:2] == pytest.approx([0.5, 1], abs=0.03)
    assert right[0] < right[2] < right[1]


def test_weights_undo_a_queue_full_of_mistakes():
    truth = np.repeat([0, 1], 200)
    model = fit_risk_model(np.zeros(400), truth, labels=2, weights=np.where(truth, 1, 9))
    assert model.apply(0)[0] == pytest.approx(0.9, abs=0.01)


def test_a_stored_model_answers_one_case_with_or_without_a_student():
    teacher, truth, student = traffic(0, 100)
    student[:50] = np.nan
    fitted = fit_risk_model(teacher, truth, labels=10, student=student)
    model = RiskModel.model_validate_json(fitted.model_dump_json())

    backed, alone, opposed = (model.apply(3, it) for it in (np.eye(10)[3], None, np.eye(10)[4]))

    assert backed[3] > alone[3] > opposed[3] > 0
    assert [backed.sum(), alone.sum(), opposed.sum()] == pytest.approx([1, 1, 1])
    assert opposed.argmax() == 4


def test_a_faultless_record_is_not_taken_for_certainty():
    labels = np.arange(30) % 2
    assert fit_risk_model(labels, labels, labels=2).apply(0)[0] == pytest.approx(31 / 32, abs=0.005)


@pytest.mark.parametrize("cases", [0, 29])
def test_too_few_verdicts_fit_nothing(cases):
    assert fit_risk_model(np.zeros(cases), np.zeros(cases), labels=2) is None
