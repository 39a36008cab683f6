"""Logs on stderr, one line each, as plain text or JSON."""

import io
import json
import logging
import re
import sys
import threading
import traceback
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from monitor.errors import OUT_OF_MEMORY

if TYPE_CHECKING:
    from monitor.settings.urls import DatabaseUrl

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_redactors: list[Callable[[str], str]] = []


def start(style: str, level: str) -> None:
    logging.basicConfig(level=logging.WARNING, handlers=[_Handler(as_json=style == "json")], force=True)
    logging.getLogger("monitor").setLevel(level.upper())
    # These report every skipped turn, malformed request and dropped connection, which is only noise here.
    for name in ("apscheduler", "tornado"):
        logging.getLogger(name).setLevel(logging.ERROR)
    for name in ("sqlalchemy", "psycopg", "tornado.general"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    logging.captureWarnings(True)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # As stderr does: a name from the source may have letters that the terminal's encoding lacks.
        sys.stdout.reconfigure(errors="backslashreplace")
    sys.excepthook = lambda *failure: _report_fault(failure[1])
    threading.excepthook = lambda failure: _report_fault(failure.exc_value)


def hide_secrets(urls: Iterable["DatabaseUrl"]) -> None:
    """Expected failures are worded without secrets; this covers tracebacks and other libraries' messages."""
    _redactors[:] = [url.redact for url in urls]


def report_failure(message: str) -> None:
    """The message that a command ends with."""
    if any(isinstance(handler, _Handler) and handler.as_json for handler in logging.getLogger().handlers):
        logging.getLogger("monitor").error("%s", message)
    else:
        print("aucmon:", "\n".join(map(as_text, message.split("\n"))), file=sys.stderr)


def as_text(message: str) -> str:
    """Values from a database must not start a new line or steer the terminal."""
    return _CONTROL_CHARACTERS.sub(lambda match: repr(match[0])[1:-1], message)


def _report_fault(error: BaseException | None) -> None:
    logging.getLogger("monitor").critical("this is a fault in aucmon; please report it", exc_info=error)


def _redacted(text: str) -> str:
    for redact in _redactors:
        text = redact(text)
    return text


class _Handler(logging.Handler):
    def __init__(self, *, as_json: bool) -> None:
        super().__init__()
        self.as_json = as_json

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage() if record.name.startswith("monitor") else _redacted(record.getMessage())
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        trace = ""
        if record.exc_info and isinstance(record.exc_info[1], MemoryError):
            # It can strike anywhere, and where says nothing about the cause.
            message = OUT_OF_MEMORY
        elif record.exc_info:
            trace = _redacted("".join(traceback.format_exception(record.exc_info[1])))
        if self.as_json:
            fields = {"time": time, "level": record.levelname.lower(), "message": message}
            line = json.dumps(fields | ({"traceback": trace} if trace else {})) + "\n"
        else:
            line = f"{time} {record.levelname:<7} {as_text(message)}\n{trace}"
        # Looked up each time, since a progress bar swaps the stream to keep lines above itself.
        try:
            sys.stderr.write(line)
            sys.stderr.flush()
        except OSError:
            self.handleError(record)
