"""The parts of one worker, put together, with the chores that keep them current."""

import asyncio
import gc
import importlib
import logging
import os
import signal
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, closing, suppress
from pathlib import Path

from oddsmith.api.http.exchange import StallWatch, stop
from oddsmith.api.http.spool import ScratchSpace
from oddsmith.api.http.uploads import Uploads
from oddsmith.api.model_cache import ModelCache
from oddsmith.api.pool.launcher import Launcher
from oddsmith.api.pool.pool import Pool
from oddsmith.api.recorder import Recorder
from oddsmith.api.scorer import Scorer
from oddsmith.api.scratch import scratch_folder
from oddsmith.api.settings import Settings
from oddsmith.api.telemetry.logs import event
from oddsmith.api.telemetry.metrics import Metrics, Series
from oddsmith.api.trainer import Trainer
from oddsmith.api.watch import Watch
from oddsmith.deployment.monitoring.shelf import Shelf
from oddsmith.errors import Unavailable
from oddsmith.store import Store, open_blobs
from oddsmith.store.ledger import LazyLedger

TICK_SECONDS = 0.25
"""How often a worker reads the aliases, publishes its metrics and looks for stalled uploads."""
EXPIRY_SECONDS = 3600
STORE_THREADS = 64
"""They mostly wait, so their number does not follow the cores'."""


class Service:
    def __init__(self, settings: Settings, metrics_folder: Path, uploads_folder: Path, launcher: Launcher) -> None:
        limits = settings.limits()
        self.settings = settings
        self.ledger = LazyLedger(settings.store, settings.database)
        self.store = Store(open_blobs(settings.store), settings.job_lease_seconds, self.ledger)
        self.model_cache = ModelCache(self.store, settings.model_cache_bytes)
        self.recorder = Recorder(self.ledger)
        self.shelf = Shelf(self.store.models)
        self.metrics = Metrics(metrics_folder)
        self.stalls = StallWatch(settings.stall_seconds)
        self.scratch = ScratchSpace(uploads_folder, max(settings.max_scratch_bytes, settings.max_file_bytes))
        self.uploads = Uploads(self.scratch, limits)
        # Two pools, so that a batch of predictions never waits for a training.
        self.training_pool = Pool("training", settings, launcher)
        self.scoring_pool = Pool("scoring", settings, launcher)
        self.trainer = Trainer(
            self.store, self.model_cache, self.training_pool, self.scoring_pool, self.uploads, self.ledger, settings
        )
        self.scorer = Scorer(self.model_cache, self.scoring_pool, self.uploads, self.metrics, limits, self.recorder)
        self.watch = Watch(self.model_cache, self.scoring_pool, bool(settings.ledger_days) and self.ledger.may_exist)
        self._parent = os.getppid()

    def publish_metrics(self) -> None:
        gauges: dict[Series, int] = {
            ("cached_models",): len(self.model_cache.models),
            ("cached_bytes",): self.model_cache.size,
            ("ledger_failing",): int(self.recorder.failure is not None),
            **self.watch.gauges,
        }
        for pool in (self.training_pool, self.scoring_pool):
            gauges["queued", pool.name] = pool.places - pool.running
            gauges["running", pool.name] = pool.running
        self.metrics.flush(gauges)

    async def tick(self) -> None:
        self.stalls.sweep()
        self.recorder.tick(bool(self.model_cache.recording))
        self.publish_metrics()
        if self.settings.workers > 1 and os.getppid() != self._parent:  # Its supervisor was killed: free the port.
            signal.raise_signal(signal.SIGTERM)

    async def expire_jobs(self) -> None:
        with suppress(Unavailable):
            await asyncio.to_thread(self.store.jobs.expire, self.settings.job_keep_seconds)


@asynccontextmanager
async def running(settings: Settings, scratch: Path, launcher: Launcher) -> AsyncIterator[Service]:
    """`scratch` is a folder that all workers share."""
    with scratch_folder(scratch, "uploads") as uploads_folder, closing(launcher):
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(STORE_THREADS, "store"))
        service = Service(settings, scratch / "metrics", uploads_folder, launcher)
        chores = [
            asyncio.create_task(_repeat(service.tick, TICK_SECONDS)),
            asyncio.create_task(_repeat(service.model_cache.keep_fresh, TICK_SECONDS)),
            asyncio.create_task(_repeat(service.watch.look, TICK_SECONDS)),
            asyncio.create_task(_repeat(service.expire_jobs, EXPIRY_SECONDS)),
            asyncio.create_task(asyncio.to_thread(_warm_up)),
        ]
        try:
            yield service
        finally:
            await service.trainer.finish(settings.shutdown_seconds)
            await asyncio.gather(*map(stop, chores), service.training_pool.close(), service.scoring_pool.close())
            service.publish_metrics()


def _warm_up() -> None:
    importlib.import_module("pandas")  # pyarrow would, on the event loop, during the first prediction from CSV.
    gc.freeze()  # Collections then skip the libraries' objects, and stay too short to show in the latency.


async def _repeat(chore: Callable[[], Awaitable[None]], seconds: float) -> None:
    while True:
        try:
            await chore()
        except Exception as error:
            event("fault", logging.ERROR, error)
        await asyncio.sleep(seconds)
