"""Training on a Dask cluster, beside dask-ml on a table that both can hold."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from distributed import Client

from benchmarks.harness import WORK
from benchmarks.harness.clusters import cluster
from benchmarks.harness.environments import NUMERICS, Environment
from benchmarks.harness.report import ABSENT, Results, duration, ratio
from benchmarks.harness.servers import Server, oddsmith
from benchmarks.harness.sources import CATEGORIES, NUMBERS, TARGET, Source
from benchmarks.harness.tables import kept
from benchmarks.harness.timing import Mode, best_time, require_close

DASK_ML = Environment(
    "dask-ml",
    (*NUMERICS, "dask[distributed,dataframe]==2026.11.0", "pyarrow==27.0.0", "dask-ml==2025.1.0", "dask-glm==0.4.0"),
)
WARM_UP = Source(4, 2_000)
SHAPES = {"8 numbers, categories of 40 and 7": True, "8 numbers": False}

NOTE = """From Parquet files to coefficients, on two warm workers of one thread each. Oddsmith's time is the whole
POST /train with `folds=0`: it includes the study of each column, standard errors and the training metrics. dask-ml is
told the levels, means and scales, and holds its dense matrix in memory. It runs the faster of its newton and lbfgs
solvers, at the loosest tolerance that brings the first file's probabilities within 1e-6 of the optimum.
The aim is 2×."""


@contextmanager
def service_on(client: Client) -> Iterator[Server]:
    """The service and the workers have trained once, on a small source."""
    variables = {"ODDSMITH_SOURCES": str(WORK / "tables"), "ODDSMITH_DASK_SCHEDULER": client.scheduler.address}
    with oddsmith(variables=variables) as server:
        train(server, WARM_UP)
        client.run(_import_oddsmith)
        yield server


def train(server: Server, source: Source, **options: object) -> Any:
    return server.post("/train", source=source.folder, target=TARGET, **{"folds": 0, **options})


def prepare(mode: Mode) -> None:
    for source, _, categories in _cases(mode):
        _optimum(source, categories)
        if not mode.ours:
            _race(source, categories, runs=1)


def run(mode: Mode) -> Iterator[Results]:
    cases, rows = _cases(mode), []
    with cluster() as client, service_on(client) as server:
        times = [_our_seconds(server, source, categories, mode) for source, _, categories in cases]
    for (source, title, categories), ours in zip(cases, times, strict=True):
        peer = {} if mode.ours else _race(source, categories, min(mode.runs, 2))
        settings = "{}, {:g}".format(*peer["settings"]) if peer else ABSENT
        seconds = map(duration, (ours, peer.get("seconds"), peer.get("fitting")))
        rows.append([f"{source.row_count:,} × {title}", *seconds, settings, ratio(peer.get("seconds"), ours)])
    headings = ["Table", "Oddsmith", "dask-ml", "Its fit alone", "Its settings", "Against dask-ml"]
    yield Results("On a cluster", headings, rows, NOTE)


def _cases(mode: Mode) -> list[tuple[Source, str, bool]]:
    sources = [Source(4, 20_000)] if mode.quick else [Source(8, 500_000), Source(24, 500_000)]
    return [(source, *shape) for source in sources for shape in SHAPES.items()]


def _import_oddsmith() -> None:
    import oddsmith.training.pipeline  # noqa: F401


def _our_seconds(server: Server, source: Source, categories: bool, mode: Mode) -> float:
    optimum = np.load(_optimum(source, categories))

    def check(model: Any) -> None:
        predicted = server.post(f"/models/{model['id']}/predict", source.folder / "0000.parquet")
        require_close(predicted["probabilities"], optimum, "Our probabilities")

    features = [*NUMBERS, *(CATEGORIES if categories else ())]
    return best_time(partial(train, server, source, features=features), min(mode.runs, 2), check, budget=20)


def _optimum(source: Source, categories: bool) -> Path:
    write = partial(DASK_ML.call, "benchmarks.peers.dask_fitters.write_optimum", folder=source.folder)
    return kept(
        f"{source.folder.name}-{categories:d}-optimum.npy", lambda path: write(categories=categories, path=path)
    )


def _race(source: Source, categories: bool, runs: int) -> dict[str, Any]:
    """Times dask-ml, and remembers its settings for next time."""
    file = WORK / f"race-{source.folder.name}-{categories:d}.json"
    last = json.loads(file.read_text()) if file.exists() else {}
    result: dict[str, Any] = DASK_ML.call(
        "benchmarks.peers.dask_fitters.race",
        folder=source.folder,
        categories=categories,
        optimum=_optimum(source, categories),
        known=last["settings"] if last.get("pins") == list(DASK_ML.pins) else None,
        runs=runs,
    )
    file.write_text(json.dumps({"pins": DASK_ML.pins, "settings": result["settings"]}))
    return result
