"""Recorded predictions, as JSON, CSV or Parquet."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import orjson
import pyarrow as pa
import pyarrow.parquet as pq

from oddsmith.deployment.monitoring.inputs import read_back
from oddsmith.deployment.monitoring.moments import span_of
from oddsmith.deployment.monitoring.shelf import Shelf
from oddsmith.schemas.base import Label
from oddsmith.schemas.ledger import LookupOptions
from oddsmith.schemas.options import PredictOptions
from oddsmith.scoring.predict import PredictionResult
from oddsmith.tables import name_key, write_csv

if TYPE_CHECKING:
    from oddsmith.store.ledger.queries import Ledger

Format = Literal["json", "csv", "parquet"]
Entry = dict[str, Any]
"""A `schemas.ledger.RecordedPrediction`."""

PAGE = 50
_EPOCH, _TICK = datetime(1970, 1, 1), timedelta(microseconds=1)
_TIME = pa.timestamp("us", "UTC")
_COLUMNS = {"row_id": pa.string(), "at": _TIME, "recorded_at": _TIME, "model": pa.string()}
_COLUMNS |= {"probability": pa.float64(), "threshold": pa.float64(), "label": None, "outcome": None}


class Listing(NamedTuple):
    content: bytes
    next: str | None


def look_up(
    ledger: "Ledger", shelf: Shelf, alias: str, serving: str | None, options: LookupOptions, format: Format
) -> Listing:
    """The `serving` model lends its labels to the predictions of one that has been deleted."""

    @cache
    def labels(model: str) -> tuple[Label, Label]:
        predictor = shelf.get(model) or (shelf.get(serving) if serving else None)
        return predictor.labels if predictor else (False, True)

    limit, before = options.limit or (PAGE if format == "json" else None), None
    if options.cursor:
        ticks, last_id = map(int, options.cursor.split("-"))
        before = _EPOCH + ticks * _TICK, last_id
    entries: list[Entry] = []
    pieces: list[dict[str, pa.Array]] = []
    following = None
    for rows in ledger.predictions(
        alias, options.row_id, span_of(options.start, options.to), before, limit and limit + 1
    ):
        if limit and len(rows) > limit:
            rows = rows[:limit]
            following = f"{(rows[-1].at - _EPOCH) // _TICK}-{rows[-1].id}"
        entries = [_entry(row, labels(row.model)) for row in rows]
        if options.explain:
            _add_reasons(shelf, rows, entries, options.explain)
        if format != "json":
            pieces.append(_columns(entries))
    if format == "json":
        content = orjson.dumps({"predictions": entries, "next": following}, option=orjson.OPT_UTC_Z)
    else:
        content = _file(pieces or [_columns([])], format)
    return Listing(content, following)


def _entry(row: Any, labels: tuple[Label, Label]) -> Entry:
    return {
        "row_id": row.row_id,
        "at": row.at.replace(tzinfo=UTC),
        "recorded_at": row.recorded_at.replace(tzinfo=UTC),
        "model": row.model,
        "probability": row.probability,
        "threshold": row.threshold,
        "label": labels[row.probability >= row.threshold],
        "inputs": orjson.loads(row.inputs),
        "outcome": None if row.positive is None else labels[row.positive],
    } | ({"timezone": row.timezone} if row.timezone else {})


def _add_reasons(shelf: Shelf, rows: Sequence[Any], entries: list[Entry], count: int) -> None:
    """By the model that made each prediction."""
    by_model: dict[str, list[int]] = defaultdict(list)
    for place, row in enumerate(rows):
        by_model[row.model].append(place)
    for model, own in by_model.items():
        if predictor := shelf.get(model):
            for places, checked in read_back(predictor, [rows[place] for place in own]):
                result = PredictionResult(predictor, checked, PredictOptions(explain=count, on_error="skip"), 0.5)
                assert result.strongest is not None
                for place, reasons in zip(
                    places, predictor.wording.listed(checked.table, result.strongest), strict=True
                ):
                    entries[own[place]]["reasons"] = reasons


def _columns(entries: list[Entry]) -> dict[str, pa.Array]:
    """An input that has the name of one of the ledger's own columns gets a prefix."""
    found = {name: [each[name] for each in entries] for name in _COLUMNS}
    for rank in range(max((len(each.get("reasons", ())) for each in entries), default=0)):
        ranked: list[Entry] = [each["reasons"][rank] if rank < len(each.get("reasons", ())) else {} for each in entries]
        found[f"reason_{rank + 1}"] = [each.get("feature") for each in ranked]
        found[f"contribution_{rank + 1}"] = [each.get("contribution") for each in ranked]
    for name in dict.fromkeys(name for each in entries for name in each["inputs"]):
        heading = f"input_{name}" if name_key(name) in found else name
        found[heading] = [each["inputs"].get(name) for each in entries]
    return {name: _array(cells, _COLUMNS.get(name)) for name, cells in found.items()}


def _array(cells: list[Any], kind: pa.DataType | None) -> pa.Array:
    kinds = set(map(type, cells)) - {type(None)}
    if len(kinds) > 1 and kinds != {int, float}:
        cells = [cell if cell is None or type(cell) is str else orjson.dumps(cell).decode() for cell in cells]
    try:
        return pa.array(cells, kind)
    except (OverflowError, pa.ArrowInvalid):  # whole numbers that no one type holds exactly
        return pa.array([None if cell is None else str(cell) for cell in cells])


def _file(pieces: list[dict[str, pa.Array]], format: Format) -> bytes:
    columns = {}
    for name in dict.fromkeys(name for piece in pieces for name in piece):
        parts = [piece[name] if name in piece else pa.nulls(len(piece["row_id"])) for piece in pieces]
        kinds = {part.type for part in parts} - {pa.null()}
        kind = kinds.pop() if len(kinds) == 1 else pa.float64() if kinds == {pa.int64(), pa.float64()} else pa.string()
        columns[name] = pa.chunked_array([part.cast(kind, safe=False) for part in parts], kind)
    if format == "csv":
        return write_csv(list(columns.items()))
    sink = pa.BufferOutputStream()
    pq.write_table(pa.table(columns), sink)
    return bytes(sink.getvalue())
