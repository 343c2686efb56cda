"""Logs as one JSON object a line, with no case text and no keys.

An exception's message can quote anything: a row that broke a constraint, a value that did not
parse. So only its type and frames are written, unless the type is known to be safe.
"""

import json
import logging.config
import re
import threading
import traceback
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import Any

from django.conf import settings

# Their messages are about a connection, or are our own and quote nothing.
SAFE_ERRORS = (
    "psycopg.OperationalError",
    "psycopg_pool.PoolTimeout",
    "kombu.exceptions.OperationalError",
    "routing.teachers.base.TeacherUnavailable",
    "routing.student.encoder.EncoderUnavailable",
)
CODES = ("strerror", "sqlstate", "sqlite_errorname")
SECRETS = re.compile(r"(?:(?<=jvs_)|(?<=whsec_)|(?<=/accounts/reset/))\S+|(?<=://)[^/\s]+(?=@)")
FRAME = re.compile(r'^  File "(.+)", line (\d+), in (\S+)$', re.MULTILINE)


def configure(config: dict[str, Any]) -> None:
    """Set logging up, and send it what Python would otherwise print as it is."""
    logging.config.dictConfig(config)
    logging.captureWarnings(True)
    threading.excepthook = lambda crash: logging.getLogger("jevsite").error(
        "A thread failed.", exc_info=crash.exc_value
    )


class JsonFormatter(logging.Formatter):
    """Writes a fixed set of fields: libraries hang whole requests and results on a record."""

    def format(self, record: logging.LogRecord) -> str:
        entry: dict[str, Any] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "process": record.process,
            "message": SECRETS.sub("…", _message(record)),
        }
        if record.exc_info and (error := record.exc_info[1]):
            entry["errors"] = [
                {"error": _describe(each), "frames": _frames(each)} for each in _chain(error)
            ]
        return json.dumps(entry)


def _message(record: logging.LogRecord) -> str:
    if isinstance(record.args, Mapping):
        # Celery passes a failed job's exception already turned into text.
        return str(record.msg) % {**record.args, "exc": "see errors"}
    words = tuple(_describe(x) if isinstance(x, BaseException) else x for x in record.args or ())
    message = _describe(record.msg) if isinstance(record.msg, BaseException) else str(record.msg)
    return message % words if words else message


def _describe(error: BaseException) -> str:
    """Return its type, and its message if that is safe, or else the code that came with it."""
    kind = type(error)
    if settings.DEBUG or f"{kind.__module__}.{kind.__name__}" in SAFE_ERRORS:
        detail = str(error)
    elif kind.__module__ == "django.db.utils" and error.__cause__:
        # Django's own class only wraps the driver's.
        return _describe(error.__cause__)
    else:
        detail = next(filter(None, (getattr(error, name, None) for name in CODES)), "")
    return SECRETS.sub("…", f"{kind.__name__}: {detail}".removesuffix(": "))


def _chain(error: BaseException) -> Iterator[BaseException]:
    seen: set[int] = set()
    link: BaseException | None = error
    while link is not None and id(link) not in seen:
        yield link
        seen.add(id(link))
        link = link.__cause__ or link.__context__


def _frames(error: BaseException) -> list[str]:
    # An error in the training process arrives with its traceback as a string.
    remote = FRAME.findall(str(error)) if type(error).__name__ == "_RemoteTraceback" else []
    local = [(f.filename, f.lineno, f.name) for f in traceback.extract_tb(error.__traceback__)]
    return [f"{file}:{line} in {function}" for file, line, function in [*remote, *local]]
