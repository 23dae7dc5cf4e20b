"""Time zones and placeholder dates: what a date means, once its cell is read."""

from datetime import UTC, datetime, timezone
from functools import lru_cache
from typing import Any

import numpy as np

from oddsmith.errors import InvalidOption
from oddsmith.schemas.formats import DateFormat, zone_name, zone_of
from oddsmith.schemas.options import ReadingOptions

DAY = 86_400
YEAR_DAYS = 365.2425
TURN_DAYS = 3
"""A date within about this many days of New Year is at the turn of a year."""
STEP = 900
"""Clocks change on the quarter hour."""


@lru_cache(maxsize=256)
def new_year(year: int) -> float:
    return datetime(year, 1, 1, tzinfo=UTC).timestamp()


EARLIEST, LATEST = new_year(1753) + 2 * DAY, new_year(2200)
"""Beyond these, any date is a placeholder."""


def year_of(seconds: float) -> int:
    return int(np.datetime64(int(seconds), "s").astype("datetime64[Y]").astype(int)) + 1970


def may_be_placeholders(seconds: Any) -> Any:
    """The dates that systems write for "none": the ends of the calendar, and a year's first or last day."""
    at_turn = (seconds / DAY + TURN_DAYS) % YEAR_DAYS < 2 * TURN_DAYS
    return at_turn | (seconds < EARLIEST) | (seconds >= LATEST)


def plausible_span(format: DateFormat) -> tuple[float, float]:
    """From the first second that is no placeholder, to the one after the last."""
    if format.rules == 1:
        return -np.inf, np.inf
    return max(new_year(format.first_year), EARLIEST), min(new_year(format.last_year) + 366 * DAY, LATEST)


def placeholder_rows(seconds: list[float] | np.ndarray, first: float, last: float) -> np.ndarray | None:
    """For dates with this plausible span. None if there are none."""
    if type(seconds) is list and len(seconds) == 1 and first <= seconds[0] < last:
        return None
    values = np.asarray(seconds)
    if not (outside := (values < first) | (values >= last)).any():
        return None
    rows = np.flatnonzero(outside)
    rows = rows[may_be_placeholders(values[rows])]
    return rows if len(rows) else None


def zone_option(options: ReadingOptions) -> str | None:
    """The zone that the caller names. Raises InvalidOption."""
    try:
        return zone_name(options.timezone) if options.timezone else None
    except ValueError as error:
        raise InvalidOption.about(f"{error}.", option="timezone") from None


def offset_name(minutes: int) -> str:
    return f"{'-' if minutes < 0 else '+'}{abs(minutes) // 60:02}:{abs(minutes) % 60:02}" if minutes else "UTC"


def offset_at(instant: float, zone: str) -> float:
    """The seconds by which the zone's clock is ahead of UTC."""
    offset = datetime.fromtimestamp(min(max(instant, EARLIEST), LATEST), zone_of(zone)).utcoffset()
    return offset.total_seconds() if offset else 0.0


def fixed_offset(zone: str) -> float | None:
    return offset_at(0, zone) if isinstance(zone_of(zone), timezone) else None


def offsets_at(instants: np.ndarray, zone: str) -> np.ndarray:
    """`offset_at`, asked once for each day, and for each quarter hour of a day on which the clock changes."""
    if (fixed := fixed_offset(zone)) is not None:
        return np.full(len(instants), fixed)
    known = np.nan_to_num(instants)
    if len(known) <= 8:
        return np.array([offset_at(each // STEP * STEP, zone) for each in known.tolist()])
    days, codes = np.unique(known // DAY, return_inverse=True)
    before, after = (np.array([offset_at((day + end) * DAY, zone) for day in days.tolist()]) for end in (0, 1))
    offsets: np.ndarray = before[codes]
    changing = np.flatnonzero((before != after)[codes])
    steps, codes = np.unique(known[changing] // STEP, return_inverse=True)
    offsets[changing] = np.array([offset_at(step * STEP, zone) for step in steps.tolist()])[codes]
    return offsets


def offsets_on(clock: np.ndarray, zone: str) -> np.ndarray:
    """The offsets of times that are on the zone's own clock."""
    return offsets_at(clock - offsets_at(clock, zone), zone)
