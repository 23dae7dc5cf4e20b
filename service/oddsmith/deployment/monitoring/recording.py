"""From a prediction to the ledger's records."""

from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np

from oddsmith.cells import BLANKS, Column
from oddsmith.core.arrays import Floats
from oddsmith.deployment.monitoring.inputs import as_read, encoded
from oddsmith.errors import OddsmithError, Unavailable
from oddsmith.features.checked_table import CheckedTable
from oddsmith.messages import count_of_rows, excerpt
from oddsmith.schemas.ledger import MAX_ID_LENGTH
from oddsmith.schemas.notices import Notice
from oddsmith.schemas.options import PredictOptions
from oddsmith.scoring.predict import PredictionResult
from oddsmith.scoring.predictor import Predictor
from oddsmith.store.ledger import LazyLedger
from oddsmith.store.ledger.records import Record, stamp, stamp_now
from oddsmith.tables import RequiredColumns, Table
from oddsmith.tables.formats.typed_json import TypedRows

BATCH_ROWS = 2000
"""A large table is committed so many rows at a time, so that small calls get their turn."""
LOCK_SECONDS = 1.0
SILENT_SECONDS = 3.0
"""After this long without a word from the database, a prediction stops waiting for it."""
SILENT = Unavailable("The ledger's database does not answer.")
NO_LEDGER = Notice(
    code="not_recorded", message="`at` was given, but only an alias that has a row_id records its predictions."
)


class Recording(NamedTuple):
    """An alias that records."""

    alias: str
    row_id: str


def required_columns(predictor: Predictor, recording: Recording | None, options: PredictOptions) -> RequiredColumns:
    """The id is loaded where the table has it."""
    columns = predictor.required_columns(options)
    return columns if recording is None else replace(columns, only=(*(columns.only or ()), recording.row_id))


def id_text(cell: Any) -> str | None:
    """Text stays exactly as it is, and a number is its digits. None for what cannot tell one case from another."""
    kind = type(cell)
    if kind is str:
        usable = len(cell) <= MAX_ID_LENGTH and cell.strip().lower() not in BLANKS and "\0" not in cell
        return cell if usable else None
    if kind is float and abs(cell) < 2**53:  # A larger one has lost its last digits.
        return str(int(cell)) if cell.is_integer() else repr(cell)
    return str(cell) if kind is int else None


def row_ids(table: Table, name: str) -> list[str | None]:
    column = table.get(name)
    return [None] * table.row_count if column is None else list(map(id_text, column.listed()))


def no_row_id(table: Table, name: str, rows: Sequence[int], consequence: str) -> Notice:
    near = None if table.find(name) else table.nearest(name)
    message = f"{excerpt(name)} is absent, blank or unusable as an id in {count_of_rows(len(rows))}, {consequence}." + (
        f" The nearest name sent is {excerpt(near)}." if near else ""
    )
    return Notice.about_rows("no_row_id", message, name, len(rows), rows)


def repeated_ids(name: str, ids: Sequence[str | None], rows: Sequence[int], consequence: str) -> list[Notice]:
    """About those of the `rows` that share an id."""
    counts = Counter(map(ids.__getitem__, rows))
    if len(counts) == len(rows):
        return []
    shared = [row for row in rows if counts[ids[row]] > 1]
    message = (
        f"{count_of_rows(len(shared))} share their id with another, such as {excerpt(ids[shared[0]])}. {consequence}"
    )
    return [Notice.about_rows("repeated_ids", message, name, len(shared), shared)]


def not_recorded(count: int, error: OddsmithError) -> Notice:
    message = f"The prediction stands, but {count_of_rows(count)} could not be recorded. {error.detail}"
    return Notice(code="not_recorded", message=message, count=count)


class TableRecords:
    """The records of a table that has been scored. Skipped rows have none."""

    def __init__(self, recording: Recording, result: PredictionResult, at: datetime | None) -> None:
        self._recording, self._result, self._at = recording, result, at
        table, name = result.checked.table, recording.row_id
        self._ids = ids = row_ids(table, name)
        scored = np.flatnonzero(~np.isnan(result.probabilities)).tolist()
        self._rows = [row for row in scored if ids[row] is not None]
        self.count = len(self._rows)
        self.notices = repeated_ids(name, ids, self._rows, "All are recorded, and a case is judged by its first.")
        if self.count < len(scored):
            lacking = [row for row in scored if ids[row] is None]
            self.notices.insert(0, no_row_id(table, name, lacking, "which were scored but not recorded"))

    def batches(self) -> Iterator[list[Record]]:
        if not self.count:
            return
        result, ids, alias = self._result, self._ids, self._recording.alias
        checked, model, threshold = result.checked, result.predictor.id, result.threshold
        columns = as_read(
            result.predictor, CheckedTable(checked.table, checked.options, checked.inputs, checked.optional)
        )
        recorded_at, zone = stamp_now(), checked.options.timezone
        at = stamp(self._at) if self._at else recorded_at
        if self.count > BATCH_ROWS:  # In the order of the index, a commit rewrites few of its pages.
            self._rows.sort(key=lambda row: ids[row] or "")
        order = np.array(self._rows)
        ordered = [column.take(order) for column in columns.values()]
        for start in range(0, self.count, BATCH_ROWS):
            rows, part = order[start : start + BATCH_ROWS], slice(start, start + BATCH_ROWS)
            cells = [Column(each.name, each.cells[part]).values() for each in ordered]
            inputs = [encoded(columns, row) for row in zip(*cells, strict=True)]
            yield [
                (alias, ids[row] or "", at, recorded_at, model, probability, threshold, text, zone)
                for row, probability, text in zip(
                    rows.tolist(), result.probabilities[rows].tolist(), inputs, strict=True
                )
            ]

    def commit(self, ledger: LazyLedger) -> list[Notice]:
        """Blocks, and gives the reply's notices. Making each batch leaves the database free for a moment."""
        ledger.load()
        writer, done = ThreadPoolExecutor(1), 0
        try:
            for batch in self.batches():
                writer.submit(lambda records: ledger.open().append(records, LOCK_SECONDS), batch).result(SILENT_SECONDS)
                done += len(batch)
        except (OddsmithError, TimeoutError) as error:
            return [
                not_recorded(self.count - done, error if isinstance(error, OddsmithError) else SILENT),
                *self.notices,
            ]
        finally:
            writer.shutdown(wait=False)
        return self.notices


def typed_ids(recording: Recording, form: TypedRows, cells: list[Any]) -> list[Any] | None:
    """None, unless each row has an id of its own."""
    ids = list(map(id_text, cells[form.names.index(recording.row_id) :: form.width]))
    return ids if None not in ids and (len(ids) == 1 or len(set(ids)) == len(ids)) else None


def typed_records(
    alias: str, predictor: Predictor, ids: list[str], cells: list[Any], probabilities: Floats, threshold: float
) -> list[Record]:
    """The cells of `TypedRows` have one reading already, so they are recorded as they came."""
    at, width, names = stamp_now(), len(cells) // len(ids), predictor.inputs
    if len(ids) == 1:
        return [(alias, ids[0], at, at, predictor.id, probabilities.item(), threshold, encoded(names, cells), None)]
    inputs = [encoded(names, cells[start : start + width]) for start in range(0, len(cells), width)]
    return [
        (alias, row_id, at, at, predictor.id, probability, threshold, text, None)
        for row_id, probability, text in zip(ids, probabilities.tolist(), inputs, strict=True)
    ]
