"""What a student costs to fit and to ask. `python -m benchmarks.training [LABELS ...]`

The examples are generated, in the default encoder's shape: time and memory depend on sizes, not
on meaning. Times are the CPU's, summed over threads. A figure that misses its target fails the
command.
"""

import argparse
import resource
import sys
import time
import timeit

import numpy as np
from rich.console import Console
from rich.table import Table

from routing.student.embedding import LAYOUT
from routing.student.fitting import Examples, fit

OPTIONS = 77
WIDTH = 384 * len(LAYOUT)
WORDS_IN_TEXT = 25
MOST_SECONDS = 60
MOST_GIGABYTES = 1.5


def generate(labels: np.ndarray, rng: np.random.Generator) -> Examples:
    centres = np.random.default_rng(0).standard_normal((OPTIONS, WIDTH))
    embeddings = np.empty((len(labels), WIDTH), np.float16)
    for row, label in zip(embeddings, labels, strict=True):
        row[:] = centres[label] + 6 * rng.standard_normal(WIDTH)
    texts = [" ".join(f"w{word}" for word in rng.zipf(1.3, WORDS_IN_TEXT)) for _ in labels]
    return Examples(texts, embeddings, labels)


def peak_gigabytes() -> float:
    """Return the most memory that this process has held, examples included."""
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9


def measure(count: int) -> tuple[float, float, float, float]:
    """Return the seconds and gigabytes to fit, megabytes stored and milliseconds to answer."""
    rng = np.random.default_rng(count)
    examples = generate(rng.integers(OPTIONS, size=count), rng)
    descriptions = generate(np.arange(OPTIONS), rng)
    started = time.process_time()
    student = fit(examples, descriptions=descriptions)
    seconds = time.process_time() - started
    case = generate(np.arange(1), rng)
    answers = timeit.repeat(
        lambda: student.predict(case.texts, case.embeddings),
        timer=time.process_time,
        number=1,
        repeat=200,
    )
    return seconds, peak_gigabytes(), len(student.to_bytes()) / 1e6, 1e3 * float(np.median(answers))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labels", nargs="*", type=int, default=[1000, 5000, 100_000])
    table = Table("Labels", "Fit, CPU s", "Peak memory, GB", "Stored, MB", "One answer, CPU ms")
    missed = False
    # Smallest first, because a process's peak memory never falls.
    for count in sorted(parser.parse_args().labels):
        figures = measure(count)
        table.add_row(f"{count:,}", *(f"{figure:.2f}" for figure in figures))
        missed |= figures[0] > MOST_SECONDS or figures[1] > MOST_GIGABYTES
    Console().print(table)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
