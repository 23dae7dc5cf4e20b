"""A Dask cluster on loopback, the same for us and for dask-ml."""

import logging
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from distributed import Client, LocalCluster

HOST = "127.0.0.1"
WORKERS = 2


@contextmanager
def cluster(worker_bytes: int | None = None) -> Iterator[Client]:
    """Two worker processes of one thread each. One that passes 95% of its memory is killed."""
    with (
        tempfile.TemporaryDirectory() as folder,
        LocalCluster(
            host=HOST,
            dashboard_address=f"{HOST}:0",
            scheduler_kwargs={"dashboard": False},
            n_workers=WORKERS,
            threads_per_worker=1,
            memory_limit=worker_bytes or 0,
            local_directory=folder,
            silence_logs=logging.ERROR,
        ) as started,
        Client(started) as client,
    ):
        yield client
