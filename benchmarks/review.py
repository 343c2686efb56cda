"""The review queue: its speed, its guarantees under contention, and its agreement figure.

python -m benchmarks.review speed [--cases N] [--waiting N]
python -m benchmarks.review drain [--cases N] [--reviewers N] [--overlap N]
python -m benchmarks.review alpha FILE.jsonl.gz

Each takes --database-url, of an empty PostgreSQL database. Requests go through Django's whole
stack, with no socket.
"""

import argparse
import gzip
import json
import random
import re
import sys
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median, quantiles
from typing import Any

from benchmarks.store import open_store

FRAGMENT = {"HX-Request": "true"}
TURN = re.compile(r'action="(/review/\S+/)verdict/"')


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("measure", choices=["speed", "drain", "alpha"])
    parser.add_argument("file", nargs="?", type=Path, help="for alpha: rows that hold `raters`")
    parser.add_argument("--cases", type=int)
    parser.add_argument("--waiting", type=int, help="a tenth of the cases unless given")
    parser.add_argument("--reviewers", type=int, default=20)
    parser.add_argument("--overlap", type=int, default=2)
    parser.add_argument("--database-url", default="")
    options = parser.parse_args()
    open_store(options.database_url)
    if options.measure == "speed":
        cases = options.cases or 1_000_000
        speed(cases, options.waiting or cases // 10)
    elif options.measure == "drain":
        drain(options.cases or 2000, options.reviewers, options.overlap)
    else:
        alpha(options.file or parser.error("alpha needs a file"))


def speed(cases: int, waiting: int) -> None:
    from benchmarks.history import LABELS, generate_history
    from review import tasks
    from review.selectors import backlog

    question = generate_history(cases=cases, waiting=waiting)
    print(f"{cases:,} cases; admitting {waiting:,} took {_ms(tasks.admit_cases.run) / 1000:.1f} s")
    client = _signed_in("lead")
    pages = [client.get("/review/big/")]

    def verdict() -> None:
        pages.append(_post(client, pages.pop(), "verdict", label=random.choice(LABELS)))

    _report("verdict and next case", verdict, times=min(500, waiting // 2))
    for path in (
        *("/review/", "/review/big/history/", "/cases/quality/", "/cases/"),
        *("/cases/?status=decided", "/cases/?question=big&label=none", "/cases/?search=nowhere"),
        *("/cases/?search=ticket-7", "/cases/?mark=corrected", "/cases/?mark=with_lead"),
    ):
        _report(path, lambda path=path: _ok(client.get(path)))
    _report("backlog counts", lambda: backlog(question.pk))
    for job in (tasks.admit_cases, tasks.expire_items, tasks.deliver_verdicts):
        _report(f"job: {job.name.rpartition('.')[2]}", job.run)


def drain(cases: int, reviewers: int, overlap: int) -> None:
    """Reviewers answer at once, and now and then skip, undo, send twice or disagree."""
    from review.models import Item, Verdict
    from routing.models import Case, Referral

    _fill(cases, labels=["yes", "no"], overlap=overlap)
    clients = [_signed_in(f"person-{number}") for number in range(reviewers)]
    started = time.perf_counter()
    with ThreadPoolExecutor(reviewers) as pool:
        list(pool.map(_work_carelessly, clients, range(reviewers)))
    seconds = time.perf_counter() - started
    # An undo or a skip at the very end can leave a case for which everyone else has gone home.
    late = Item.objects.filter(state=Item.State.OPEN).count()
    for client in clients:
        client.post("/review/queue/skipped/")
        _agree(client, "/review/queue/")
    _agree(_signed_in("judge"), "/review/queue/disputes/")

    given = Verdict.objects.filter(withdrawn_at=None, ruling=False)
    turns = list(given.values_list("item__case", "person"))
    verdicts, people = Counter(case for case, _ in turns), Counter(case for case, _ in set(turns))
    exact = sum(verdicts[case] == people[case] == overlap for case in verdicts)
    stranded = Case.objects.exclude(status="decided").count() + Referral.objects.count()
    print(f"{exact} of {cases} cases have exactly {overlap} verdicts, from different people")
    print(f"{late} needed a second visit; {stranded} stranded")
    print(f"{len(turns) / seconds:.0f} verdicts a second")
    sys.exit(exact != cases or stranded > 0)


def alpha(file: Path) -> None:
    """Store each rating as a verdict, then read alpha off the leads' page."""
    import krippendorff

    from jevsite.accounts.models import User
    from review import tasks
    from review.models import Item, Verdict
    from review.quality import measure_quality
    from routing.models import Loop
    from routing.routes import route_of

    with gzip.open(file, "rt") as lines:
        ratings = [json.loads(line)["raters"] for line in lines]
    labels, raters = sorted({label for row in ratings for label in row}), len(ratings[0])
    _fill(len(ratings), labels=labels, overlap=raters)
    tasks.admit_cases.run()
    people = [User.objects.create_user(f"rater-{number}") for number in range(raters)]
    Verdict.objects.bulk_create(
        Verdict(item=item, question_id=item.question_id, person=person, label=label, seconds=1)
        for item, row in zip(Item.objects.order_by("case"), ratings, strict=True)
        for person, label in zip(people, row, strict=True)
    )
    lead = _signed_in("lead")
    shown = re.search(r"alpha</dt>\s*<dd>(.*?)</dd>", lead.get("/cases/quality/").text)
    ours = measure_quality(route_of(Loop.objects.get())).alpha
    counts = [[row.count(label) for label in labels] for row in ratings]
    theirs = krippendorff.alpha(value_counts=counts, level_of_measurement="nominal")
    print(f"{len(ratings):,} cases, {raters} ratings each")
    print(f"the page: {shown and shown[1]}; unrounded: {ours}")
    print(f"the krippendorff package: {theirs}")
    _report("/cases/quality/", lambda: _ok(lead.get("/cases/quality/")))


def _fill(cases: int, *, labels: list[str], overlap: int) -> None:
    from routing.configuring.files import apply_site
    from routing.intake import Intake
    from routing.selectors import loops
    from routing.specs.question import SiteSpec
    from routing.submissions import Submission

    question = {"type": "choice", "criteria": dict.fromkeys(labels), "teachers": []}
    question["review"] = {"overlap": overlap}
    apply_site(site=SiteSpec.parse({"questions": {"queue": question}}))
    intake, loop = Intake(), loops().get()
    for number in range(cases):
        intake.add(loop, Submission(f"case {number}"))
    intake.commit()


def _signed_in(name: str) -> Any:
    from django.test import Client

    from jevsite.accounts.models import User

    client = Client(headers={"Host": "localhost"})
    client.force_login(User.objects.create_user(name, role="lead"))
    return client


def _post(client: Any, page: Any, action: str, **fields: str) -> Any:
    """Act on the case that `page` shows."""
    [turn] = TURN.findall(page.text)
    return _ok(client.post(f"{turn}{action}/", fields, headers=FRAGMENT))


def _agree(client: Any, path: str) -> None:
    page = _ok(client.get(path))
    while TURN.search(page.text):
        page = _post(client, page, "verdict", label="yes")


def _work_carelessly(client: Any, seed: int) -> None:
    chance, page = random.Random(seed).random, _ok(client.get("/review/queue/"))
    while TURN.search(page.text):
        if chance() < 0.03:
            page = _post(client, page, "skip")
            continue
        label, answered = "yes" if chance() < 0.95 else "no", page
        for _ in range(1 + (chance() < 0.05)):
            page = _post(client, answered, "verdict", label=label)
        if chance() < 0.03:
            page = _post(client, answered, "undo")


def _ok(response: Any) -> Any:
    from jevsite.db import release_connection

    release_connection()
    if response.status_code != 200:
        sys.exit(f"{response.request['PATH_INFO']} gave {response.status_code}")
    return response


def _ms(call: Callable[[], object]) -> float:
    started = time.perf_counter()
    call()
    return (time.perf_counter() - started) * 1000


def _report(name: str, call: Callable[[], object], *, times: int = 9) -> None:
    started = time.process_time()
    taken = [_ms(call) for _ in range(times)]
    busy = (time.process_time() - started) * 1000 / times
    slowest = quantiles(taken, n=20, method="inclusive")[-1]
    print(f"{name:32} median {median(taken):6.1f}   95% {slowest:6.1f}   mean CPU {busy:6.1f} ms")


if __name__ == "__main__":
    main()
