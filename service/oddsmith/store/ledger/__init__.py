"""The ledger: what each alias predicted, and what then happened. It is in SQLite or PostgreSQL.

SQLAlchemy is slow to import, so nothing here loads it until a ledger is first used.
"""

import threading
import time
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from oddsmith.errors import InvalidOption

if TYPE_CHECKING:
    from oddsmith.store.ledger.queries import Ledger

FILE_NAME = "ledger.sqlite"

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


class LazyLedger:
    def __init__(self, store: str, database: str | None) -> None:
        self._url = database or (None if "://" in store else Path(store, FILE_NAME).absolute())
        self._ledger: Ledger | None = None
        self._lock = threading.Lock()

    @property
    def may_exist(self) -> bool:
        return self._url.exists() if isinstance(self._url, Path) else self._url is not None

    def check_configured(self, option: str = "row_id") -> None:
        if self._url is None:
            raise InvalidOption.about(
                f"`{option}` needs the ledger, and a store on S3 has no folder to keep it in.",
                "Have the operator set ODDSMITH_DATABASE to a PostgreSQL URL.",
                option=option,
            )

    def open(self) -> "Ledger":
        """Blocks. The first call creates or upgrades the tables."""
        if self._ledger is None:
            self.check_configured()
            assert self._url is not None
            from oddsmith.store.ledger.database import Database
            from oddsmith.store.ledger.queries import Ledger

            with self._lock:
                self._ledger = self._ledger or Ledger(Database(self._url))
        return self._ledger
