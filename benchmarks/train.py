"""The whole POST /train, from the first byte sent to the durable 201."""

import json
import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks import fit
from benchmarks.harness import ROOT
from benchmarks.harness.environments import FITTING
from benchmarks.harness.report import ABSENT, Results, duration, ratio
from benchmarks.harness.scoring import warm_up
from benchmarks.harness.servers import Server, oddsmith
from benchmarks.harness.tables import Table, shapes
from benchmarks.harness.timing import Mode, best_time, require, require_close

ADMISSIONS = Path(os.environ.get("REFERENCE_DATA", ROOT.parent / "shared" / "data"), "admissions.csv")
CONTENDER = 1.5
"""Making the matrix is on the clock here, so solvers within this factor of the fastest bare fit are tried too."""

NOTE = """The script has its libraries loaded. It reads the same file with pandas's pyarrow engine and fits the peer
that `fit` last found fastest. The aims are 2× on CSV and 1.5× on Parquet, and that validation makes training at most 3×
as long."""


def prepare(mode: Mode) -> None:
    for table in shapes(mode).values():
        table.upload.stat()


def run(mode: Mode) -> Iterator[Results]:
    with oddsmith() as server:
        warm_up(server)
        rows = [_compare(server, table, mode) for table in shapes(mode).values()]
        headings = ["Table", "File", "folds=0", "Script", "Its solver", "Against it", "5 folds", "Over folds=0"]
        yield Results("POST /train", headings, rows, NOTE)
        yield _admissions(server, mode)


def training_seconds(server: Server, table: Table, runs: int, **options: object) -> float:
    train = partial(server.send, "POST", "/train", table.upload, **table.options, **options)
    return best_time(train, runs, table.check_model, budget=4)


def _compare(server: Server, table: Table, mode: Mode) -> list[str]:
    plain = training_seconds(server, table, mode.runs, folds=0)
    validated = training_seconds(server, table, min(mode.runs, 2))
    script, solver = (None, ABSENT) if mode.ours else _fastest_script(table, mode)
    against = [duration(script), solver, ratio(script, plain)]
    return [
        table.title,
        table.upload.suffix[1:],
        duration(plain),
        *against,
        duration(validated),
        ratio(validated, plain),
    ]


def _fastest_script(table: Table, mode: Mode) -> tuple[float, str]:
    raced = {name: each for name, each in (fit.last_race(table) or fit.race(table, 1)).items() if "seconds" in each}
    fastest = min(each["seconds"] for each in raced.values())
    times = FITTING.call(
        "benchmarks.peers.fitters.script",
        file=table.upload,
        categories=table.categories,
        optimum=table.optimum_file,
        tolerances={name: each["tolerance"] for name, each in raced.items() if each["seconds"] <= CONTENDER * fastest},
        runs=min(mode.runs, 2),
    )
    return min((seconds, name) for name, seconds in times.items())


def _admissions(server: Server, mode: Mode) -> Results:
    title, headings = "A small table with all defaults", ["Table", "Oddsmith", "Script", "Against it"]
    if not ADMISSIONS.exists():
        return Results(title, headings, [], "Not run: set REFERENCE_DATA to a folder that holds admissions.csv.")

    def check(reply: bytes) -> None:
        model = json.loads(reply)
        require_close(model["fit"]["log_likelihood"], -229.72, "The published log-likelihood", 0.005)
        require(model["validation"], "The model was not validated")

    runs = 10 * mode.runs
    ours = best_time(partial(server.send, "POST", "/train", ADMISSIONS, target="admit"), runs, check)
    script = None if mode.ours else FITTING.call("benchmarks.peers.scripts.admissions", file=ADMISSIONS, runs=runs)
    note = "The script, warm, runs scikit-learn's five-fold `cross_validate` and a statsmodels fit. The aim is over 1×."
    return Results(title, headings, [[ADMISSIONS.name, duration(ours), duration(script), ratio(script, ours)]], note)
