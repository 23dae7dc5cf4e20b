"""Whether predict stays dull while other things go on."""

import json
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import cycle

from benchmarks.harness.load import Load, load
from benchmarks.harness.report import Results, duration, megabytes, ratio
from benchmarks.harness.scoring import Rows, train
from benchmarks.harness.servers import oddsmith
from benchmarks.harness.tables import flights, shapes
from benchmarks.harness.timing import Mode

SECONDS_BETWEEN_MOVES = 0.2
MOST_LEGS = 120
"""Of the long run, so that it ends even if the service is far slower than it should be."""


def run(mode: Mode) -> Iterator[Results]:
    yield _during_training(mode)
    yield _long_run(mode)


@contextmanager
def _meanwhile(job: Callable[[], object], pause: float = 0) -> Iterator[list[object]]:
    """Repeats the job until the block ends, and gives its results so far. If the job fails, so does the block."""
    results: list[object] = []
    ended = threading.Event()

    def repeat() -> None:
        while not ended.wait(pause):
            results.append(job())

    with ThreadPoolExecutor(1) as threads:
        repeating = threads.submit(repeat)
        try:
            yield results
        finally:
            ended.set()
        repeating.result()


def _during_training(mode: Mode) -> Results:
    row, large = Rows(flights(mode), 1), shapes(mode)["levels"]
    rows = []
    with oddsmith() as server:
        path = f"/models/{train(server, row.table)}/predict"
        predict = partial(load, server, path, row.body, [row.answer(server, path)])
        retrain = partial(server.send, "POST", "/train", large.upload, **large.options)
        for connections in (1, 16):
            idle = predict(1 if mode.quick else 2, connections)
            with _meanwhile(retrain) as models:
                busy = predict(1 if mode.quick else 5, connections)
            for model in models:
                large.check_model(model)
            rates = [f"{each.rate:,.0f}" for each in (idle, busy)]
            rows.append([str(connections), duration(idle.p99), duration(busy.p99), ratio(busy.p99, idle.p99), *rates])
    headings = ["Connections", "p99, idle", "p99, training", "Ratio", "Requests a second, idle", "Training"]
    note = (
        f"One-row predict under wrk, while {large.title} is uploaded and trained over and over. The aim is 5× or less."
    )
    return Results("Predict during training", headings, rows, note)


def _long_run(mode: Mode) -> Results:
    row, wanted = Rows(flights(mode), 1), 10_000 if mode.quick else 1_000_000
    with oddsmith("--workers", 2) as server:
        models = [train(server, row.table, threshold=threshold) for threshold in (0.5, 0.1)]
        answers = [row.answer(server, f"/models/{model}/predict") for model in models]
        updates = cycle(json.dumps({"model": model}).encode() for model in models)

        def move() -> bytes:
            return server.send("PUT", "/aliases/late", next(updates))

        move()
        predict = partial(load, server, "/models/late/predict", row.body, answers)
        legs: list[tuple[Load, int]] = []
        with _meanwhile(move, SECONDS_BETWEEN_MOVES) as moves:
            while sum(leg.requests for leg, _ in legs) < wanted and len(legs) < MOST_LEGS:
                legs.append((predict(1 if mode.quick else 5), server.memory()))

    rows, total = [], 0
    for leg, memory in legs:
        total += leg.requests
        rows.append([f"{total:,}", f"{leg.rate:,.0f}", duration(leg.p99), megabytes(memory)])
    shown = [*rows[: -1 : max(len(rows) // 5, 1)], rows[-1]]
    note = f"Two workers; the alias moved {len(moves)} times. Every reply was a 200 from one of its two models."
    return Results("A long run of predicts", ["Requests so far", "A second", "p99", "Memory"], shown, note)
