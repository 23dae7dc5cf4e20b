"""The ledger: what each alias predicted, and what then happened. It is in SQLite or PostgreSQL.

SQLAlchemy is slow to import, so nothing here loads it until a ledger is first used.
"""

import threading
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from oddsmith.errors import InvalidOption
from oddsmith.store.ledger.records import Span

if TYPE_CHECKING:
    from oddsmith.store.ledger.queries import Ledger

FILE_NAME = "ledger.sqlite"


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

    def has_cases(self, alias: str) -> bool:
        """Blocks."""
        return self.may_exist and bool(list(self.open().predictions(alias, None, Span(), None, 1)))

    def load(self) -> None:
        """Imports the libraries, for a caller that is about to time the database."""
        import_module("oddsmith.store.ledger.queries")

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
