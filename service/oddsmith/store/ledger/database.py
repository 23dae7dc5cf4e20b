"""Connections, transactions and upgrades: all that differs between SQLite and PostgreSQL."""

import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from oddsmith.errors import DiskFull, NewerFormat, Unavailable
from oddsmith.store.folder import Folder
from oddsmith.store.ledger.tables import REVISION

PATIENCE = 10.0
"""Seconds to wait for a lock, where no prediction is waiting."""
POLL_SECONDS = 0.0005
UPGRADE_LOCK = 0x6F6464736D697468
_SQLITE_SETTINGS = (
    "page_size = 2048",  # Each new id rewrites one page of an index.
    "journal_mode = WAL",
    "wal_autocheckpoint = 8000",
    "synchronous = FULL",  # A commit outlasts a power cut.
    "secure_delete = ON",
    "cache_size = -16000",
    "journal_size_limit = 67108864",
)
_POSTGRES_SETTINGS = {"connect_timeout": 2, "tcp_user_timeout": 5000, "keepalives_idle": 5}
_STATES = {"SQLITE_BUSY": "is locked", "LockNotAvailable": "is locked", "ConnectionTimeout": "does not answer"}
_POOL: dict[str, Any] = {"pool_size": 4, "max_overflow": 12, "pool_timeout": PATIENCE, "hide_parameters": True}


class Database:
    def __init__(self, location: Path | str) -> None:
        self.is_sqlite = isinstance(location, Path)
        self.placeholder = "?" if self.is_sqlite else "%s"
        if isinstance(location, Path):
            # SQLite waits for a lock in ever longer sleeps, and would miss the gaps between a large file's commits.
            self._readers, self._writers = _sqlite(location, PATIENCE), _sqlite(location, 0)
        else:
            self._readers, self._writers = _postgres(location), _postgres(location)  # No read can hold up a write.
        self._driver_error: type[Exception] = self._writers.dialect.loaded_dbapi.Error
        self._file: tuple[Path, int] | None = None
        self._upgrade()
        if isinstance(location, Path):
            self._file = location, location.stat().st_ino

    def upsert(self, table: sa.Table) -> postgresql.Insert | sqlite.Insert:
        return sqlite.insert(table) if self.is_sqlite else postgresql.insert(table)

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        with self._errors(), self._readers.connect() as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """One transaction. Keep it short: in SQLite, predictions wait for it."""
        with self._errors(), self._writers.begin() as connection:
            self._begin(connection.connection.cursor(), PATIENCE)
            yield connection

    @contextmanager
    def appending(self, patience: float) -> Iterator[Any]:
        """A transaction on the driver's own cursor. SQLAlchemy's layers would cost more than a small commit does."""
        with self._errors(), closing(self._writers.raw_connection()) as connection:
            cursor = connection.cursor()
            self._begin(cursor, patience)
            yield cursor
            connection.commit()

    def give_way(self) -> None:
        """Between the transactions of a long job: lets in a writer that is waiting."""
        if self.is_sqlite:
            time.sleep(4 * POLL_SECONDS)

    def purge(self) -> None:
        """SQLite has overwritten what was deleted, but its log still holds the earlier pages."""
        if not self.is_sqlite:
            return
        deadline = time.monotonic() + PATIENCE
        with self._errors(), self._writers.connect() as connection:
            while connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()[0]:
                if time.monotonic() > deadline:
                    raise Unavailable(
                        "The rows are deleted, but a long read keeps them in the ledger's log. Send this again."
                    )
                time.sleep(0.01)

    def _begin(self, cursor: Any, patience: float) -> None:
        if self._file and not _is_in_place(*self._file):  # SQLite would go on writing to a file that has no name.
            raise Unavailable("The ledger's file has been removed or replaced. Put it back, or restart the service.")
        if self.is_sqlite:
            _when_free(cursor.execute, "BEGIN IMMEDIATE", patience)
        else:
            cursor.execute(f"SET LOCAL lock_timeout = {max(int(1000 * patience), 1)}")

    @contextmanager
    def _errors(self) -> Iterator[None]:
        """A driver's message may quote a cell or an address, so only its kind is passed on."""
        try:
            yield
        except (sa.exc.DBAPIError, sa.exc.TimeoutError, self._driver_error) as error:
            cause = getattr(error, "orig", error)
            kind = getattr(cause, "sqlite_errorname", type(cause).__name__)
            if kind in ("SQLITE_FULL", "DiskFull"):
                raise DiskFull("The disk that holds the ledger is full.") from error
            state = _STATES.get(kind, f"cannot be used ({kind})")
            raise Unavailable(f"The ledger's database {state}.") from error

    def _upgrade(self) -> None:
        """Of the workers that start together, one upgrades, and the others then find nothing to do."""
        with self.reading() as connection:
            if sa.inspect(connection).has_table("ledger_version"):
                found = connection.exec_driver_sql("SELECT version_num FROM ledger_version").scalar_one()
                if found == REVISION:
                    return
                if int(found) > int(REVISION):
                    raise NewerFormat("A later version of Oddsmith has upgraded the ledger. Upgrade this one too.")
        from alembic import command, config

        settings = config.Config()
        settings.set_main_option("script_location", str(Path(__file__).with_name("revisions")).replace("%", "%%"))
        with self.writing() as connection:
            if not self.is_sqlite:
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(UPGRADE_LOCK)))
            settings.attributes["connection"] = connection
            command.upgrade(settings, REVISION)


def _is_in_place(path: Path, inode: int) -> bool:
    with suppress(OSError):
        return path.stat().st_ino == inode
    return False


def _when_free(execute: Callable[[str], object], statement: str, patience: float) -> None:
    deadline = time.monotonic() + patience
    while True:
        try:
            execute(statement)
            return
        except sqlite3.OperationalError as error:
            if not error.sqlite_errorname.startswith("SQLITE_BUSY") or time.monotonic() > deadline:
                raise
        time.sleep(POLL_SECONDS)


def _sqlite(path: Path, timeout: float) -> sa.Engine:
    def connect() -> sqlite3.Connection:
        Folder(path.parent).check_there()  # A new ledger would make a vanished store pass for an empty one.
        connection = sqlite3.connect(path, timeout, isolation_level=None, check_same_thread=False)
        for setting in _SQLITE_SETTINGS:
            _when_free(connection.execute, f"PRAGMA {setting}", PATIENCE)
        return connection

    return sa.create_engine("sqlite://", creator=connect, poolclass=sa.QueuePool, pool_use_lifo=True, **_POOL)


def _postgres(location: str) -> sa.Engine:
    from oddsmith.store.ledger.postgres import WatchedConnection  # psycopg is an extra.

    try:
        url = sa.make_url(location).set(drivername="postgresql+psycopg")
    except (sa.exc.ArgumentError, ValueError):
        raise Unavailable("ODDSMITH_DATABASE is not a URL such as postgresql://user:password@host/name.") from None
    settings = {name: value for name, value in _POSTGRES_SETTINGS.items() if name not in url.query}
    engine = sa.create_engine(url, connect_args=settings, pool_pre_ping=True, **_POOL)
    sa.event.listen(engine, "do_connect", lambda _dialect, _record, _args, given: WatchedConnection.open(given))
    return engine
