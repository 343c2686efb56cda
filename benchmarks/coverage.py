"""Teacher calls avoided from a cold start, beside Jevstiller, on a folder of recorded sets.

python -m benchmarks.coverage FOLDER [--sets NAME ...] [--drift] [--cluster] [--no-peer]
"""

import argparse
import subprocess
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, geometric_mean
from typing import Self

from benchmarks.streams import Run, Stream, run_jevsite, run_peer

PEER_REQUIREMENTS = ["jevstiller==0.5.3", "tokenizers<1"]
LAST = 2000
DRIFT_SHARE, DRIFT_CASES = 0.3, 5000


@dataclass(frozen=True)
class Figures:
    avoided: float
    avoided_lately: float
    first_saved: int
    differing: float
    undecided: int
    wrong_in_drift: int
    avoided_at_the_end: float

    @classmethod
    def of(cls, stream: Stream, run: Run) -> Self:
        wrong = [said != label for said, (_, label) in zip(run.answers, stream.cases, strict=True)]
        return cls(
            avoided=1 - fmean(run.calls),
            avoided_lately=1 - fmean(run.calls[-LAST:]),
            first_saved=[*run.calls, 0].index(0) + 1,
            differing=fmean(wrong),
            undecided=run.answers.count(None),
            wrong_in_drift=sum(wrong[-DRIFT_CASES:]),
            avoided_at_the_end=1 - fmean(run.calls[-500:]),
        )


Column = Callable[[Sequence[Figures]], str]
COVERAGE: dict[str, Column] = {
    "Teacher calls avoided": lambda runs: f"{fmean(r.avoided for r in runs):.1%}",
    "Over the last 2,000": lambda runs: f"{fmean(r.avoided_lately for r in runs):.1%}",
    "First saved at case": lambda runs: f"{fmean(r.first_saved for r in runs):,.0f}",
    "Answers that differ, worst run": lambda runs: f"{max(r.differing for r in runs):.2%}",
    "Undecided": lambda runs: str(sum(r.undecided for r in runs)),
}
DRIFT: dict[str, Column] = {
    "Wrong in the next 5,000": lambda runs: f"{fmean(r.wrong_in_drift for r in runs):.0f}",
    "Avoided in the last 500, worst run": lambda rs: f"{min(r.avoided_at_the_end for r in rs):.0%}",
}


def peer_python(folder: Path) -> Path:
    """Return the peer's interpreter, installing it in its own environment on first use."""
    python = folder / "bin" / "python"
    if not (folder / "bin" / "jevstiller").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", *PEER_REQUIREMENTS], check=True)
    return python


def print_table(results: dict[tuple[str, str], list[Figures]], columns: dict[str, Column]) -> None:
    print(f"| Set | | {' | '.join(columns)} |\n|{'---|' * (len(columns) + 2)}")
    for (name, product), runs in results.items():
        print(f"| `{name}` | {product} | {' | '.join(cell(runs) for cell in columns.values())} |")


def print_ratios(results: dict[tuple[str, str], list[Figures]], names: Sequence[str]) -> None:
    for title, figure in ("Calls avoided", "avoided"), ("Over the last 2,000", "avoided_lately"):
        means = {key: fmean(getattr(r, figure) for r in runs) for key, runs in results.items()}
        compared = [name for name in names if means[name, "jevsite"] * means[name, "peer"]]
        ratios = {name: means[name, "jevsite"] / means[name, "peer"] for name in compared}
        if ratios:
            each = ", ".join(f"{name} {ratio:.2f}x" for name, ratio in ratios.items())
            print(f"\n{title}: {geometric_mean(ratios.values()):.2f}x the peer ({each})")


def add_peer_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--peer", type=Path, default=Path(".venv-peer"), help="its environment")
    parser.add_argument("--no-peer", dest="peer", action="store_const", const=None)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds NAME.jsonl.gz, and NAME.json if it likes")
    parser.add_argument("--sets", nargs="+", metavar="NAME", help="default: all in the folder")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--rate", type=float, default=60, help="cases a second")
    parser.add_argument("--drift", action="store_true", help="rename labels for the last 5,000")
    parser.add_argument("--cluster", action="store_true", help="PostgreSQL, Redis and a worker")
    add_peer_arguments(parser)
    return parser.parse_args()


def main() -> None:
    options = parse_arguments()
    files = {path.name.split(".")[0]: path for path in sorted(options.folder.glob("*.jsonl*"))}
    names, python = options.sets or list(files), options.peer and peer_python(options.peer)

    def measure(name: str, product: str, seed: int) -> Figures:
        stream = Stream.shuffled(files[name], seed=seed)
        if options.drift:
            stream = stream.renamed(share=DRIFT_SHARE, last=DRIFT_CASES)
        if product == "peer":
            run = run_peer(stream, python=python)
        else:
            run = run_jevsite(stream, rate=options.rate, cluster=options.cluster)
        print(name, product, seed, figures := Figures.of(stream, run), file=sys.stderr, flush=True)
        return figures

    def measure_all(product: str) -> dict[str, list[Figures]]:
        return {n: [measure(n, product, seed) for seed in range(options.seeds)] for n in names}

    # The peer trains between cases, so having only the spare processor time changes no figure.
    products = ["jevsite", "peer"] if python else ["jevsite"]
    with ThreadPoolExecutor() as pool:
        runs = dict(zip(products, pool.map(measure_all, products), strict=True))
    results = {(name, product): runs[product][name] for name in names for product in products}
    print_table(results, DRIFT if options.drift else COVERAGE)
    if python and not options.drift:
        print_ratios(results, names)


if __name__ == "__main__":
    main()
