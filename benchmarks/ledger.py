"""What recording costs predict, and how the ledger answers once it is large. It runs on SQLite."""

import json
import sqlite3
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from datetime import date, timedelta
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.harness.report import Results, duration, megabytes, ratio
from benchmarks.harness.servers import JSON, Server, oddsmith, pinned
from benchmarks.harness.timing import Mode, require

PREDICT = "/models/late/predict"
DAYS = 364
NEW_IDS = """
local before, after = [[%s]], [[%s]]
wrong = 0
function setup(thread) only = thread end
function init() wrk.method = "POST"; math.randomseed(os.time()) end
function request() return wrk.format(nil, nil, nil, before .. math.random(1e9) .. math.random(1e9) .. after) end
function response(status, headers, body)
  if status ~= 200 or not body:find('"notices":[]', 1, true) then wrong = wrong + 1 end
end
function done(summary) print(summary.requests, summary.duration / 1e6, only:get("wrong")) end
"""


def orders(rows: int, seed: int) -> pd.DataFrame:
    """Eight inputs, and ids in no order."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame({f"amount_{each}": random.gamma(2, 40, rows).round(2) for each in range(5)})
    for name, levels in {"carrier": 5, "region": 12, "service": 3}.items():
        table[name] = np.array([f"{name} {each}" for each in range(levels)])[random.integers(0, levels, rows)]
    log_odds = -2 + 0.012 * table.amount_0 - 0.004 * table.amount_1 + (table.carrier == "carrier 1")
    return table.assign(id=random.integers(10**15, 10**16, rows), late=(random.random(rows) < expit(log_odds)) * 1)


def one_row() -> dict[str, Any]:
    return {**orders(1, 1).drop(columns="late").to_dict("records")[0], "id": "ID"}


def train(server: Server) -> None:
    body = json.dumps({"columns": orders(20_000, 0).to_dict("list")}).encode()
    model = server.post("/train", body, target="late", alias="late", row_id="id")["id"]
    server.send("PUT", "/aliases/unrecorded", json.dumps({"model": model}).encode())
    server.post(PREDICT, json.dumps({"rows": [one_row()]}).encode())
    server.settle()


def run(mode: Mode) -> Iterator[Results]:
    yield one_row_rates(1 if mode.quick else 3)
    yield large_file(50_000 if mode.quick else 1_000_000)
    yield large_ledger(500_000 if mode.quick else 10_000_000)


def one_row_rates(seconds: int) -> Results:
    rows, recorded = [], 0
    with tempfile.TemporaryDirectory() as folder, oddsmith(core=0, store=Path(folder)) as server:
        train(server)
        script = Path(folder, "ids.lua")
        script.write_text(NEW_IDS % tuple(json.dumps({"rows": [one_row()]}).split("ID")))
        for connections in (1, 16, 64):
            (_, plain), (count, rate) = (
                _load(server, script, name, connections, seconds) for name in ("unrecorded", "late")
            )
            recorded += count
            rows.append([str(connections), f"{plain:,.0f}", f"{rate:,.0f}", ratio(rate, plain)])
        require(_count(Path(folder)) >= recorded, "The ledger lacks predictions that were answered")
    note = "Requests a second, on one core. Each has a new random id, and each commit is synced to the disk."
    return Results("One row, recorded", ["Connections", "Unrecorded", "Recorded", "Kept"], rows, note)


def large_file(rows: int) -> Results:
    with tempfile.TemporaryDirectory() as folder, oddsmith(store=Path(folder)) as server:
        train(server)
        orders(rows, 2).to_csv(file := Path(folder, "orders.csv"), index=False)
        lines = []
        for title, path in [("Predict and record", PREDICT), ("Send the outcomes", "/aliases/late/outcomes")]:
            with ThreadPoolExecutor(1) as background:
                start, work = time.perf_counter(), background.submit(server.send, "POST", path, file)
                waits = _small_calls(server, work)
                seconds = time.perf_counter() - start
            require(json.loads(work.result())["notices"] == [], f"{title} earned a notice")
            lines.append([title, *map(duration, [seconds, *np.quantile(waits, [0.5, 0.99, 1])])])
        require(_count(Path(folder)) > rows, "The ledger lacks rows of the file")
    note = "The other columns are the times of recorded one-row calls that were made meanwhile."
    return Results(f"A file of {rows:,} rows", ["Call", "Time", "Median", "99th percentile", "Longest"], lines, note)


def large_ledger(rows: int) -> Results:
    each_day = rows // DAYS + 1
    with tempfile.TemporaryDirectory() as folder:
        store = Path(folder)
        with oddsmith(store=store) as server:
            train(server)
            server.send("DELETE", "/aliases/late/predictions", row_id="ID")
            day = orders(each_day, 3).assign(id=[f"000-{row:06}" for row in range(each_day)])
            day.to_csv(file := store / "day.csv", index=False)
            server.send("POST", PREDICT, file, at="2025-01-06")
            server.send("POST", "/aliases/late/outcomes", file)
            server.send("PUT", "/aliases/late", b'{"model": "late", "row_id": null}')  # Nothing is rolled up unasked.
        _repeat_the_day(store)
        with oddsmith(store=store) as server, ThreadPoolExecutor(1) as background:
            idle, lines = server.memory(), []
            for title in ("A year by week, with no day rolled up yet", "A year by week"):
                start, work = time.perf_counter(), background.submit(server.send, "GET", "/aliases/late/performance")
                peak = idle
                while not work.done():
                    peak = max(peak, server.memory())
                    time.sleep(0.05)
                lines.append([title, duration(time.perf_counter() - start), megabytes(peak - idle)])
                require(json.loads(work.result())["overall"]["with_outcome"] == DAYS * each_day, "Cases are lost")
            random, times = np.random.default_rng(0), []
            for _ in range(300):
                row_id, start = f"{random.integers(DAYS):03}-{random.integers(each_day):06}", time.perf_counter()
                found = server.send("GET", "/aliases/late/predictions", row_id=row_id)
                times.append(time.perf_counter() - start)
                require(len(json.loads(found)["predictions"]) == 1, f"{row_id} was not found")
            lines.append(["A look-up by id, median", duration(statistics.median(times)), ""])
            lines.append(["A look-up by id, 99th percentile", duration(np.quantile(times, 0.99)), ""])
        size = megabytes((store / "ledger.sqlite").stat().st_size)
    note = f"One day's cases, copied to each day of a year under new ids, all with outcomes. The file has {size}."
    return Results(f"A ledger of {DAYS * each_day:,} predictions", ["Call", "Time", "Memory added"], lines, note)


def _load(server: Server, script: Path, alias: str, connections: int, seconds: int) -> tuple[int, float]:
    headers = [f"--header={name}: {value}" for name, value in {**server.headers, "Content-Type": JSON}.items()]
    options = ["--threads=1", f"--connections={connections}", f"--duration={seconds}s", f"--script={script}", *headers]
    output = subprocess.check_output([*pinned(1), "wrk", *options, f"{server.url}/models/{alias}/predict"])
    count, elapsed, wrong = map(float, output.splitlines()[-1].split())
    require(count and not wrong, f"{wrong} of {count} requests failed or earned a notice")
    return int(count), count / elapsed


def _small_calls(server: Server, work: Future[bytes]) -> list[float]:
    waits: list[float] = []
    while not (work.done() and waits):
        body, start = json.dumps({"rows": [one_row() | {"id": time.time_ns()}]}).encode(), time.perf_counter()
        require(server.post(PREDICT, body)["notices"] == [], "A small call was not recorded")
        waits.append(time.perf_counter() - start)
        time.sleep(0.02)
    return waits


def _count(store: Path) -> int:
    with closing(sqlite3.connect(store / "ledger.sqlite")) as database:
        return database.execute("SELECT count(*) FROM predictions").fetchone()[0]


def _repeat_the_day(store: Path) -> None:
    """In SQL, since sending a year would take minutes. Each day's probabilities differ a little, so none are tied."""
    with closing(sqlite3.connect(store / "ledger.sqlite", isolation_level=None)) as database:
        database.executescript(
            "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; DELETE FROM summaries; BEGIN;"
            "CREATE TEMP TABLE first AS SELECT * FROM cases ORDER BY row_id;"
        )
        for number in range(1, DAYS):
            values = {"prefix": f"{number:03}", "day": str(date(2025, 1, 6) + timedelta(number)), "n": number}
            for statement in (
                "INSERT INTO predictions SELECT NULL, alias, :prefix || substr(row_id, 4), :day || substr(at, 11),"
                " recorded_at, model, probability * (1 - :n * 1e-7), threshold, inputs, NULL FROM first",
                "INSERT INTO outcomes SELECT alias, :prefix || substr(row_id, 4), positive, recorded_at FROM first",
                "INSERT INTO days VALUES ('late', :day, 1, :day)",
            ):
                database.execute(statement, values)
        database.executescript("PRAGMA journal_mode = WAL")
