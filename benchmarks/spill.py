"""50 million rows on two Dask workers whose memory together is smaller than the table."""

import os
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.cluster import service_on, train
from benchmarks.harness.clusters import WORKERS, cluster
from benchmarks.harness.report import Results, duration, megabytes
from benchmarks.harness.sources import Source, true_coefficient, width
from benchmarks.harness.timing import Mode, require

WORKER_BYTES = 10**9
NOTE = """One POST /train with `folds=0`, on 8 numbers and categories of 40 and 7 levels. The table's size is that of
its Arrow columns. What does not fit goes to disk, where the system's file cache may still hold it. No worker
may die, and every coefficient must be within 5 standard errors of the one that the rows were drawn from."""


def prepare(mode: Mode) -> None:
    _source(mode).typed_bytes()


def run(mode: Mode) -> Iterator[Results]:
    source = _source(mode)
    size = source.typed_bytes()
    require(mode.quick or size > WORKERS * WORKER_BYTES, "The table fits in the workers' memory")
    with cluster(WORKER_BYTES) as client, service_on(client) as server:
        workers = client.run(os.getpid)
        start = time.perf_counter()
        model = train(server, source)
        seconds = time.perf_counter() - start
        require(client.run(os.getpid) == workers, "A worker died")
        peak = sum(map(_peak_bytes, workers.values()))

    require(model["row_count"] == source.row_count, "Some rows were not used")
    require(len(model["coefficients"]) == width(categories=True), "Some coefficients are missing")
    for row in model["coefficients"][1:]:
        error = row["estimate"] - true_coefficient(row["feature"], row["level"])
        require(abs(error) < 5 * row["std_error"], f"{row['term']} is off by {error:.2g}")
    sizes = map(megabytes, (size, WORKERS * WORKER_BYTES, peak))
    headings = ["Rows", "The table", "The workers' limits together", "Their peaks together", "Steps", "Time"]
    row = [f"{source.row_count:,}", *sizes, str(model["fit"]["iterations"]), duration(seconds)]
    yield Results("A table larger than the cluster's memory", headings, [row], NOTE)


def _source(mode: Mode) -> Source:
    return Source(4, 20_000) if mode.quick else Source(100, 500_000)


def _peak_bytes(process: int) -> int:
    status = dict(line.split(":", 1) for line in Path(f"/proc/{process}/status").read_text().splitlines())
    return int(status["VmHWM"].split()[0]) * 1024
