"""Every route, format and option, on a small and a large table, beside a peer or the cost of reading the input."""

from collections.abc import Iterator

from benchmarks.harness.environments import FITTING
from benchmarks.harness.report import Results, duration, ratio
from benchmarks.harness.servers import oddsmith
from benchmarks.harness.tables import Table, synthetic
from benchmarks.harness.timing import Mode, best_time
from benchmarks.sweep import files, routes
from benchmarks.sweep.cases import Case, table_cases

SECONDS_A_CASE = {1_000: 5, 100_000: 0.7}
"""By rows: a case is repeated only while it has taken less. The small table goes first, and so warms everything up."""

NOTE = """A synthetic table of four numbers and three categories. Training has `folds=0` unless the case is about
validation. A peer's time includes reading the file. The last column is our time over the other: the highest is the
worst gap."""


def prepare(mode: Mode) -> None:
    for table in _tables(mode):
        table.optimum()
        for form in files.FORMS:
            files.written(table, form)
        files.with_extras(table)
    routes.crowded_store(mode)


def run(mode: Mode) -> Iterator[Results]:
    prepare(mode)
    with oddsmith() as server:
        for table in _tables(mode):
            yield _compare(table, table_cases(server, table), mode)
        yield routes.other_routes(server, mode)


def _tables(mode: Mode) -> list[Table]:
    return [synthetic(rows, 4, (12, 5, 3)) for rows in list(SECONDS_A_CASE)[: 1 if mode.quick else None]]


def _compare(table: Table, cases: list[Case], mode: Mode) -> Results:
    budget = SECONDS_A_CASE[table.row_count]
    ours = [best_time(case.call, mode.runs, case.check, budget) for case in cases]
    others = list(dict.fromkeys(case.beside for case in cases))
    theirs = {}
    if not mode.ours:
        jobs = [(other.job, other.file, dict(other.options)) for other in others]
        arguments = {"jobs": jobs, "categories": table.categories, "runs": mode.runs, "budget": budget}
        theirs = dict(zip(others, FITTING.call("benchmarks.peers.sweep.time_jobs", **arguments), strict=True))
    rows = [
        [case.name, duration(seconds), case.beside.name, duration(other), ratio(seconds, other)]
        for case, seconds in zip(cases, ours, strict=True)
        for other in [theirs.get(case.beside)]
    ]
    return Results(
        f"Calls on {table.row_count:,} rows", ["Call", "Oddsmith", "Beside", "Which takes", "Ratio"], rows, NOTE
    )
