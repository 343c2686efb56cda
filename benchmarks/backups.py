"""Time and peak memory of a backup, and of restoring it into SQLite and PostgreSQL.

python -m benchmarks.backups [--cases N]
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.store import open_store
from tests.servers import Site, postgres_server


def measure(name: str, site: Site, *words: object) -> None:
    start = time.perf_counter()
    process = subprocess.Popen(site.command(*words), env=site.env, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{name} failed.")
    seconds, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    print(f"{name:24}{seconds:9.1f}{cpu:9.1f}{usage.ru_maxrss / 1024:9.0f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=1_000_000)
    cases = parser.parse_args().cases
    open_store()
    from benchmarks.history import generate_history

    generate_history(cases=cases)
    folder = Path(os.environ["JEVSITE_DATA_DIR"])
    first, second = folder / "sqlite.zip", folder / "postgresql.zip"
    print(f"{f'{cases:,} cases':24}{'seconds':>9}{'CPU':>9}{'peak MB':>9}")
    measure("backup of SQLite", Site(folder, JEVSITE_DATA_DIR=str(folder)), "backup", first)
    with postgres_server() as server:
        site = Site(folder, DATABASE_URL=server.new_database())
        measure("restore to PostgreSQL", site, "restore", first)
        measure("backup of PostgreSQL", site, "backup", second)
    measure("restore to SQLite", Site(folder), "restore", second)
    sizes = [(folder / name).stat().st_size / 2**20 for name in ("jevsite.sqlite3", first.name)]
    print("The store is {:.0f} MB, and its backup {:.0f} MB.".format(*sizes))


if __name__ == "__main__":
    main()
