from django.conf import settings

from review.leading import set_gold
from routing.student.encoder import load_encoder
from tests.review.desk import Desk, queue, send


def digits(desk):
    return [(choice.digit, choice.key) for choice in desk.screen.context["choices"]]


def test_what_a_caller_sent_stays_text():
    queue(guidelines="<i>Be kind</i>")
    state = {"<b>key</b>": ["<script>alert(1)</script>", None, "مرحبا"]}
    send(state, context={"plan": "<u>team</u>"}, source_url="javascript:alert(1)")

    html = Desk("a").open().html

    for markup in ("<b>key", "<script>alert", "<u>team", "<i>Be kind"):
        assert markup not in html
        assert markup.replace("<", "&lt;").replace(">", "&gt;") in html
    assert 'dir="auto">مرحبا' in html
    assert "javascript:" not in html


def test_the_source_record_is_a_link_away():
    queue()
    send("only", source_url="https://desk.example/t/1")

    assert 'href="https://desk.example/t/1"' in Desk("a").open().html


def test_few_options_keep_their_digits_whatever_the_model_says():
    queue()
    send("only", probabilities={"sales": 0.6, "technical": 0.4})

    assert digits(Desk("a").open()) == [(1, "billing"), (2, "technical"), (3, "sales")]


def test_with_many_options_the_digits_pick_from_the_shortlist():
    queue(criteria=dict.fromkeys("abcdefghijkl"))
    send("only", probabilities={"c": 0.4, "k": 0.6})

    assert digits(Desk("a").open()) == [(1, "k"), (2, "c")]


def test_the_digit_of_a_score_is_its_level():
    queue(teacher=None, type="score", criteria=list("abcdefghij"))
    send("only")

    assert digits(Desk("a").open()) == [(level, str(level)) for level in range(10)]


def test_similar_cases_are_the_closest_that_people_decided_but_never_gold():
    load_encoder(settings.ENCODER)
    queue()
    send("I was charged twice for my subscription")
    gold = send("You billed my card two times")
    send("The weather in the mountains is lovely")
    desk = Desk("a")
    desk.work("billing")
    set_gold(case=gold, label="billing", by=desk.user)
    send("There are two charges on my card")

    desk.open().open(f"{desk.lease.pk}/similar/")

    shown = [(each.text, each.label) for each in desk.screen.context["precedents"]]
    assert shown == [("I was charged twice for my subscription", "billing")]
