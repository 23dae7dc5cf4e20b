"""A row's inputs as the ledger holds them: as the model read them, in a form that has only one reading.

Numbers are JSON numbers in the model's unit, dates are ISO text on its clock, and whatever meant no value is null.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from oddsmith.cells import Column, level_key, read_numbers
from oddsmith.cells.missing import without_markers
from oddsmith.features.checked_table import CheckedTable
from oddsmith.features.times import Times, TimesReader
from oddsmith.schemas.encodings import CategoryEncoding, DateEncoding, NumericEncoding, TextEncoding
from oddsmith.schemas.options import ReadingOptions
from oddsmith.scoring.predictor import Predictor
from oddsmith.tables import Table


def as_read(predictor: Predictor, checked: CheckedTable) -> dict[str, Column]:
    """Each column that the model reads. What is amiss is recorded in `checked`."""
    found: dict[str, Column] = {}
    for encoding in predictor.file.scoring.encodings:
        name = encoding.name
        if isinstance(encoding, NumericEncoding):
            reading = read_numbers(checked.column(name, True), encoding.format, checked.options, encoding.is_flag)
            numbers = np.asarray(checked.values(name, reading, encoding.words, "number"), float)
            found[name] = Column(name, pa.chunked_array([_plain(numbers)]))
        elif isinstance(encoding, CategoryEncoding):
            found[name] = without_markers(checked.column(name, True), checked.options.missing, encoding.rules)
        elif isinstance(encoding, TextEncoding):
            cells = checked.column(name, True).without(checked.options.missing).listed()
            texts = [cell if cell is None or isinstance(cell, str) else level_key(cell) for cell in cells]
            found[name] = Column(name, pa.chunked_array([texts], pa.string()))
        else:
            for each in [encoding] if isinstance(encoding, DateEncoding) else [encoding.start, encoding.end]:
                found[each.name] = Column(each.name, pa.chunked_array([_iso(TimesReader(each).read(checked))]))
    return found


def encoded(names: Iterable[str], cells: Iterable[Any]) -> str:
    return orjson.dumps(dict(zip(names, cells, strict=False))).decode()


def read_back(predictor: Predictor, rows: Sequence[Any]) -> Iterator[tuple[list[int], CheckedTable]]:
    """For rows with `inputs` and `timezone`: the places of those that are read alike, and their table."""
    by_zone: dict[str | None, list[int]] = defaultdict(list)
    for place, row in enumerate(rows):
        by_zone[row.timezone].append(place)
    for zone, places in by_zone.items():
        inputs = [orjson.loads(rows[place].inputs) for place in places]
        columns = [Column(name, [each.get(name) for each in inputs], (), ".") for name in predictor.encoder.columns]
        yield places, predictor.checked_table(Table(columns, len(places)), ReadingOptions(timezone=zone))


def _plain(numbers: np.ndarray) -> pa.Array:
    missing = np.isnan(numbers)
    known = np.where(missing, 0, numbers)
    whole = bool((np.abs(known) < 2**53).all() and (known == np.floor(known)).all())
    return pa.array(known.astype(np.int64) if whole else known, mask=missing)


def _iso(times: Times) -> pa.Array:
    clock = np.asarray(times.clock, float)
    missing = np.isnan(clock)
    known = np.where(missing, 0, clock)
    unit, ticks = ("us", np.round(known * 1e6)) if (known % 1).any() else ("s", known)
    texts = pa.array(ticks.astype(np.int64), pa.timestamp(unit), mask=missing).cast(pa.string())
    if times.offsets is None:
        return texts if (known % 86_400).any() else pc.utf8_slice_codeunits(texts, 0, len("2026-03-31"))
    offsets, positions = np.unique(times.offsets, return_inverse=True)
    return pc.binary_join_element_wise(texts, pa.array(list(map(_offset, offsets.tolist()))).take(positions), "")


def _offset(seconds: float) -> str:
    if seconds != seconds:
        return ""
    hours, minutes = divmod(round(abs(seconds) / 60), 60)
    return f"{'-' if seconds < 0 else '+'}{hours:02}:{minutes:02}"
