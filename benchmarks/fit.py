"""The bare fit: ours with standard errors, the peers' without."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.harness import WORK
from benchmarks.harness.array_fit import ArrayFit, fit_arrays
from benchmarks.harness.environments import FITTING
from benchmarks.harness.report import ABSENT, Results, duration, ratio
from benchmarks.harness.tables import TARGET, Table, shapes
from benchmarks.harness.timing import Mode, best_time, require, require_close
from oddsmith.core.design import Design

PEERS = ("glum", "newton-cholesky", "lbfgs", "statsmodels")
NOTE = """Each peer gets standardised numbers in its best matrix form, made off the clock, and runs at the loosest
tolerance that brings every probability within 1e-6 of the optimum. A peer far behind the fastest is stopped.
newton-cholesky and lbfgs are scikit-learn's. Oddsmith starts from raw numbers and integer codes. The aim is 3×."""


def prepare(mode: Mode) -> None:
    for table in shapes(mode).values():
        table.optimum()
        if not mode.ours:
            race(table, runs=1)


def run(mode: Mode) -> Iterator[Results]:
    rows = []
    for table in shapes(mode).values():
        ours = _our_seconds(table, mode)
        results = [] if mode.ours else list(race(table, mode.runs).values())
        fastest = min((result["seconds"] for result in results if "seconds" in result), default=None)
        peers = [ABSENT if mode.ours else _best([each for each in results if each["peer"] == peer]) for peer in PEERS]
        rows.append([table.title, duration(ours), *peers, ratio(fastest, ours)])
    yield Results("The fit", ["Table", "Oddsmith", *PEERS, "Against the fastest"], rows, NOTE)


def race(table: Table, runs: int) -> dict[str, Any]:
    """Times the peers, and remembers their settings for next time."""
    arguments = {**table.for_peers(), "optimum": table.optimum_file, "known": last_race(table), "runs": runs}
    results: dict[str, Any] = FITTING.call("benchmarks.peers.fitters.race", **arguments)
    (WORK / f"race-{table.name}.json").write_text(json.dumps({"pins": FITTING.pins, "results": results}, indent=2))
    return results


def last_race(table: Table) -> dict[str, Any]:
    file = WORK / f"race-{table.name}.json"
    remembered = json.loads(file.read_text()) if file.exists() else {}
    return remembered["results"] if remembered.get("pins") == list(FITTING.pins) else {}


def _best(results: list[dict[str, Any]]) -> str:
    if times := [result["seconds"] for result in results if "seconds" in result]:
        return duration(min(times))
    return results[0]["none"] if results else "matrix too large"


def _our_seconds(table: Table, mode: Mode) -> float:
    frame, optimum = table.frame(), table.optimum()
    outcome = frame.pop(TARGET).to_numpy(float)
    codes = [pd.factorize(frame.pop(name))[0] for name in table.categories]
    numbers = [np.ascontiguousarray(frame[name], float) for name in frame]

    def check(result: tuple[Design, ArrayFit]) -> None:
        design, fit = result
        slopes = fit.coefficients[1 : design.dense] / design.scales
        log_odds = np.full(len(outcome), fit.coefficients[0])
        for column, slope, centre in zip(numbers, slopes, fit.centres, strict=True):
            log_odds += slope * (column - centre)
        for position, column in enumerate(codes):
            log_odds += fit.coefficients[design.lookup(position)][column]
        require_close(expit(log_odds), optimum, f"Our probabilities for {table.title}")
        require((fit.std_errors[: design.dense] > 0).all(), "A standard error is missing")

    return best_time(lambda: fit_arrays(numbers, codes, outcome), mode.runs, check)
