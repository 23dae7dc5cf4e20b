"""A column's dates on the model's clock, without its placeholders."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from oddsmith.cells import Column, read_dates
from oddsmith.cells.clocks import offsets_at, offsets_on, placeholder_rows, plausible_span, zone_option
from oddsmith.cells.dates import ParsedDates
from oddsmith.core.arrays import Flags, Floats
from oddsmith.features.checked_table import CheckedTable, RowNotice
from oddsmith.schemas.encodings import DateColumn, DateEncoding
from oddsmith.schemas.formats import DateFormat


class Times(NamedTuple):
    clock: Sequence[float] | Floats
    """Seconds since 1970 on the model's clock, or as written where it has none."""
    offsets: Floats | None
    """Of `clock` from UTC, for the cells that had an offset. NaN for the others, or None if none had."""
    zone: str | None

    def all_offsets(self) -> Floats:
        """With the zone's for the cells that had none."""
        offsets = np.full(len(self.clock), np.nan) if self.offsets is None else self.offsets.copy()
        if self.zone and (lacking := np.isnan(offsets)).any():
            offsets[lacking] = offsets_on(np.asarray(self.clock, float)[lacking], self.zone)
        return offsets


def times_from(
    checked: CheckedTable, name: str, reading: ParsedDates, format: DateFormat, plausible: tuple[float, float]
) -> Times:
    clock, zone = reading.values, zone_option(checked.options) if checked.options.timezone else format.timezone
    if (rows := placeholder_rows(clock, *plausible)) is not None:
        clock = np.array(clock, float)
        clock[rows] = np.nan
        checked.row_notices.append(RowNotice("placeholder", name, rows))
    if reading.swapped:
        checked.row_notices.append(RowNotice("reading_chosen", name, reading.swapped))
    if reading.offsets is None:
        return Times(clock, None, zone)
    written = np.asarray(reading.offsets, float)
    if zone is None:
        return Times(clock, written, None)
    instants = clock - written
    offsets = np.where(np.isnan(written), np.nan, offsets_at(instants, zone))
    return Times(np.where(np.isnan(written), clock, instants + offsets), offsets, zone)


class TimesReader:
    """A column is read once for a table, however many features use it."""

    def __init__(self, column: DateColumn | DateEncoding) -> None:
        self._settings = column.name, column.gaps, column.format, column.words, plausible_span(column.format)
        self._key = repr(self._settings)

    def read(self, checked: CheckedTable) -> Times:
        times: Times | None = checked.derived.get(self._key)
        if times is None:
            name, gaps, format, words, plausible = self._settings
            reading = read_dates(checked.column(name, gaps), format, checked.options)
            checked.values(name, reading, words, "date")
            times = checked.derived[self._key] = times_from(checked, name, reading, format, plausible)
        return times

    def as_read(self, checked: CheckedTable) -> Column:
        """As ISO text."""
        return Column(self._settings[0], pa.chunked_array([_iso(self.read(checked))]))


def note_ignored_zones(
    checked: CheckedTable, column: DateColumn | DateEncoding, times: Times, among: Flags | bool = True
) -> None:
    """For the cells that were read as written, though training never had their offset."""
    if times.offsets is None or times.zone:
        return
    ignored = among & ~np.isnan(times.offsets + times.clock)
    for minutes in column.format.offsets:
        ignored &= times.offsets != 60 * minutes
    if len(rows := np.flatnonzero(ignored)):
        checked.row_notices.append(RowNotice("zone_ignored", column.name, rows))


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
