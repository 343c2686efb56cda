"""Time and peak memory of a backup, and of restoring it into SQLite and PostgreSQL.

python -m benchmarks.backups [--cases N]
"""

import argparse
import multiprocessing
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import django
from django.db import connection

from tests.servers import Site, postgres_server


def measure(name: str, site: Site, *words: object) -> None:
    start = time.perf_counter()
    process = subprocess.Popen(site.command(*words), env=site.env, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{name} failed.")
    seconds, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    print(f"{name:24}{seconds:9.1f}{cpu:9.1f}{usage.ru_maxrss / 1024:9.0f}", flush=True)


def fill(folder: Path, cases: int) -> None:
    os.environ.update(Site(folder).env, DJANGO_SETTINGS_MODULE="jevsite.settings")
    os.environ.update(DATABASE_URL="", REDIS_URL="")
    django.setup()
    from benchmarks.history import generate_history
    from jevsite.db import migrate

    migrate()
    generate_history(cases=cases)
    connection.close()


def run(folder: Path, cases: int) -> None:
    # Apart, since a child's peak memory starts at its parent's.
    filler = multiprocessing.Process(target=fill, args=(folder, cases))
    filler.start()
    filler.join()
    first, second = folder / "sqlite.zip", folder / "postgresql.zip"
    print(f"{f'{cases:,} cases':24}{'seconds':>9}{'CPU':>9}{'peak MB':>9}")
    measure("backup of SQLite", Site(folder), "backup", first)
    with postgres_server() as server:
        site = Site(folder / "cluster", DATABASE_URL=server.new_database())
        measure("restore to PostgreSQL", site, "restore", first)
        measure("backup of PostgreSQL", site, "backup", second)
    measure("restore to SQLite", Site(folder / "embedded"), "restore", second)
    sizes = [path.stat().st_size / 2**20 for path in (folder / "data/jevsite.sqlite3", first)]
    print("The store is {:.0f} MB, and its backup {:.0f} MB.".format(*sizes))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=1_000_000)
    with TemporaryDirectory(prefix="jevsite-benchmark-") as scratch:
        run(Path(scratch), parser.parse_args().cases)
