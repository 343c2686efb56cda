import krippendorff
import numpy as np
import pytest

from review.leading import set_gold
from review.stats import median_interval
from tests.review.desk import Desk, queue, send

LABELS = ["billing", "technical", "sales"]


def report(lead):
    return lead.client.get("/cases/quality/").context["quality"]


def test_the_page_gives_the_alpha_of_an_independent_library():
    queue(review={"overlap": 3})
    rng = np.random.default_rng(1)
    ratings = np.where(rng.random((3, 15)) < 0.7, rng.integers(3, size=15), np.nan)
    ratings = np.where(np.isnan(ratings), rng.choice([0, 1, np.nan], (3, 15)), ratings)
    for number in range(15):
        send(str(number))
    for name, row in zip("abc", ratings, strict=True):
        desk = Desk(name).open()
        while desk.lease:
            rating = row[int(desk.state)]
            desk.answer("" if np.isnan(rating) else LABELS[int(rating)])
    lead = Desk("lead", "lead").open("disputes/").answer("sales")

    alpha = report(lead).alpha

    assert alpha.value == pytest.approx(krippendorff.alpha(ratings, level_of_measurement="nominal"))
    assert alpha.lower < alpha.value < alpha.upper


def test_each_reviewer_is_scored_against_gold_and_peers():
    queue(review={"overlap": 3, "gold_share": 0.5})
    lead = Desk("lead", "lead")
    set_gold(case=send("gold", billing=0.9), label="sales", by=lead.user)
    for number in range(8):
        send(f"case {number}")
    for name, label in [("a", "sales"), ("b", "sales"), ("c", "billing")]:
        Desk(name).work(label)

    quality = report(lead)

    cards = quality.scorecards
    assert [(card.gold.value, card.peers.value) for card in cards] == [(1, 0.5), (1, 0.5), (0, 0)]
    assert {(card.verdicts, card.gold.n, card.peers.n) for card in cards} == {(9, 1, 8)}
    assert all(card.pace.lower <= card.pace.value <= card.pace.upper for card in cards)
    assert quality.confusions == [("billing", "sales", 8)]


def test_the_interval_of_a_median_holds_it_at_least_nineteen_times_in_twenty():
    rng = np.random.default_rng(0)
    intervals = [median_interval(rng.lognormal(size=25)) for _ in range(2000)]

    assert 0.945 < np.mean([each.lower <= 1 <= each.upper for each in intervals]) < 0.97
    assert median_interval([1, 2, 3, 4, 5]).lower is None
    assert median_interval([]) is None
