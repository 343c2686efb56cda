"""Time and peak memory of the import and export commands: python -m benchmarks.files

Each command is a process of its own, timed from start to exit. Answering the imported cases is
not counted.
"""

import argparse
import random
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.store import open_store
from routing.tables import csv_lines

WORDS = ["card", "charge", "refund", "transfer", "pending", "account", "app", "twice", "my", "the"]
# A process inherits its parent's peak memory, so a small one in between does the measuring.
METER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
"""


def write_log(path: Path, *, rows: int, labels: list[str]) -> None:
    generator = random.Random(0)
    records = (
        {
            "external_id": f"{number:07}",
            "text": " ".join(generator.choices(WORDS, k=30)),
            "teacher": generator.choice(labels),
        }
        for number in range(rows)
    )
    with path.open("w", encoding="utf-8", newline="") as file:
        file.writelines(csv_lines(["external_id", "text", "teacher"], records))


def measure(name: str, rows: int, *words: str | Path) -> None:
    start = time.perf_counter()
    command = [sys.executable, "-c", METER, sys.executable, "-m", "jevsite", *map(str, words)]
    cpu, peak = map(float, subprocess.check_output(command).split())
    print(f"{name:28} {rows:10,} {time.perf_counter() - start:8.1f} {cpu:8.1f} {peak:8.0f}")


def expect(what: str, *, found: int, wanted: int) -> None:
    if found != wanted:
        raise SystemExit(f"There are {found:,} {what}, not {wanted:,}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--import-rows", type=int, default=100_000)
    parser.add_argument("--export-rows", type=int, default=1_000_000)
    parser.add_argument("--database-url", default="", help="An empty PostgreSQL database.")
    options = parser.parse_args()
    open_store(options.database_url)
    from django.conf import settings

    from benchmarks.history import LABELS, generate_history
    from routing.bulk.models import StagedRow
    from routing.models import Case

    slug, rows = generate_history(cases=options.export_rows).slug, options.export_rows
    print(f"{'':28} {'rows':>10} {'seconds':>8} {'CPU s':>8} {'peak MB':>8}")
    for suffix, header in (("csv", 1), ("jsonl", 0)):
        path = settings.DATA_DIR / f"decisions.{suffix}"
        measure(f"export decisions, {suffix}", rows, "export", "decisions", slug, "-o", path)
        with path.open("rb") as file:
            expect("rows exported", found=sum(1 for _ in file) - header, wanted=rows)
        path.unlink()

    path, rows = settings.DATA_DIR / "log.csv", options.import_rows
    write_log(path, rows=rows, labels=LABELS)
    measure("import cases", rows, "import", "cases", slug, path)
    expect("cases queued", found=StagedRow.objects.count(), wanted=rows)
    for name in ("import labels", "import the same again"):
        measure(name, rows, "import", "labels", slug, path, "--random-draw")
        expect("labels", found=Case.objects.filter(origin="history").count(), wanted=rows)


if __name__ == "__main__":
    main()
