"""The speed of terms=flexible: training beside the Explainable Boosting Machine, and predict beside a linear model."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pandas as pd

from benchmarks.business_tables import NINE, TARGET, BusinessTable
from benchmarks.flexible import INTERPRET, race_ebm, train
from benchmarks.harness.load import load
from benchmarks.harness.report import ABSENT, Results, duration, ratio
from benchmarks.harness.servers import Server, oddsmith
from benchmarks.harness.timing import Mode, best_time, require, require_close
from oddsmith.core.threads import cpu_count

SERVER_CORE, WRK_CORE = 0, 1
PATIENCE = 15
PREDICTED = ("credit_default", "adult", "bank_personal_loan", "flights")
"""The tables with the most curves and pairs."""

TRAINING = f"""The whole POST /train of a Parquet file with folds=0, against the bare fit of InterpretML's Explainable
Boosting Machine (EBM) with its defaults, on every core, with its worker processes already started. The EBM is stopped
once it has taken {PATIENCE} times as long. The aim is 10×."""
PREDICTING = "One row a request, 16 connections, the server on one core and wrk on another. The aim is 0.70×."


def prepare(mode: Mode) -> None:
    for table in NINE:
        table.split(0)
    if not mode.ours:
        INTERPRET.program()


def run(mode: Mode) -> Iterator[Results]:
    tables = [table for table in NINE if table.name == "bank_personal_loan" or not mode.quick]
    with oddsmith() as server:
        rows = [_training(server, table, mode) for table in tables]
    yield Results("Training with flexible terms", ["Table", "Oddsmith", "EBM", "Against the EBM"], rows, TRAINING)
    with oddsmith(core=SERVER_CORE) as server:
        rows = [_predicting(server, table, mode) for table in tables if table.name in PREDICTED]
    headings = ["Table", "Linear, requests/s", "Flexible, requests/s", "Against linear"]
    yield Results("Predict with flexible terms", headings, rows, PREDICTING)


def _training(server: Server, table: BusinessTable, mode: Mode) -> list[str]:
    known, unseen = table.split(0)
    ours = best_time(
        partial(train, server, known, "flexible"),
        mode.runs,
        lambda model: require(model["fit"]["pseudo_r2"] > 0.1, f"The model of {table.name} has learned nothing"),
    )
    if mode.ours:
        return [table.name, duration(ours), ABSENT, ABSENT]
    theirs = race_ebm(known, unseen, jobs=cpu_count(), limit=PATIENCE * ours)
    if theirs is None:
        return [table.name, duration(ours), f"over {duration(PATIENCE * ours)}", f"over {PATIENCE}×"]
    return [table.name, duration(ours), duration(theirs["seconds"]), ratio(theirs["seconds"], ours)]


def _predicting(server: Server, table: BusinessTable, mode: Mode) -> list[str]:
    linear, flexible = (_rate(server, *table.split(0), terms, mode) for terms in ("linear", "flexible"))
    return [table.name, f"{linear:,.0f}", f"{flexible:,.0f}", ratio(flexible, linear)]


def _rate(server: Server, known: Path, unseen: Path, terms: str, mode: Mode) -> float:
    path = f"/models/{train(server, known, terms)['id']}/predict"
    row = pd.read_parquet(unseen).drop(columns=TARGET)[:1]
    body = json.dumps({"rows": json.loads(row.to_json(orient="records"))}).encode()
    for _ in range(20):  # to warm it up
        answer = server.send("POST", path, body)
    in_a_batch = server.post(path, unseen)["probabilities"][:1]
    require_close(json.loads(answer)["probabilities"], in_a_batch, "The row's probability", within=0)
    return load(server, path, body, [answer], 1 if mode.quick else 3, core=WRK_CORE).rate
