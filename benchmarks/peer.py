"""Runs one stream through Jevstiller's library, at its best: training inline, between cases.

This file runs in the peer's own environment. It reads a job as JSON and prints the result.
"""

import json
import os
import sys
import tempfile
from collections.abc import Sequence
from typing import Any

import numpy as np
from jevstiller import Config, Jevstiller, Task, TeacherOutput, load_encoder


class Teacher:
    name = "recorded"

    def __init__(self, labels: Sequence[str]) -> None:
        self.labels, self.label, self.calls = labels, "", 0

    def classify(self, texts: Sequence[Any], task: Task) -> list[TeacherOutput]:
        self.calls += len(texts)
        probabilities = {label: float(label == self.label) for label in self.labels}
        return [TeacherOutput(self.label, probabilities, 1.0) for _ in texts]


def prepared_encoder(name: str, texts: Sequence[str]) -> Any:
    """Return the peer's encoder with every text read ahead in batches, which only saves time."""
    encoder, known = load_encoder(name), sorted(set(texts), key=len)
    vectors = dict(zip(known, encoder.encode(known), strict=True))
    encoder.encode = lambda asked: np.array([vectors[text] for text in asked])
    return encoder


def main() -> None:
    os.nice(19)
    job = json.load(sys.stdin)
    task = Task("benchmark", job["instructions"], job["options"], target_agreement=job["target"])
    teacher, answers, called = Teacher(list(job["options"])), [], []
    encoder = prepared_encoder(job["encoder"], [text for text, _ in job["cases"]])
    with tempfile.TemporaryDirectory() as folder:
        config = Config(training="inline", seed=job["seed"], train_threads=1)
        peer = Jevstiller(task, teacher, folder, encoder=encoder, config=config)
        for state, teacher.label in job["cases"]:
            before = teacher.calls
            answers.append(peer.classify(state).label)
            called.append(teacher.calls - before)
        peer.close()
    json.dump({"answers": answers, "calls": called}, sys.stdout)


if __name__ == "__main__":
    main()
