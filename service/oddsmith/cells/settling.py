"""The format that follows from a column's counts. A reading that would make the column absurd is not taken."""

from datetime import UTC, datetime
from typing import Literal

from oddsmith.cells.clocks import offset_name, year_of, zone_option
from oddsmith.cells.conventions import ambiguity, convention
from oddsmith.cells.counts import CellCounts
from oddsmith.cells.date_shapes import ANY_DATES
from oddsmith.cells.durations import seconds_per
from oddsmith.cells.text import Mark
from oddsmith.cells.units import CLOCK, fits_unlabelled
from oddsmith.errors import AmbiguousFormat, Fault, InvalidValue
from oddsmith.messages import excerpt
from oddsmith.schemas.formats import DateFormat, NumberFormat, zone_name
from oddsmith.schemas.options import ReadingOptions

MARGIN_YEARS = 20
"""How far from its column's other dates a placeholder is."""
_IF_CODES = " If these are codes, name the column in categorical."


def units_of(counts: CellCounts) -> list[str]:
    """The column's units. Beside durations, an amount of time in any unit is one more duration."""
    units = sorted(counts.units.keys() - counts.stray_units().keys())
    if units == ["%"] and "" in counts.unit_cells:  # 0.12 beside 12%
        units.append("")
    if len(units) > 1 and all(map(seconds_per, units)) and counts.units.total() >= counts.numbers - counts.zeros:
        return [CLOCK]
    return [unit for unit in units if not seconds_per(unit)] if CLOCK in units else units


def lacks_one_unit(name: str, counts: CellCounts) -> bool:
    """Whether the cells have several units, or a few have one that the rest lack."""
    units = units_of(counts)
    return (
        len(units) > 1
        or (units == [CLOCK] and CLOCK not in counts.units)
        or (bool(units) and _is_exception(units[0], name, counts))
    )


def _is_exception(unit: str, name: str, counts: CellCounts) -> bool:
    """A few "5 lb" among plain numbers are the exceptions, and reading refuses them."""
    labelled = counts.units.total() if unit == CLOCK else counts.units[unit]
    return 2 * labelled < counts.numbers - counts.zeros and not fits_unlabelled(unit, name)


def settle_numbers(name: str, counts: CellCounts, options: ReadingOptions, hint: Mark | None) -> NumberFormat:
    """The format of a column of numbers. Raises AmbiguousFormat, or InvalidValue for mixed units.

    The hint is the mark that the rest of the file shows. It can confirm that 1.234 is the plain decimal that it looks
    like, and never makes thousands of it.
    """
    units = units_of(counts)
    if len(units) > 1:
        cells = [counts.unit_cells[unit] for unit in units]
        raise InvalidValue(
            f"Column {excerpt(name)} mixes units, as in {excerpt(cells[0])} and {excerpt(cells[1])}. "
            "Convert it to one unit, or name it in categorical or exclude.",
            (Fault(detail=f"In {unit or 'no unit'}.", column=name, value=counts.unit_cells[unit]) for unit in units),
        )
    mark = convention(options.decimal, None, counts.mark_proofs)
    if mark is None and counts.two_way_numbers:
        hint = None if counts.points.suggests_thousands else hint
        unsettled = [cell for way, cell in counts.two_way_numbers.items() if way != hint or counts.mark_proofs]
        if unsettled:
            raise ambiguity("decimal", name, unsettled[0], None, None, counts.mark_proofs)
        mark = hint
    return NumberFormat(
        decimal=mark,
        unit=units[0] if units and not _is_exception(units[0], name, counts) else None,
        minutes_first=_minutes_come_first(name, counts),
        minus=_negative_side(counts),
    )


def _minutes_come_first(name: str, counts: CellCounts) -> bool:
    """As a stopwatch shows them: 59:30 and then 1:00:30. Read as hours, the shorter would dwarf the longer."""
    pairs, triples = counts.pairs, counts.triples
    if not (pairs and triples and pairs.high < 60 and pairs.high > 2 * triples.high):
        return False
    if triples.low < 1 and pairs.high >= 24:
        problem = f"Column {excerpt(name)} has durations such as 59:30, which may be hours or minutes, beside 0:59:30."
        raise AmbiguousFormat.about(problem, "Write them all as h:mm:ss, or name the column in exclude.", column=name)
    return triples.low >= 1


