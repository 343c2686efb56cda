import json
import re
from collections import Counter, defaultdict
from statistics import mean

import pytest

from jevsite.demo.tickets import QUESTION, generate


@pytest.fixture(scope="module", params=[1, 2])
def tickets(request):
    return list(generate(3000, seed=request.param))


def confidence(ticket):
    return max(ticket.teacher.values())


def teacher_is_right(ticket):
    return ticket.teacher[ticket.truth] == confidence(ticket)


def test_the_seed_fixes_the_stream_whatever_its_length():
    assert list(generate(50, seed=7)) == list(generate(80, seed=7))[:50]
    assert list(generate(50, seed=7)) != list(generate(50, seed=8))


def test_nearly_all_tickets_are_distinct(tickets):
    assert len({json.dumps(ticket.state) for ticket in tickets}) > 0.97 * len(tickets)


def test_every_team_gets_tickets_and_some_get_far_more(tickets):
    counts = Counter(ticket.truth for ticket in tickets)

    assert counts.keys() == QUESTION["criteria"].keys()
    assert max(counts.values()) > 4 * min(counts.values())


def test_forms_are_objects_and_other_channels_are_text(tickets):
    shapes = {(ticket.segment, type(ticket.state)) for ticket in tickets}
    fields = {tuple(ticket.state) for ticket in tickets if ticket.segment == "form"}

    assert shapes == {("email", str), ("chat", str), ("form", dict)}
    assert fields == {("subject", "body", "plan")}


def test_no_phrase_markup_reaches_a_ticket(tickets):
    for ticket in tickets:
        texts = ticket.state.values() if ticket.segment == "form" else [ticket.state]
        assert not re.search(r"[{}<>|]|  ", " ".join(texts))


def test_the_teacher_gives_a_distribution_over_the_teams(tickets):
    for ticket in tickets:
        assert ticket.teacher.keys() == QUESTION["criteria"].keys()
        assert sum(ticket.teacher.values()) == pytest.approx(1)


def test_a_repeated_ticket_gets_the_same_answer(tickets):
    answers = defaultdict(list)
    for ticket in tickets:
        answers[json.dumps(ticket.state)].append(ticket.teacher)
    repeats = [given for given in answers.values() if len(given) > 1]

    assert repeats
    assert all(answer == given[0] for given in repeats for answer in given)


def test_the_teacher_is_fallible_and_overconfident(tickets):
    accuracy = mean(map(teacher_is_right, tickets))

    assert 0.91 < accuracy < 0.95
    assert mean(map(confidence, tickets)) > accuracy + 0.01


def test_the_teacher_doubts_a_few_tickets_and_errs_most_on_those(tickets):
    doubted = [ticket for ticket in tickets if confidence(ticket) < 0.7]

    assert 0.03 < len(doubted) / len(tickets) < 0.07
    assert mean(map(teacher_is_right, doubted)) < 0.7
