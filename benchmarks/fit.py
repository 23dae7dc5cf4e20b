"""The fit alone: ours with standard errors, the peers' without."""

import json
import time
from collections.abc import Iterator
from typing import Any

import numpy as np

from benchmarks.harness import WORK
from benchmarks.harness.environments import FITTING
from benchmarks.harness.report import ABSENT, Results, duration, ratio
from benchmarks.harness.tables import Table, shapes
from benchmarks.harness.timing import Mode, require, require_close
from oddsmith.core.parts import LocalParts
from oddsmith.schemas.limits import Limits
from oddsmith.schemas.options import TrainOptions
from oddsmith.tables import Body, read_table
from oddsmith.training import preparation
from oddsmith.training.linear.design import LinearDesign
from oddsmith.training.linear.monotone import learn_within_signs
from oddsmith.training.pipeline import required_columns

PEERS = ("glum", "newton-cholesky", "lbfgs", "statsmodels")
NOTE = """Each peer gets standardised numbers in its best matrix form, made off the clock, and runs at the loosest
tolerance that brings every probability within 1e-6 of the optimum. A peer far behind the fastest is stopped.
newton-cholesky and lbfgs are scikit-learn's. Oddsmith's time is that of the call that the service makes, from its own
standardised blocks: it also checks for collinearity and separation, and gives the coefficient table and the covariance.
The last two columns add the making of those blocks to Oddsmith's time alone. The aim is 5×."""


def prepare(mode: Mode) -> None:
    for table in shapes(mode).values():
        table.optimum()
        if not mode.ours:
            race(table, runs=1)


def run(mode: Mode) -> Iterator[Results]:
    rows = []
    for table in shapes(mode).values():
        ours, whole = _our_seconds(table, mode)
        results = [] if mode.ours else list(race(table, mode.runs).values())
        fastest = min((result["seconds"] for result in results if "seconds" in result), default=None)
        peers = [ABSENT if mode.ours else _best([each for each in results if each["peer"] == peer]) for peer in PEERS]
        rows.append([table.title, duration(ours), *peers, ratio(fastest, ours), duration(whole), ratio(fastest, whole)])
    headings = ["Table", "Oddsmith", *PEERS, "Against the fastest", "With standardising", "Against the fastest"]
    yield Results("The fit", headings, rows, NOTE)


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


def _our_seconds(table: Table, mode: Mode) -> tuple[float, float]:
    """Without and with the standardising."""
    options, limits = TrainOptions(**table.options, folds=0), Limits()
    cells = read_table(Body(table.parquet, None), options, required_columns(options), limits)
    fit_input = preparation.prepare(LocalParts([cells]), cells, options, limits, lambda _: None).fit_input

    def timed() -> tuple[float, float]:
        start = time.perf_counter()
        design = LinearDesign(fit_input)
        standardised = time.perf_counter()
        result = learn_within_signs(fit_input, design)
        end = time.perf_counter()
        found = fit_input.blocks.total(lambda block: [result.terms.probabilities(block.signals.stack())])
        require_close(np.concatenate(found), table.optimum(), f"Our probabilities for {table.title}")
        require(all(each.std_error for each in result.coefficients), "A standard error is missing")
        return end - standardised, end - start

    fitting, whole = np.min([timed() for _ in range(mode.runs)], axis=0)
    return fitting, whole
