"""One JSON object a line, on standard error. Keys, queries and cells are never logged."""

import logging
import traceback
from datetime import UTC, datetime
from typing import Any

import orjson

log = logging.getLogger("oddsmith")


class Bug(Exception):
    """An unexpected exception as text, so that it can cross from a pool's process."""

    def __init__(self, kind: str, message: str, stack: list[str]) -> None:
        super().__init__(kind, message, stack)
        self.kind, self.message, self.stack = kind, message, stack

    @classmethod
    def of(cls, error: BaseException) -> "Bug":
        if isinstance(error, Bug):
            return error
        stack = [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in traceback.extract_tb(error.__traceback__)]
        return cls(type(error).__name__, ascii(error), stack)


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry: dict[str, Any] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "event": record.getMessage().strip(),
            "pid": record.process,
            **getattr(record, "fields", {}),
        }
        if record.exc_info and (error := record.exc_info[1]):
            bug = Bug.of(error)
            entry |= {"exception": bug.kind, "stack": bug.stack}
            if log.isEnabledFor(logging.DEBUG):  # An exception's message may quote the data.
                entry["message"] = bug.message
        return orjson.dumps(entry).decode()


def event(name: str, level: int = logging.INFO, error: BaseException | None = None, **fields: object) -> None:
    given = {key: value for key, value in fields.items() if value is not None}
    log.log(level, name, exc_info=error, extra={"fields": given})


def log_config(level: str) -> dict[str, Any]:
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"json": {"()": JsonFormatter}},
        "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json"}},
        "root": {"handlers": ["stderr"], "level": "WARNING"},
        "loggers": {
            "oddsmith": {"level": level.upper()},
            "uvicorn.error": {"level": "WARNING"},
            "python_multipart": {"level": "CRITICAL"},  # Its warnings quote the body.
        },
    }
