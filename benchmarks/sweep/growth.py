"""The calls of an alias's life, at a usual size and at ten times that: time, and the memory that each adds."""

import json
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from datetime import date, timedelta
from pathlib import Path
from typing import Any

from benchmarks.harness.report import Results, duration, megabytes, ratio
from benchmarks.harness.servers import Server, oddsmith
from benchmarks.harness.timing import Mode, require
from benchmarks.ledger import orders
from oddsmith import Client

SIZES = (2_000, 20_000, 200_000)
NOTE = """Synthetic orders with eight inputs and an id, as a CSV file. Each call is made once, on a warm service.
Memory is what all its processes add, sampled every 20 ms."""

Call = tuple[Callable[[], Any], Callable[[Any], object]]
"""With what must be true of its answer."""


def run(mode: Mode) -> Iterator[Results]:
    sizes = SIZES[:2] if mode.quick else SIZES
    with oddsmith() as server, tempfile.TemporaryDirectory() as folder:
        found = [
            {name: _measure(server, name, call) for name, call in _life(server, Path(folder), rows, f"late-{turn}")}
            for turn, rows in enumerate((SIZES[0], *sizes))
        ][1:]  # The first life only warms up.
    lines = [
        [name, *(duration(each[name][0]) for each in found), ratio(last[0], found[-2][name][0]), megabytes(last[1])]
        for name, last in found[-1].items()
    ]
    headings = ["Call", *(f"{rows:,} rows" for rows in sizes), "For ten times the rows", "Memory at the largest"]
    yield Results("An alias's life", headings, lines, NOTE)


def _life(server: Server, folder: Path, rows: int, alias: str) -> Iterator[tuple[str, Call]]:
    first, second = (folder / f"{alias}-{week}.csv" for week in (1, 2))
    orders(rows, 1).to_csv(first, index=False)
    (frame := orders(rows, 2)).to_csv(second, index=False)
    client, home = Client(server.url, headers=server.headers, progress=False), f"/aliases/{alias}"
    at = str(date.today() - timedelta(8))

    def get(path: str, **query: object) -> Any:
        return json.loads(server.send("GET", home + path, **query))

    def counted(field: str) -> Callable[[Any], bool]:
        return lambda reply: reply[field] == rows

    def scored(reply: bytes) -> bool:
        return len(json.loads(reply)["probabilities"]) == rows

    def train(file: Path | bytes = b"", **options: object) -> Call:
        return lambda: server.post("/train", file, **options), counted("row_count")

    yield "train", train(first, target="late", alias=alias, row_id="id")
    yield "retrain, with the checks", train(second, like=alias, alias=alias)
    models = [get("")["model"], get("")["previous"]]
    predict = f"/models/{models[0]}/predict"
    yield "compare two models", (lambda: server.post("/compare", second, models=models), counted("row_count"))
    yield "client, compare", (lambda: client.compare(models, frame), lambda reply: reply.row_count == rows)
    yield "predict, explain=3", (lambda: server.send("POST", predict, second, explain=3), scored)
    yield "predict, top=100", (lambda: server.send("POST", predict, second, top=100), scored)
    yield "predict and record", (lambda: server.send("POST", f"/models/{alias}/predict", second, at=at), scored)
    yield "outcomes", (lambda: server.post(f"{home}/outcomes", second), counted("matched"))
    yield "performance", (lambda: get("/performance")["overall"], counted("with_outcome"))
    yield "client, performance", (lambda: client.performance(alias).to_frame(), len)
    yield "a page of predictions, explain=3", (lambda: get("/predictions", explain=3)["predictions"], len)
    yield "history", (lambda: get("/history")["events"], len)
    yield "retrain from the ledger", train(like=alias, ledger=alias)


def _measure(server: Server, name: str, call: Call) -> tuple[float, int]:
    def timed() -> tuple[Any, float]:
        start = time.perf_counter()
        return call[0](), time.perf_counter() - start

    server.settle()
    before = peak = server.memory()
    with ThreadPoolExecutor(1) as threads:
        working = threads.submit(timed)
        while not wait([working], 0.02).done:
            peak = max(peak, server.memory())
    answer, seconds = working.result()
    require(call[1](answer), f"The answer to {name} is wrong")
    return seconds, peak - before
