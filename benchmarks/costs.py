"""What the cascade costs from a cold start, beside asking only the teacher or only people.

    python -m benchmarks.costs FILE            rows with text, teacher and gold
    python -m benchmarks.costs FILE --brier    rows that also have teacher_p

The real cascade runs in this process. The teacher is the recording, and gold plays the reviewer.
"""

import argparse
import random
from pathlib import Path

import numpy as np

from benchmarks.store import open_store
from routing.stats.calibration import fit_calibrator
from routing.stats.scores import brier_score
from routing.stats.spot_checks import spot_check_rate
from routing.tables.traffic import TrafficRow, read_traffic_rows

TRAIN_EVERY = 25


def run_stream(file: Path, rows: list[TrafficRow], *, mistake: float, review: float) -> np.ndarray:
    """Return, for each case, whether it was decided wrongly, reviewed, spot-checked or local."""
    from routing.asking import work_for_teacher
    from routing.configuring.files import apply_site
    from routing.intake import submit_case
    from routing.learning.trainer import advance
    from routing.models import Teacher
    from routing.selectors import loops
    from routing.specs.question import SiteSpec
    from routing.submissions import Submission
    from routing.verdicts import record_spot_check, settle_case

    question = {
        "type": "choice",
        "criteria": dict.fromkeys(_labels(rows)),
        "teachers": ["main"],
        "costs": {"mistake": mistake, "review": review},
    }
    teachers = {"main": {"kind": "recorded", "path": str(file.resolve())}}
    apply_site(site=SiteSpec.parse({"teachers": teachers, "questions": {"stream": question}}))
    teacher, results, checks = Teacher.objects.get(), [], 0
    for number, row in enumerate(rows, 1):
        case = submit_case(loop=loops().get(), submission=Submission(row.state))
        work_for_teacher(teacher_id=teacher.pk)
        case.refresh_from_db()
        if case.referred:
            settle_case(case=case, label=str(row.gold), person=None)
        chance = min(spot_check_rate(checks), case.sample_rate)
        if checked := case.draw < chance:
            record_spot_check(case=case, label=str(row.gold), chance=chance)
            checks += 1
        results.append((case.label != row.gold, case.referred, checked, case.source == "student"))
        if number % TRAIN_EVERY == 0:
            advance(question_id=case.question_id)
    return np.array(results)


def report_costs(file: Path, rows: list[TrafficRow], options: argparse.Namespace) -> None:
    open_store()
    from routing import intake

    intake.draws = random.Random(options.seed)  # type: ignore[assignment]
    mistake, review, half = options.mistake, options.review, len(rows) // 2
    results = run_stream(file, rows, mistake=mistake, review=review)[half:]
    wrong, reviewed, checked, local = results.mean(axis=0)
    # Each spot check is charged as a review of its own, even on a case that was also queued.
    cost = mistake * wrong + review * (reviewed + checked)
    teacher_only = mistake * np.mean([row.teacher != row.gold for row in rows[half:]])
    print(f"Cost per case over the last {len(results):,} of {len(rows):,} cases")
    print(f"  teacher only  {teacher_only:.3f}")
    print(f"  people only   {review:.3f}")
    print(f"  cascade       {cost:.3f}  ({1 - cost / min(teacher_only, review):.1%} below)")
    print(f"  wrong {wrong:.1%}, reviewed {reviewed:.1%}, spot-checked {checked:.1%}, ", end="")
    print(f"decided by the student {local:.1%}")


def report_brier(rows: list[TrafficRow], *, folds: int = 10) -> None:
    """Score the probability of the teacher's own label, each case by a fit that left it out."""
    labels = _labels(rows)
    said = np.array([labels.index(row.teacher) for row in rows])
    truth = np.array([labels.index(str(row.gold)) for row in rows])
    claimed = np.array([row.teacher_p for row in rows], dtype=float)
    chosen = np.arange(len(labels)) == said[:, None]
    raw = np.where(chosen, claimed[:, None], (1 - claimed[:, None]) / (len(labels) - 1))
    calibrated, methods = np.empty(len(rows)), set()
    for fold in range(folds):
        out = np.arange(len(rows)) % folds == fold
        calibrator = fit_calibrator(raw[~out], truth[~out])
        calibrated[out] = calibrator.apply(raw[out])[chosen[out]]
        methods.add(calibrator.method)
    print(f"Brier score of the top probability, {folds}-fold, {len(rows):,} cases")
    print(f"  as given      {brier_score(claimed, said == truth):.4f}")
    print(f"  recalibrated  {brier_score(calibrated, said == truth):.4f}  {sorted(methods)}")


def _labels(rows: list[TrafficRow]) -> list[str]:
    return sorted({str(label) for row in rows for label in (row.teacher, row.gold)})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--cases", type=int, help="use only the first so many")
    parser.add_argument("--mistake", type=float, default=10)
    parser.add_argument("--review", type=float, default=2)
    parser.add_argument("--seed", type=int, default=0, help="of the order and the draws")
    parser.add_argument("--brier", action="store_true")
    options = parser.parse_args()
    found = read_traffic_rows(options.file)
    rows = [row for row in found if isinstance(row, TrafficRow) and row.gold][: options.cases]
    random.Random(options.seed).shuffle(rows)
    if options.brier:
        report_brier(rows)
    else:
        report_costs(options.file, rows, options)


if __name__ == "__main__":
    main()
