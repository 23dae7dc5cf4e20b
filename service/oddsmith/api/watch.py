"""Looks after the ledger in the background: rolls up its days, keeps the alert gauges current, and forgets the old."""

from contextlib import suppress
from math import inf
from time import monotonic

from oddsmith.api.model_cache import ModelCache
from oddsmith.api.pool import ledger_tasks
from oddsmith.api.pool.pool import Pool
from oddsmith.api.telemetry.metrics import Series
from oddsmith.errors import OddsmithError

ROUND_SECONDS = 60
REST, MAX_REST_SECONDS = 10, 600
"""After a round it rests at least so many times as long as that took."""


class Watch:
    def __init__(self, model_cache: ModelCache, pool: Pool, forgets: bool) -> None:
        self._model_cache, self._pool, self._forgets = model_cache, pool, forgets
        self._due = self._rested = -inf
        self.gauges: dict[Series, int] = {}

    def wake(self) -> None:
        self._due = -inf

    async def look(self) -> None:
        started, aliases = monotonic(), self._model_cache.recording
        if not (aliases or self._forgets):
            self.gauges = {}
        elif started >= max(self._due, self._rested):
            self._due = started + ROUND_SECONDS
            with suppress(OddsmithError):  # The recorder reports such a database. What has been rolled up is kept.
                found = await self._pool.run(ledger_tasks.look_after, aliases)
                self.gauges = {("alerts", *labels): value for labels, value in found.items()}
            self._rested = monotonic() + min(REST * (monotonic() - started), MAX_REST_SECONDS)
