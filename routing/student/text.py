"""A case's state as the text that the student reads."""

import json
from collections.abc import Iterator
from typing import Any


def flatten(state: str | dict | list) -> str:
    """Return text as it is, and JSON as one `path: value` line for each value.

    Keys are sorted, so that equal objects read alike. Braces, quotes and positions in
    arrays are left out: the encoder learnt from prose, and they would use up its window.
    """
    return state if isinstance(state, str) else "\n".join(_lines(state, path=""))


def _lines(value: Any, path: str) -> Iterator[str]:
    if isinstance(value, dict) and value:
        for key in sorted(value):
            # A path is repeated for each value under it. Only its end is kept, or a long
            # key over a long array would make gigabytes of text from a small state.
            yield from _lines(value[key], f"{path} {key.replace('_', ' ')}"[-80:].lstrip())
    elif isinstance(value, list) and value:
        for item in value:
            yield from _lines(item, path)
    else:
        text = value if isinstance(value, str) else json.dumps(value)
        yield f"{path}: {text}" if path else text
