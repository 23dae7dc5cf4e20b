"""Commits small predictions to the ledger before they are answered. Those that arrive during one commit share the next.

A thread does the writing, and nobody waits long for it: a prediction that cannot be recorded is answered all the same.
"""

import asyncio
import logging
import threading
from contextlib import suppress
from queue import SimpleQueue
from time import monotonic

from oddsmith.api.telemetry.logs import event
from oddsmith.deployment.monitoring.recording import LOCK_SECONDS, SILENT, SILENT_SECONDS
from oddsmith.errors import OddsmithError
from oddsmith.store.ledger import LazyLedger
from oddsmith.store.ledger.records import Record

FAILING_LOCK_SECONDS = 0.02
"""How long a commit waits for a lock once the last one has failed."""
QUIET_TURNS, MAX_TURNS, FULL_BATCH = 5, 16, 32
"""In turns of the event loop. A small request takes four from its arrival to its record."""
PROBE_SECONDS, FAILING_PROBE_SECONDS = 5.0, 1.0

Answer = asyncio.Future[OddsmithError | None]


class Recorder:
    def __init__(self, ledger: LazyLedger) -> None:
        self._ledger = ledger
        self._loop = asyncio.get_running_loop()
        self._records: list[Record] = []
        self._waiting: list[Answer] = []
        self._writing: list[Answer] = []
        self._busy = False
        self._began = self._ended = -PROBE_SECONDS
        self._batches: SimpleQueue[tuple[list[Record], float]] | None = None
        self.failure: OddsmithError | None = None
        """Of the last attempt."""

    def record(self, records: list[Record]) -> Answer:
        """None once they are committed, or else why they are not."""
        answer: Answer = self._loop.create_future()
        if self._busy and self.failure is SILENT:
            answer.set_result(SILENT)
            return answer
        self._records += records
        self._waiting.append(answer)
        if not self._busy:
            self._busy, self._began = True, monotonic()
            self._loop.call_soon(self._gather, 0, 0)
        return answer

    def tick(self, in_use: bool) -> None:
        """Gives up on a silent database, and tries an idle one, so that health is known without any prediction."""
        if self._busy:
            if monotonic() - self._began > SILENT_SECONDS:
                self.note(SILENT)
                _answer([*self._writing, *self._waiting], SILENT)
                self._records, self._waiting = [], []
        elif not in_use:
            self.failure = None
        elif monotonic() - self._ended > (FAILING_PROBE_SECONDS if self.failure else PROBE_SECONDS):
            self.record([])

    def note(self, failure: OddsmithError | None) -> None:
        if failure and not self.failure:
            event("ledger unavailable", logging.WARNING, detail=failure.detail)
        elif self.failure and not failure:
            event("ledger available")
        self.failure, self._ended = failure, monotonic()

    def _gather(self, turns: int, quiet: int, seen: int = 0) -> None:
        """A commit costs as much as several rows, so the requests that are already under way are let in first."""
        quiet = quiet + 1 if len(self._waiting) == seen else 0
        if quiet < QUIET_TURNS and turns < MAX_TURNS and len(self._records) < FULL_BATCH:
            self._loop.call_soon(self._gather, turns + 1, quiet, len(self._waiting))
        else:
            self._hand_over()

    def _hand_over(self) -> None:
        if self._batches is None:
            self._batches = SimpleQueue()
            threading.Thread(target=self._write, args=[self._batches], name="ledger", daemon=True).start()
        self._batches.put((self._records, FAILING_LOCK_SECONDS if self.failure else LOCK_SECONDS))
        self._writing, self._waiting, self._records, self._began = self._waiting, [], [], monotonic()

    def _write(self, batches: SimpleQueue[tuple[list[Record], float]]) -> None:
        while True:
            records, patience = batches.get()
            failure = None
            try:
                if records:
                    self._ledger.open().append(records, patience)
                else:
                    self._ledger.open().probe(patience)
            except OddsmithError as error:
                failure = error
            except Exception as error:
                event("fault", logging.ERROR, error)
                failure = OddsmithError("The log has the fault.")
            with suppress(RuntimeError):  # The loop has closed.
                self._loop.call_soon_threadsafe(self._written, failure)

    def _written(self, failure: OddsmithError | None) -> None:
        self.note(failure)
        _answer(self._writing, failure)
        if self._waiting:
            self._gather(0, 0)
        else:
            self._busy = False


def _answer(answers: list[Answer], failure: OddsmithError | None) -> None:
    for answer in answers:
        if not answer.done():
            answer.set_result(failure)
