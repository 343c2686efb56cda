"""How long each audit page takes on a long history: `python -m benchmarks.audit`."""

import argparse
import statistics
import time

from rich.console import Console
from rich.table import Table

from benchmarks.store import open_store

PAGES = {
    "Overview": "/audit/",
    "Summary": "/audit/big/",
    "Charts over time": "/audit/big/trends/",
    "Segments": "/audit/big/groups/?by=segment",
    "Labels": "/audit/big/groups/?by=label",
    "One segment": "/audit/big/groups/one/?segment=chat",
    "Confidence of decisions": "/audit/big/confidence/?of=decisions",
    "Confidence of the student": "/audit/big/confidence/?of=imitation",
    "Confidence of the teacher": "/audit/big/confidence/?of=teacher:main",
    "Money": "/audit/big/money/",
    "Log": "/audit/big/log/",
    "Evidence report": "/audit/big/report/",
    "Status API": "/api/v1/questions/big/status",
}
LOADS = 5


def time_pages() -> Table:
    from django.test import Client

    from jevsite.accounts.keys import create_key
    from jevsite.accounts.models import User

    key = create_key(name="benchmark")
    client = Client(headers={"Host": "localhost", "Authorization": f"Bearer {key}"})
    client.force_login(User.objects.create_user("auditor", role="auditor"))
    table = Table("Page", "First load, ms", f"Median of {LOADS} more, ms")
    for name, path in PAGES.items():
        times = []
        for _ in range(1 + LOADS):
            start = time.perf_counter()
            response = client.get(path)
            times.append(1000 * (time.perf_counter() - start))
            assert response.status_code == 200, f"{path} gave {response.status_code}"
        table.add_row(name, f"{times[0]:.0f}", f"{statistics.median(times[1:]):.0f}")
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=1_000_000)
    parser.add_argument("--database-url", default="", help="An empty PostgreSQL database.")
    options = parser.parse_args()
    open_store(options.database_url)
    from benchmarks.history import generate_history

    # All of it within the pages' default period, which is the most work for them.
    generate_history(cases=options.cases, waiting=options.cases // 500, days=29)
    Console().print(time_pages())


if __name__ == "__main__":
    main()
