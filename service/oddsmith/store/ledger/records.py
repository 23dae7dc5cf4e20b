"""What is written to the ledger, and its times."""

import time
from datetime import UTC, datetime
from functools import lru_cache
from typing import NamedTuple

Record = tuple[str, str, str, str, str, float, float, str, str | None]
"""A prediction to be written: alias, row_id, at, recorded_at, model, probability, threshold, inputs and timezone."""


class Span(NamedTuple):
    """From `start`, and before `end`. Like every time in the ledger, they are in UTC and have no zone."""

    start: datetime | None = None
    end: datetime | None = None


def now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None)


def stamp_now() -> str:
    """`stamp(now())`, which is quick enough for every prediction."""
    seconds, microseconds = divmod(time.time_ns() // 1000, 1_000_000)
    return f"{_second(seconds)}.{microseconds:06}"


@lru_cache(maxsize=1)
def _second(seconds: int) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(seconds))


def stamp(moment: datetime) -> str:
    """As SQLite holds a time, and PostgreSQL reads one."""
    return moment.isoformat(" ", "microseconds")
