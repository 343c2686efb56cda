"""Read a distribution from a chat model's log-probabilities.

A server lists alternatives only for the tokens that it generated, so labels that begin alike could
not be told apart. Each option is therefore given a letter, which is one token for any model.
"""

import math
import re
from collections import defaultdict
from string import ascii_uppercase
from typing import Any

from .base import Opinion, Prompt
from .chat import system_message
from .replies import dig, list_at, opinion, text_at

MAX_OPTIONS = len(ascii_uppercase)
DECORATION = " \t\r\n*_`\"'()[].:"
# "A", "**A**" and "A = billing" are answers; "A customer wrote" and "I'm sorry" are not.
LETTER = re.compile(r"[\s*_`\"'(\[]*([A-Z])'?[ \t]*($|\n|[^\w\s'’])")


class Letters:
    """Asking for one letter."""

    def __init__(self, prompt: Prompt) -> None:
        self._prompt = prompt
        self._labels = dict(zip(ascii_uppercase, prompt.options, strict=False))
        self.system = system_message(
            prompt, self._labels, reply_with="Reply with only the letter of your choice."
        )

    def read(self, text: str, tokens: list[Any]) -> Opinion | None:
        """Return a distribution if the tokens give one, else a hard label, else None."""
        written = LETTER.match(text)
        if not written or written[1] not in self._labels:
            return None
        first = next((token for token in tokens if _bare(token)), None)
        if _bare(first) == written[1]:
            answer = opinion(self._prompt, self._weights(list_at(first, "top_logprobs")))
            if isinstance(answer, Opinion):
                return answer
        return Opinion(self._labels[written[1]], None)

    def _weights(self, alternatives: list[Any]) -> dict[str, float]:
        listed = [
            (_bare(token), math.exp(max(min(logprob, 0), -9999)))
            for token in alternatives
            if type(logprob := dig(token, "logprob")) in (int, float)
        ]
        weights: dict[str, float] = defaultdict(float)
        for code, p in listed:
            if code in self._labels:
                weights[self._labels[code]] += p
        if weights and (unlisted := self._prompt.options.keys() - weights.keys()):
            # An option that missed the list is unknown, not impossible. It gets a share of what
            # is unaccounted for, and no more than the last token that made the list.
            left = max(0, 1 - sum(p for _, p in listed))
            share = min(left / len(unlisted), *(p for _, p in listed))
            weights.update(dict.fromkeys(unlisted, share))
        return weights


def _bare(token: Any) -> str:
    return text_at(token, "token").strip(DECORATION)
