"""A teacher that looks its answers up in a table of recorded traffic."""

import hashlib
import json
import threading
from collections.abc import Sequence
from pathlib import Path

from routing.tables import LabelError, TableError, match_label
from routing.tables.traffic import TrafficRow, read_traffic_rows

from .base import Content, Endpoint, Opinion, Prompt, Refusal, Reply, TeacherUnavailable
from .replies import UNKNOWN_LABEL

Recording = dict[bytes, tuple[str, float | None]]

_reading = threading.Lock()
_recordings: dict[Path, tuple[tuple[int, ...], Recording]] = {}


def ask(endpoint: Endpoint, state: Content, prompts: Sequence[Prompt]) -> Reply:
    try:
        recording = _recording(Path(endpoint.path))
    except (OSError, ValueError, TableError) as error:
        # A table's error can quote its first row, which may be a case.
        cause = error.cause if isinstance(error, TableError) else "There is no such file."
        raise TeacherUnavailable(
            f"The recording cannot be read. {cause}", needs_admin=True
        ) from None
    if (found := recording.get(_key(state))) is None:
        return Reply([Refusal("The recording does not hold this case.")] * len(prompts))
    return Reply([recorded_answer(prompt, *found) for prompt in prompts])


def _recording(path: Path) -> Recording:
    stat = path.stat()
    version = (stat.st_ino, stat.st_mtime_ns, stat.st_size)
    with _reading:
        if path not in _recordings or _recordings[path][0] != version:
            recording: Recording = {}
            for row in read_traffic_rows(path, gold=None):
                if isinstance(row, TrafficRow):
                    recording.setdefault(_key(row.state), (row.teacher, row.teacher_p))
            if not recording:
                raise TableError("The file has no usable row.")
            _recordings[path] = (version, recording)
        return _recordings[path][1]


def _key(state: Content) -> bytes:
    canonical = json.dumps(state.strip() if isinstance(state, str) else state, sort_keys=True)
    return hashlib.sha256(canonical.encode()).digest()


def recorded_answer(prompt: Prompt, cell: str, top: float | None) -> Opinion | Refusal:
    """Return what a recorded label and its probability, if known, amount to."""
    try:
        label = match_label(cell, prompt.options)
    except LabelError:
        return UNKNOWN_LABEL
    if top is None or len(prompt.options) == 1:
        return Opinion(label, None)
    # The likeliest of n labels has at least 1/n, whatever rounding made of it.
    top = max(top, 1 / len(prompt.options))
    rest = (1 - top) / (len(prompt.options) - 1)
    return Opinion(label, {option: top if option == label else rest for option in prompt.options})
