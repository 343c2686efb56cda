import io
import subprocess
import sys

import numpy as np
import pytest

from routing.student import model
from routing.student.model import Student
from tests.student.clusters import Clusters, answer


def test_unfamiliar_input_is_novel_and_familiar_input_is_not():
    world = Clusters(8, scatter=0.5)

    student = world.fit(world.draw(500))

    assert answer(student, world.draw(1000)).novel.mean() < 0.03
    assert answer(student, Clusters(8, scatter=0.5, seed=1).draw(300)).novel.mean() > 0.95


def test_a_case_gets_the_same_answer_alone_or_among_others(monkeypatch):
    monkeypatch.setattr(model, "BATCH", 7)
    world = Clusters(4, scatter=3)
    student, cases = world.fit(world.draw(200)), world.draw(20)

    alone = [answer(student, cases[[row]]).confidence[0] for row in range(20)]

    assert answer(student, cases).confidence == pytest.approx(alone, abs=1e-4)
    assert answer(student, world.draw(0)).probabilities.shape == (0, 4)


def test_a_stored_student_answers_exactly_as_it_did():
    world = Clusters(4, scatter=3)
    student, cases = world.fit(world.draw(200)), world.draw(50)

    restored = Student.from_bytes(student.to_bytes())

    for name, before in vars(answer(student, cases)).items():
        assert np.array_equal(getattr(answer(restored, cases), name), before)


def test_a_stored_student_cannot_carry_a_pickle():
    buffer = io.BytesIO()
    np.savez(buffer, centre=np.array([print], dtype=object))

    with pytest.raises(ValueError, match="allow_pickle"):
        Student.from_bytes(buffer.getvalue())


def test_predicting_loads_nothing_that_only_fitting_or_encoding_needs():
    script = "import sys, routing.student.model; print(*sys.modules)"

    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()

    assert "numpy" in modules
    assert not {"scipy.optimize", "sklearn", "onnxruntime", "django"} & set(modules)
