"""Scoring a million rows in one call."""

import json
from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.csv
from sklearn.metrics import roc_auc_score

from benchmarks.harness.environments import FITTING
from benchmarks.harness.report import Results, duration, ratio
from benchmarks.harness.scoring import pipeline_file, train
from benchmarks.harness.servers import oddsmith
from benchmarks.harness.tables import TARGET, Table, flights
from benchmarks.harness.timing import Mode, best_time, require, require_close

NOTE = """The flights, repeated. Oddsmith's time includes the upload and the whole reply. The peer is a scikit-learn
pipeline in process, which writes nothing: for predict it reads the file with pandas, and for evaluate it has the table
in memory and works out only the confusion matrix and the AUC. The aims are 2× for predict and 1× for evaluate."""


def prepare(mode: Mode) -> None:
    _repeated(mode).csv.stat()
    pipeline_file(flights(mode))


def run(mode: Mode) -> Iterator[Results]:
    source, table = flights(mode), _repeated(mode)
    expected = np.resize(source.optimum(), table.row_count)
    outcome = table.arrow()[TARGET].to_numpy()
    auc = float(roc_auc_score(outcome, expected))

    def peer(job: str, **arguments: object) -> float | None:
        if mode.ours:
            return None
        shared = {"pipeline": pipeline_file(source), "categories": table.categories, "runs": min(mode.runs, 2)}
        return float(FITTING.call(f"benchmarks.peers.scripts.{job}", **shared, **arguments))

    def check_predictions(reply: bytes) -> None:
        is_json = reply.startswith(b"{")
        found = (
            json.loads(reply)["probabilities"] if is_json else pyarrow.csv.read_csv(pa.py_buffer(reply))["probability"]
        )
        require_close(found, expected, "Our probabilities")

    def check_evaluation(reply: bytes) -> None:
        evaluation = json.loads(reply)
        require_close(evaluation["metrics"]["roc_auc"], auc, "Our AUC")
        require(
            evaluation["confusion_matrix"]["true_positives"] == outcome[expected >= 0.5].sum(), "Our matrix is wrong"
        )

    times = []
    with oddsmith() as server:
        path = f"/models/{train(server, source)}"
        for file in (table.csv, table.parquet):
            theirs = peer("predict", file=file, optimum=source.optimum_file)
            for form, accept in (("JSON", "application/json"), ("CSV", "text/csv")):
                predict = partial(server.send, "POST", f"{path}/predict", file, {"Accept": accept})
                ours = best_time(predict, mode.runs, check_predictions)
                times.append((f"predict, {file.suffix[1:]} in, {form} out", ours, theirs))
        ours = best_time(partial(server.send, "POST", f"{path}/evaluate", table.parquet), mode.runs, check_evaluation)
        times.append(("evaluate, parquet in", ours, peer("evaluate", file=table.parquet, auc=auc)))
    rows = [[call, duration(ours), duration(theirs), ratio(theirs, ours)] for call, ours, theirs in times]
    yield Results(
        f"{table.row_count:,} rows in one call", ["Call", "Oddsmith", "scikit-learn", "Against it"], rows, NOTE
    )


def _repeated(mode: Mode) -> Table:
    return flights(mode).resized(30_000 if mode.quick else 1_000_000)
