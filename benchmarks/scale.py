"""How training's memory and time grow with the table."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial

from benchmarks.harness.report import ABSENT, Results, duration, megabytes, ratio
from benchmarks.harness.scoring import warm_up
from benchmarks.harness.servers import oddsmith
from benchmarks.harness.tables import Table, shapes, surveys
from benchmarks.harness.timing import Mode
from benchmarks.train import check_ridge, training_seconds

SAMPLING_SECONDS = 0.005

MEMORY_NOTE = """Training with all defaults, on a fresh service that has trained one small table. Memory is what all its
processes have resident, sampled about every 5 ms. The table's size is that of its Arrow columns. The aim is 3×
or less."""


def prepare(mode: Mode) -> None:
    for table in (*shapes(mode).values(), *(table for pair in _tenfold(mode) for table in pair)):
        table.upload.stat()
        table.optimum()


def run(mode: Mode) -> Iterator[Results]:
    prepare(mode)
    rows = [_memory(table, table.check_model) for table in shapes(mode).values()]
    rows += [_memory(table, partial(check_ridge, table)) for table in surveys(mode)[-1:]]
    yield Results("Peak memory", ["Table", "Its size", "Idle", "Peak above idle", "Over the size"], rows, MEMORY_NOTE)

    rows = []
    with oddsmith() as server:
        warm_up(server)
        for pair in _tenfold(mode):
            small, large = (training_seconds(server, table, min(mode.runs, 2), folds=0) for table in pair)
            rows.append([pair[0].title, duration(small), duration(large), ratio(large, small)])
    note = "POST /train with `folds=0`. The aim is 12× or less."
    yield Results("Ten times the rows", ["Table", "As it is", "Ten times the rows", "Ratio"], rows, note)


def _tenfold(mode: Mode) -> list[tuple[Table, Table]]:
    tables = shapes(mode)
    flights, tall = tables["flights"], tables["tall"]
    return [(flights, flights.resized(10 * flights.row_count)), (tall.resized(tall.row_count // 10), tall)]


def _memory(table: Table, check: Callable[[bytes], None]) -> list[str]:
    with oddsmith() as server, ThreadPoolExecutor(1) as threads:
        warm_up(server)
        idle = peak = server.memory()
        training = threads.submit(server.send, "POST", "/train", table.upload, **table.options)
        while not wait([training], SAMPLING_SECONDS).done:
            peak = max(peak, server.memory())
        check(training.result())
    size = table.typed_bytes()
    over = ratio(peak - idle, size) if size > 1e6 else ABSENT
    return [table.title, megabytes(size), megabytes(idle), megabytes(peak - idle), over]