def _negative_side(counts: CellCounts) -> Literal["CR", "DR"] | None:
    """Debits are negative, as on a bank statement, unless only credits are marked, as a ledger marks its minus."""
    if not counts.sides:
        return None
    return "CR" if not counts.sides["DR"] and counts.sides["CR"] < counts.numbers - counts.zeros else "DR"


def settle_dates(name: str, counts: CellCounts, options: ReadingOptions, until: int | None = None) -> DateFormat:
    """The format of a column of dates, which are known to be past by the year `until`, if that is given.

    Raises AmbiguousFormat, or InvalidValue for a short year that comes first.
    """
    if len(counts.short_starts) <= 8 and len(counts.short_ends) >= 25 and counts.short_ends <= set(range(1, 32)):
        problem = f"Column {excerpt(name)} seems to have dates with a two-digit year first, such as 24-03-31."
        raise InvalidValue.about(
            problem,
            "Write the year with four digits, or name the column in exclude." + _IF_CODES,
            column=name,
            option="exclude",
        )
    day_first = convention(options.day_first, None, counts.order_proofs)
    more = _IF_CODES if counts.short_codes else ""
    if day_first is None and counts.two_way_dates:
        raise ambiguity("day_first", name, counts.two_way_dates[None], None, None, counts.order_proofs, more)
    last_short_year = _last_short_year(counts, until)
    years = years_of(counts, last_short_year)
    first, last = ANY_DATES.first_year, ANY_DATES.last_year
    if years:
        first = years[0] - MARGIN_YEARS if years[0] < first else max(years[0] - MARGIN_YEARS, first)
        near = years[-1] + MARGIN_YEARS
        last = near if counts.far_off and year_of(counts.far_off.high) > near else max(near, last)
    timezone = zone_option(options) or _own_zone(counts)
    return DateFormat(
        day_first=day_first,
        last_short_year=last_short_year,
        first_year=first,
        last_year=last,
        timezone=timezone,
        offsets=() if timezone else tuple(sorted(counts.offsets)),
    )


def years_of(counts: CellCounts, last_short_year: int = ANY_DATES.last_short_year) -> list[int]:
    """Years that the column has, rising, with its first and its last among them."""
    whole = map(year_of, (counts.seconds.low, counts.seconds.high) if counts.seconds else ())
    return sorted([*whole, *(last_short_year - (last_short_year - year) % 100 for year in counts.short_years)])


def _last_short_year(counts: CellCounts, until: int | None) -> int:
    """As in POSIX, 68 is 2068 and 69 is 1969, unless that tears the column in two or puts the past in the future."""
    usual, now = ANY_DATES.last_short_year, datetime.now(UTC).year
    if not counts.short_years:  # for later files: a column that reaches back before 1969 still does with two digits
        years = years_of(counts)
        return max(min(usual, years[0] + 99 - MARGIN_YEARS), years[-1]) if years and years[-1] <= now else usual
    years = years_of(CellCounts(short_years=counts.short_years))
    present = max(now, until or now) + 1
    if not (ahead := [year for year in years if year > present]):
        return usual
    if until is not None and ahead[0] <= present + 2:  # the run of years that are too late begins before today
        return until
    tear = years[0] + 100 - years[-1]
    is_torn = years[0] < 2000 and tear <= max(10, ahead[0] - max(year for year in years if year <= present))
    return (present + ahead[0] - 1) // 2 if is_torn or until is not None else usual


def _own_zone(counts: CellCounts) -> str | None:
    """The zone of typed timestamps, or the offset that all have."""
    zones = counts.zones | set(map(offset_name, counts.offsets))
    try:
        return zone_name(zones.pop()) if len(zones) == 1 else None
    except ValueError:
        return None
