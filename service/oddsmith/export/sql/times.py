"""Dates in SQL as predict reads them: without placeholders, and on the model's clock."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sqlglot import exp

from oddsmith.cells import clocks
from oddsmith.cells.clocks import DAY, EARLIEST, LATEST, TURN_DAYS, YEAR_DAYS
from oddsmith.cells.missing import markers_of
from oddsmith.export.sql.dialects import Writer
from oddsmith.schemas.formats import DateFormat

NO_DATES = ("0000-00-00", "0000-00-00 00:00:00")


@dataclass(frozen=True)
class DateInput:
    name: str
    format: DateFormat
    words: bool
    markers: Sequence[str]
    writer: Writer

    def unless_missing(self, value: exp.Expr) -> exp.Expr:
        """Null where the date is a marker or a placeholder."""
        periods = markers_of(self.markers).periods if self.format.rules > 1 else self._markers_at_midnight()
        tests = [f"(:x >= {start:.0f} AND :x < {end:.0f})" for start, end in periods]
        if self.format.rules > 1:
            first, last = clocks.plausible_span(self.format)
            days = f"(:x / {DAY} + {TURN_DAYS})"
            at_turn = f"{days} - {YEAR_DAYS} * FLOOR({days} / {YEAR_DAYS}) < {2 * TURN_DAYS}"
            tests.append(f"NOT :x BETWEEN {EARLIEST:.0f} AND {LATEST - 1:.0f}")
            tests.append(f"(NOT :x BETWEEN {first:.0f} AND {last - 1:.0f} AND {at_turn})")
        writer, checked = self.writer, value
        if is_date := writer.recipes.is_date:
            date = writer.fill(is_date, writer.column(self.name))
            checked = writer.or_error(date, self.name, "an ISO date", [*self.markers, *NO_DATES], self.words)
            tests.insert(0, ":z IS NULL")
        if not tests:
            return value
        return writer.fill(f"CASE WHEN {' OR '.join(tests)} THEN NULL ELSE :y END", self._written(), value, checked)

    def timestamp(self) -> exp.Expr:
        writer, column = self.writer, self.writer.column(self.name)
        return writer.fill(writer.recipes.timestamp, self.seconds()) if self.format.timezone else column

    def seconds(self) -> exp.Expr:
        """On the model's clock."""
        if not self.format.timezone:
            return self._written()
        return self.writer.fill("COALESCE(:x, :y)", self._on_clock(self._own_instant()), self._written())

    def instant(self) -> exp.Expr:
        """Null where neither the cell nor the model has a zone."""
        if not self.format.timezone:
            return self._own_instant()
        fill, written = self.writer.fill, self._written()
        if (fixed := clocks.fixed_offset(self.format.timezone)) is not None:
            return fill(f"COALESCE(:x, :y - ({fixed:.0f}))", self._own_instant(), written)
        guess = fill("(2 * :x - (:y))", written, self._on_clock(written))  # as in `offsets_on`
        local = fill("(:x + :y - (:z))", written, guess, self._on_clock(guess))
        return fill("COALESCE(:x, :y)", self._own_instant(), local)

    def _written(self) -> exp.Expr:
        return self.writer.fill(self.writer.recipes.seconds, self.writer.column(self.name))

    def _own_instant(self) -> exp.Expr:
        return self.writer.fill(self.writer.recipes.instant, self.writer.column(self.name))

    def _markers_at_midnight(self) -> list[tuple[float, float]]:
        return [(start, start + 1) for start, _ in markers_of(self.markers).periods]

    def _on_clock(self, instant: exp.Expr) -> exp.Expr:
        writer, zone = self.writer, str(self.format.timezone)
        if (fixed := clocks.fixed_offset(zone)) is not None:
            return writer.fill(f"(:x + ({fixed:.0f}))", instant)
        if writer.recipes.on_clock:
            return writer.fill(writer.recipes.on_clock, instant, writer.text(zone))
        changes = ", ".join(f"({start:.0f}, {offset:.0f})" for start, offset in self._changes(zone))
        return writer.fill(
            f"(:x + (SELECT column2 FROM (VALUES {changes}) WHERE column1 <= :x ORDER BY column1 DESC LIMIT 1))",
            instant,
        )

    def _changes(self, zone: str) -> list[tuple[float, float]]:
        """Each instant from which the zone has another offset, over the years that the column may have."""
        first, last = clocks.plausible_span(self.format)
        days = np.arange(max(first, EARLIEST), min(last, LATEST), DAY)
        daily = clocks.offsets_at(days, zone)
        steps = (days[:-1][np.diff(daily) != 0, None] + np.arange(0, DAY + 1, clocks.STEP)).ravel()
        offsets = np.concatenate([daily[:1], clocks.offsets_at(steps, zone)])
        changed = np.diff(offsets) != 0
        return [(EARLIEST, daily[0]), *zip(steps[changed].tolist(), offsets[1:][changed].tolist(), strict=True)]


def days_between(start: DateInput, end: DateInput) -> exp.Expr:
    fill = start.writer.fill
    seconds = fill("(:y - :x)", start.seconds(), end.seconds())
    if start.format.rules > 1:
        seconds = fill("COALESCE(:y - :x, :z)", start.instant(), end.instant(), seconds)
    return start.unless_missing(end.unless_missing(fill(f":x / {DAY}", seconds)))
