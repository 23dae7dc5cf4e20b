"""A PostgreSQL connection that gives up on a silent server, however long a live one may take over a query.

TCP's timeouts do not notice a frozen server, whose system still acknowledges packets, and a statement's timeout is kept
by the server itself. So a connection that has heard nothing for a while asks, on another, whether it is being served.
"""

from collections.abc import Generator
from contextlib import closing
from math import inf
from time import monotonic
from typing import Any, ClassVar, Self, TypeVar

import psycopg
from psycopg.errors import ConnectionTimeout

T = TypeVar("T")

QUIET_SECONDS = 2.0
SHUNNED_SECONDS = 1.0
"""After a server has let a connection time out, calls fail at once for so long: a queue of them waits only once."""
_IS_IDLE = "SELECT state LIKE 'idle%%' FROM pg_stat_activity WHERE pid = %s"


class _Connection(psycopg.Connection[Any]):
    """Gives up as soon as the server has been quiet for too long."""

    _shunned_until: ClassVar[dict[str, float]] = {}
    _settings: dict[str, Any]

    @classmethod
    def open(cls, settings: dict[str, Any]) -> Self:
        server = repr([settings.get(name) for name in ("host", "port", "dbname")])
        if monotonic() < cls._shunned_until.get(server, -inf):
            raise ConnectionTimeout
        try:
            connection = cls.connect(**settings)
        except ConnectionTimeout:
            cls._shunned_until[server] = monotonic() + SHUNNED_SECONDS
            raise
        connection._settings = settings
        return connection

    def wait(self, gen: Generator[Any, Any, T], *args: Any, **kwargs: Any) -> T:
        try:
            return super().wait(self._watched(gen), *args, **kwargs)
        except ConnectionTimeout:
            self.pgconn.finish()  # It then counts as broken, and leaves the pool.
            raise

    def _watched(self, steps: Generator[Any, Any, T]) -> Generator[Any, Any, T]:
        """psycopg resumes an operation when its socket is ready, and several times a second while it is not."""
        heard, served = monotonic(), True
        try:
            wanted = next(steps)
            while True:
                if ready := (yield wanted):
                    heard, served = monotonic(), True
                elif not served:  # Only now, since the answer may have come during the enquiry.
                    raise ConnectionTimeout
                elif monotonic() - heard > QUIET_SECONDS:
                    served, heard = self._is_served(), monotonic()
                wanted = steps.send(ready)
        except StopIteration as end:
            result: T = end.value
            return result

    def _is_served(self) -> bool:
        return False


class WatchedConnection(_Connection):
    """Waits for as long as the server answers others, and has not left this connection idle."""

    def _is_served(self) -> bool:
        try:
            with closing(_Connection.open(self._settings)) as other:
                return other.execute(_IS_IDLE, [self.info.backend_pid]).fetchone() != (True,)
        except ConnectionTimeout:
            return False
        except psycopg.Error:  # A refusal, as for too many connections, is a sign of life.
            return True
