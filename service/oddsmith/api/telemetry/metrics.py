"""Prometheus metrics. A request only appends to a list; a periodic flush adds those up and writes this worker's totals
to a file; a scrape sums the files of all workers.
"""

import os
import secrets
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import numpy as np
import orjson
import psutil
from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector

from oddsmith.core.arrays import Floats
from oddsmith.schemas.notices import Notice

Series = tuple[str, ...]
"""A metric's name, then the values of its labels."""

LATENCY_BOUNDS = (0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 2.5, 10, 60, 300)
SCORE_BOUNDS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 1)


class Family(NamedTuple):
    kind: str
    """A `flag` is a gauge that is 1 if it is so in any worker."""
    labels: tuple[str, ...]
    help: str
    bounds: Sequence[float] = ()


FAMILIES = {
    "requests": Family("counter", ("route", "status"), "Requests answered."),
    "request_seconds": Family("histogram", ("route",), "Time taken to answer.", LATENCY_BOUNDS),
    "rows_scored": Family("counter", ("alias",), "Rows given a probability; alias is empty for calls by id."),
    "scores": Family("histogram", ("alias",), "Probabilities given.", SCORE_BOUNDS),
    "notices": Family("counter", ("alias", "code"), "Rows that a prediction's notices concern."),
    "queued": Family("gauge", ("pool",), "Requests waiting for a pool."),
    "running": Family("gauge", ("pool",), "Requests running in a pool."),
    "cached_models": Family("gauge", (), "Models kept ready."),
    "cached_bytes": Family("gauge", (), "Their estimated size."),
    "ledger_failing": Family("flag", (), "1 while predictions cannot be recorded."),
    "alerts": Family("flag", ("alias", "code", "column"), "1 while the alert is raised, in the newest two weeks."),
}


def histogram(values: Floats, bounds: Sequence[float]) -> Floats:
    """How many values fall up to each bound and beyond the last, and then their sum. NaN is no value."""
    up_to = [np.count_nonzero(values <= bound) for bound in (*bounds, np.inf)]
    return np.append(np.diff(up_to, prepend=0), np.nansum(values))


class Metrics:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        self._folder = folder
        self._file = folder / f"{os.getpid()}-{secrets.token_hex(4)}.json"
        self._totals: dict[Series, Floats] = {}
        self._written = b""
        self._notices: Counter[tuple[str, str]] = Counter()
        self.latencies: defaultdict[tuple[str, int], list[float]] = defaultdict(list)
        """By route and status."""
        self._scores: defaultdict[str, list[Floats]] = defaultdict(list)

    def count_prediction(self, alias: str, probabilities: Floats, notices: Iterable[Notice]) -> None:
        self._scores[alias].append(probabilities)
        for notice in notices:
            self._notices[alias, notice.code] += notice.count or 1

    def flush(self, gauges: dict[Series, int]) -> None:
        for (route, status), seconds in self.latencies.items():
            self._add(("requests", route, str(status)), len(seconds))
            self._add(("request_seconds", route), histogram(np.array(seconds), LATENCY_BOUNDS))
        for alias, scores in self._scores.items():
            counted = histogram(np.concatenate(scores), SCORE_BOUNDS)
            self._add(("scores", alias), counted)
            self._add(("rows_scored", alias), counted[:-1].sum())
        for labels, count in self._notices.items():
            self._add(("notices", *labels), count)
        for pending in (self.latencies, self._scores, self._notices):
            pending.clear()

        entries = [*self._totals.items(), *((series, [value]) for series, value in gauges.items())]
        content = orjson.dumps(entries, option=orjson.OPT_SERIALIZE_NUMPY)
        if content != self._written:
            with suppress(OSError):  # A full disk delays the figures, and fails no request.
                partial = self._file.with_suffix(".partial")
                partial.write_bytes(content)
                partial.replace(self._file)
                self._written = content

    def scrape(self) -> bytes:
        registry = CollectorRegistry()
        registry.register(_Workers(self._folder))
        return generate_latest(registry)

    def _add(self, series: Series, amount: float | Floats) -> None:
        self._totals[series] = self._totals.get(series, np.zeros(1)) + amount


class _Workers(Collector):
    """The sum over workers. One that has died keeps its counts, and loses its gauges."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def collect(self) -> Iterator[Metric]:
        totals: dict[str, dict[Series, Floats]] = {name: {} for name in FAMILIES}
        for file in self._folder.glob("*.json"):
            alive = psutil.pid_exists(int(file.name.partition("-")[0]))
            for (name, *labels), values in orjson.loads(file.read_bytes()):
                kind = FAMILIES[name].kind
                if alive or kind not in ("gauge", "flag"):
                    join = np.maximum if kind == "flag" else np.add
                    totals[name][tuple(labels)] = join(totals[name].get(tuple(labels), np.zeros(1)), values)
        for name, family in FAMILIES.items():
            yield _metric(f"oddsmith_{name}", family, sorted(totals[name].items()))


def _metric(name: str, family: Family, samples: list[tuple[Series, Floats]]) -> Metric:
    if family.kind == "histogram":
        histograms = HistogramMetricFamily(name, family.help, labels=family.labels)
        edges = [*(str(float(bound)) for bound in family.bounds), "+Inf"]
        for labels, values in samples:
            histograms.add_metric(labels, list(zip(edges, accumulate(values[:-1]), strict=True)), values[-1])
        return histograms
    kind = CounterMetricFamily if family.kind == "counter" else GaugeMetricFamily
    metric = kind(name, family.help, labels=family.labels)
    for labels, values in samples:
        metric.add_metric(labels, values[0])
    return metric
