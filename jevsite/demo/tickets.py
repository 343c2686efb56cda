"""Generated support tickets, each with its true team and a simulated teacher's answer."""

import json
import math
import re
import tomllib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib.resources import files
from random import Random
from typing import Any, NotRequired, TypedDict

State = str | dict[str, str]


class Topic(TypedDict):
    team: str
    rivals: NotRequired[list[str]]
    subject: str
    problem: str
    details: list[str]
    request: str


@dataclass(frozen=True)
class Ticket:
    state: State
    segment: str
    truth: str
    teacher: dict[str, float]


_PHRASES = tomllib.loads(files("jevsite.demo").joinpath("tickets.toml").read_text("utf-8"))
_TEAMS = _PHRASES["teams"]
_FRAMING = _PHRASES["framing"]
_TOPICS: list[Topic] = _PHRASES["topics"]

QUESTION: dict[str, Any] = {
    "type": "choice",
    "instructions": "Which team should take this support ticket?",
    "criteria": {name: team["description"] for name, team in _TEAMS.items()},
}

GUIDELINES = """\
Choose the team that can resolve the ticket. If it raises two things, go by the first.

- A broken page or feature is technical, even the billing page, and even if it may be a setting.
- Money already taken is billing, even after a cancellation. What a change would cost is sales.
- Anyone who talks of leaving goes to retention, whatever the reason.
- Trouble getting in, single sign-on included, is access. Any sign of an intruder is security.
- Moving data to or from another tool is integrations. Finding a feature is onboarding.
- With little to go on: "my account" is access, "our plan" is billing, the rest is technical.
"""

CHANNEL_SHARES = {"email": 45, "chat": 35, "form": 20}
PLAN_SHARES = {"starter": 25, "team": 42, "business": 26, "enterprise": 7}
TWO_TOPIC_RATE = 0.05
TYPO_RATE = 0.008
# A topic that could be another team's comes up less often than a plain one.
BORDERLINE_WEIGHT = 0.45

# The teacher's log-odds for a team are one of these means plus Gaussian noise.
TRUE_TEAM_EVIDENCE = 10.0
RIVAL_EVIDENCE = 8.7
EVIDENCE_NOISE = 2.0


def generate(count: int, seed: int) -> Iterator[Ticket]:
    """Yield independent tickets. With one seed, a longer stream begins with the shorter one."""
    rng = Random(seed)
    for _ in range(count):
        topic = _draw_topic(rng)
        aside = _draw_topic(rng) if rng.random() < TWO_TOPIC_RATE else None
        if aside is topic:
            aside = None
        channel = _draw(rng, CHANNEL_SHARES)
        state = _WRITERS[channel](rng, topic, aside)
        rivals = [*topic.get("rivals", []), *([aside["team"]] if aside else [])]
        yield Ticket(state, channel, topic["team"], _simulate_teacher(state, topic["team"], rivals))


def _simulate_teacher(state: State, truth: str, rivals: list[str]) -> dict[str, float]:
    """Return probabilities whose noise is seeded by the state, so a repeat gets the same answer.

    The noise is wider than the truth's lead over a rival, which makes the teacher
    overconfident: it is often sure of a ticket on which it is nearly guessing.
    """
    rng = Random(json.dumps(state))
    evidence = dict.fromkeys(rivals, RIVAL_EVIDENCE) | {truth: TRUE_TEAM_EVIDENCE}
    odds = {team: math.exp(rng.gauss(evidence.get(team, 0), EVIDENCE_NOISE)) for team in _TEAMS}
    total = sum(odds.values())
    return {team: value / total for team, value in odds.items()}


def _draw(rng: Random, shares: dict[str, int]) -> str:
    return rng.choices(list(shares), list(shares.values()))[0]


def _draw_topic(rng: Random) -> Topic:
    team = _draw(rng, {name: team["share"] for name, team in _TEAMS.items()})
    topics = [topic for topic in _TOPICS if topic["team"] == team]
    weights = [BORDERLINE_WEIGHT if "rivals" in topic else 1 for topic in topics]
    return rng.choices(topics, weights)[0]


def _write_email(rng: Random, topic: Topic, aside: Topic | None) -> str:
    paragraphs = [
        *_maybe(rng, 0.85, _FRAMING["greeting"]),
        " ".join([*_maybe(rng, 0.35, _FRAMING["background"]), *_explain(rng, topic, detail=0.6)]),
        " ".join(_mention(rng, aside)),
        *_maybe(rng, 0.8, _FRAMING["closing"]),
    ]
    return _type_out(rng, "\n\n".join(filter(None, paragraphs)))


def _write_chat(rng: Random, topic: Topic, aside: Topic | None) -> str:
    sentences = [
        *_maybe(rng, 0.45, _FRAMING["chat_greeting"]),
        *_explain(rng, topic, detail=0.25),
        *_mention(rng, aside),
    ]
    text = _type_out(rng, " ".join(sentences))
    if rng.random() < 0.45:
        return text.lower().replace("'", "").removesuffix(".")
    return text


def _write_form(rng: Random, topic: Topic, aside: Topic | None) -> dict[str, str]:
    sentences = [
        *_maybe(rng, 0.15, _FRAMING["background"]),
        *_explain(rng, topic, detail=0.45),
        *_mention(rng, aside),
    ]
    return {
        "subject": _type_out(rng, topic["subject"]),
        "body": _type_out(rng, " ".join(sentences)),
        "plan": _draw(rng, PLAN_SHARES),
    }


_WRITERS: dict[str, Callable[[Random, Topic, Topic | None], State]] = {
    "email": _write_email,
    "chat": _write_chat,
    "form": _write_form,
}


def _explain(rng: Random, topic: Topic, *, detail: float) -> list[str]:
    """Return the problem, each of its details with probability `detail`, and mostly a request."""
    details = [phrase for phrase in topic["details"] if rng.random() < detail]
    rng.shuffle(details)
    return [topic["problem"], *details, *_maybe(rng, 0.75, [topic["request"]])]


def _mention(rng: Random, aside: Topic | None) -> list[str]:
    return [rng.choice(_FRAMING["aside"]), *_explain(rng, aside, detail=0.2)] if aside else []


def _maybe(rng: Random, probability: float, phrases: list[str]) -> list[str]:
    return [rng.choice(phrases)] if rng.random() < probability else []


def _type_out(rng: Random, phrase: str) -> str:
    """Settle a phrase's alternatives, innermost first, fill in its words and add the odd typo."""
    while "{" in phrase:
        phrase = re.sub(r"\{([^{}]*)\}", lambda match: rng.choice(match[1].split("|")), phrase)
    text = re.sub(r"<(\w+)>", lambda match: rng.choice(_PHRASES["words"][match[1]]), phrase)
    return re.sub(r"[a-z]{5,}", lambda match: _mistype(rng, match[0]), text)


def _mistype(rng: Random, word: str) -> str:
    if rng.random() >= TYPO_RATE:
        return word
    at = rng.randrange(1, len(word) - 1)
    first, second = word[at], word[at + 1]
    slip = rng.choice([second + first, second, first + first + second])
    return word[:at] + slip + word[at + 2 :]
