"""The whole POST /train, from the first byte sent to the durable 201."""

import json
import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pandas as pd
from sklearn.linear_model import LogisticRegression

from benchmarks import fit
from benchmarks.harness import ROOT, WORK
from benchmarks.harness.environments import FITTING
from benchmarks.harness.report import ABSENT, Results, duration, ratio
from benchmarks.harness.scoring import warm_up
from benchmarks.harness.servers import Server, oddsmith
from benchmarks.harness.tables import TARGET, Table, shapes, surveys
from benchmarks.harness.timing import Mode, best_time, require, require_close

ADMISSIONS = Path(os.environ.get("REFERENCE_DATA", ROOT.parent / "shared" / "data"), "admissions.csv")
CONTENDER = 1.5
"""Making the matrix is on the clock here, so solvers within this factor of the fastest bare fit are tried too."""

NOTE = """The script has its libraries loaded. It reads the same file with pandas's pyarrow engine and fits the peer
that `fit` last found fastest. The aims are 2× on CSV, 1.2× on Parquet and 2× from a `source`, and that validation makes
training at most 3× as long."""


def prepare(mode: Mode) -> None:
    for table in shapes(mode).values():
        table.upload.stat()


def run(mode: Mode) -> Iterator[Results]:
    with oddsmith(variables={"ODDSMITH_SOURCES": str(WORK / "tables")}) as server:
        warm_up(server)
        rows = [_compare(server, table, mode) for table in shapes(mode).values()]
        headings = ["Table", "File", "folds=0", "Script", "Its solver", "Against it"]
        headings += ["From a source", "Against it", "5 folds", "Over folds=0"]
        yield Results("POST /train", headings, rows, NOTE)
        yield _admissions(server, mode)
        yield _wider_than_long(server, mode)


def training_seconds(server: Server, table: Table, runs: int, **options: object) -> float:
    train = partial(server.send, "POST", "/train", table.upload, **table.options, **options)
    return best_time(train, runs, table.check_model, budget=4)


def _compare(server: Server, table: Table, mode: Mode) -> list[str]:
    plain = training_seconds(server, table, mode.runs, folds=0)
    validated = training_seconds(server, table, min(mode.runs, 2))
    script, solver = (None, ABSENT) if mode.ours else _fastest_script(table, mode)
    sourced = None
    if table.upload == table.parquet:
        train = partial(server.send, "POST", "/train", source=table.parquet, folds=0, **table.options)
        sourced = best_time(train, mode.runs, table.check_model, budget=4)
    against = [duration(script), solver, ratio(script, plain), duration(sourced), ratio(script, sourced)]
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


def _wider_than_long(server: Server, mode: Mode) -> Results:
    rows, runs = [], 2 * mode.runs
    for table in surveys(mode):
        train = partial(server.send, "POST", "/train", table.csv, target=TARGET)
        ours = best_time(train, runs, partial(check_ridge, table))
        script = None if mode.ours else FITTING.call("benchmarks.peers.scripts.tuned_ridge", file=table.csv, runs=runs)
        rows.append([table.title, duration(ours), duration(script), ratio(script, ours)])
    note = """With all defaults, which tune a ridge penalty, and again for each of five folds. The script, warm, runs
scikit-learn's `LogisticRegressionCV` once, on a sparse one-hot matrix. The aim is 1×."""
    return Results("Tables wider than they are long", ["Table", "Oddsmith", "Script", "Against it"], rows, note)


def check_ridge(table: Table, reply: bytes) -> None:
    """That the coefficients are scikit-learn's for the penalty that was chosen."""
    model, frame = json.loads(reply), table.frame()
    outcome = frame.pop(TARGET)
    matrix = pd.get_dummies(frame, prefix_sep="[", dtype=float).add_suffix("]")
    oracle = LogisticRegression(C=1 / model["fit"]["l2"], solver="newton-cg", tol=1e-12).fit(matrix.values, outcome)
    found = {each["term"]: each["estimate"] for each in model["coefficients"]}
    require_close([found[name] for name in matrix], oracle.coef_[0], f"The coefficients of {table.title}")
    require(model["validation"], "The model was not validated")
