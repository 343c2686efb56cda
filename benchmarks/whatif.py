"""How long the what-if beside the cost editor takes, on a question with a long history.

python -m benchmarks.whatif --cases 1000000
"""

import argparse
import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.store import open_store

REPEATS = 7


def prepare(cases: int) -> None:
    """Store the history, give it a serving student's scores, and calibrate."""
    from benchmarks.history import LABELS, generate_history
    from routing.learning.calibrating import recalibrate_if_due
    from routing.learning.certifying import issue
    from routing.learning.sample import sample_cases, scored_sample
    from routing.models import Answer, Certificate, Score, Student
    from routing.stats.certificate import certify

    loop, rng = generate_history(cases=cases).loop, np.random.default_rng(0)
    student = Student.objects.create(question_id=loop.pk, version=1, labels=LABELS, examples=0)
    scores = []
    for pk, reference in sample_cases(loop).values_list("pk", "reference"):
        logits = rng.normal(size=len(LABELS))
        logits[LABELS.index(reference)] += rng.normal(8, 3)
        raw = (np.exp(logits) / np.exp(logits).sum()).astype(np.float32)
        said = {"label": LABELS[raw.argmax()], "confidence": raw.max()}
        scores.append(Score(student=student, case_id=pk, probabilities=raw.tobytes(), **said))
    Score.objects.bulk_create(scores)
    # The slowest teacher to replay is one that gives every label a probability.
    answers = list(Answer.objects.filter(case__in=sample_cases(loop)).exclude(teacher=None))
    for answer in answers:
        answer.probabilities = dict.fromkeys(LABELS, 0.000012345678) | answer.probabilities
    Answer.objects.bulk_update(answers, ["probabilities"], batch_size=200)
    if evidence := certify(scored_sample(loop, student.pk)[1], budget=0.02):
        loop.serving = issue(loop, student, evidence, Certificate.Kind.PROMOTED)
        loop.save()
    start = time.perf_counter()
    recalibrate_if_due(question_id=loop.pk)
    print(f"Calibrating took {time.perf_counter() - start:.1f} s, once, in the background.")


def time_pages() -> None:
    from django.test import Client

    from jevsite.accounts.models import User
    from routing.learning.calibrating import recalibrate_if_due
    from routing.models import Question

    client, question = Client(SERVER_NAME="localhost"), Question.objects.get()
    client.force_login(User.objects.create_user("admin", role="admin"))
    draft = {"mistake": "10", "review": "2", "target_agreement": "97", "minutes": "1"}
    for table in ("rule", "limit"):
        draft |= {f"{table}-TOTAL_FORMS": "0", f"{table}-INITIAL_FORMS": "0"}

    def what_if(**fields: str) -> None:
        page = client.post("/questions/big/costs/what-if/", draft | fields).text
        assert "Who decides" in page, page

    print(f"{'':34}{'median':>8}{'slowest':>9}{'CPU':>6}  (ms)")
    _report("what-if", what_if)
    _report("what-if with an error limit", lambda: what_if(max_error="5"))
    _report("cost editor", lambda: client.get("/questions/big/costs/"))
    _report("finding no calibration due", lambda: recalibrate_if_due(question_id=question.pk))


def _report(name: str, action: Callable[[], Any]) -> None:
    """The first call, which imports the chart library, is not timed."""
    action()
    times, cpu = [], time.process_time()
    for _ in range(REPEATS):
        start = time.perf_counter()
        action()
        times.append(1000 * (time.perf_counter() - start))
    cpu = 1000 * (time.process_time() - cpu) / REPEATS
    print(f"{name:34}{statistics.median(times):8.0f}{max(times):9.0f}{cpu:6.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=1_000_000)
    parser.add_argument("--database-url", default="", help="an empty PostgreSQL database")
    options = parser.parse_args()
    open_store(options.database_url)
    prepare(options.cases)
    time_pages()


if __name__ == "__main__":
    main()
