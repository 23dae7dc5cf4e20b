"""The bytes that cross the network while a Dask cluster trains."""

import os
import re
import subprocess
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import median
from typing import Any

import dask

from benchmarks.harness.clusters import cluster
from benchmarks.harness.report import Results
from benchmarks.harness.sources import TARGET, Source
from benchmarks.harness.timing import Mode
from oddsmith.cluster.dask_parts import name_of, on_cluster
from oddsmith.core.parts import Parts
from oddsmith.schemas.limits import Limits
from oddsmith.schemas.options import TrainOptions
from oddsmith.tables import RequiredColumns
from oddsmith.tables.sources.source import open_source
from oddsmith.training.pipeline import train

PASSES = {"block_point": "A gradient", "block_curvature": "A Hessian", "tally_block": "The scores"}
NOTE = """TCP payload on every connection among the client, the scheduler and two workers, as Linux counts it, with
Dask's own messages. 54 coefficients and `folds=0`. A pass's figure is the median of its kind. Work stealing, by which
Dask moves a part to a worker that would be idle, is off."""


@dataclass(frozen=True)
class _Metered:
    """Parts that note the traffic of each pass, by the name of its job."""

    parts: Parts[Any]
    processes: Collection[int]
    traffic: dict[str, list[int]]

    distributed = True

    def total(self, job: Callable[[Any], Any]) -> Any:
        before = _received(self.processes)
        result = self.parts.total(job)
        self.traffic[name_of(job)].append(_received(self.processes) - before)
        return result

    def map(self, job: Callable[[Any], Any]) -> "_Metered":
        return replace(self, parts=self.parts.map(job))

    def split(self, job: Callable[[Any], Sequence[Any]]) -> "_Metered":
        return replace(self, parts=self.parts.split(job))

    def keep(self) -> "_Metered":
        return replace(self, parts=self.parts.keep())


def prepare(mode: Mode) -> None:
    for source in _sources(mode):
        source.typed_bytes()


def run(mode: Mode) -> Iterator[Results]:
    with dask.config.set({"distributed.scheduler.work-stealing": False}), cluster() as client:
        processes = {os.getpid(), *client.run(os.getpid).values()}
        rows = [_measure(source, client.scheduler.address, processes) for source in _sources(mode)]
    yield Results("Network traffic", ["Rows", "Parts", *PASSES.values(), "The whole training"], rows, NOTE)


def _sources(mode: Mode) -> list[Source]:
    return [Source(4, 20_000)] if mode.quick else [Source(8, 50_000), Source(8, 500_000), Source(64, 50_000)]


def _measure(source: Source, scheduler: str, processes: Collection[int]) -> list[str]:
    opened = open_source(str(source.folder), [str(source.folder)], RequiredColumns(()), Limits())
    traffic: dict[str, list[int]] = defaultdict(list)
    with on_cluster(scheduler, opened.parts(1)) as parts:
        before = _received(processes)
        options = TrainOptions(target=TARGET, folds=0)
        train(_Metered(parts, processes, traffic), opened.head(), options, "", Limits(), lambda _: None)
        whole = _received(processes) - before
    sizes = [*(median(traffic[name]) for name in PASSES), whole]
    return [f"{source.row_count:,}", str(source.file_count), *(f"{size / 1000:,.0f} kB" for size in sizes)]


def _received(processes: Collection[int]) -> int:
    """Over the open connections of these processes. Dask keeps its connections open."""
    sockets = subprocess.run(["ss", "-tinpOH"], capture_output=True, text=True, check=True).stdout
    found = re.findall(r"pid=(\d+),.* bytes_received:(\d+)", sockets)
    return sum(int(size) for process, size in found if int(process) in processes)
