"""A row's reasons as they are sent: each with its value, and a sentence that an app can show as it is."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from oddsmith.cells import level_key
from oddsmith.cells.units import CLOCK, CURRENCIES
from oddsmith.core.arrays import Floats, Ints
from oddsmith.features.categorical import MANY_LEVELS
from oddsmith.features.dates import LABELS
from oddsmith.features.terms import Terms
from oddsmith.features.text.reader import TextReader
from oddsmith.messages import excerpt, quoted
from oddsmith.schemas.base import Cell
from oddsmith.schemas.encodings import CategoryEncoding, DateEncoding, DatePart, NumericEncoding
from oddsmith.schemas.model import Feature
from oddsmith.schemas.scoring import ModelFile
from oddsmith.scoring.reasons import NONE, TopReasons
from oddsmith.tables import Table

Reason = dict[str, Any]
_WHEN: dict[DatePart, str] = {"weekday": "on a {}", "time_of_day": "at {}", "month": "in {}"}


class _Rows(NamedTuple):
    """Those that have one feature among their reasons."""

    table: Table
    rows: Ints
    numbers: Floats
    codes: Ints
    contributions: Floats

    def cells(self, name: str) -> list[Cell]:
        column = self.table.get(name)
        return [None] * len(self.rows) if column is None else column.take(self.rows).values()

    def reasons(self, name: str, values: list[Any], messages: list[str]) -> list[Reason]:
        return [
            {"feature": name, "value": value, "contribution": contribution, "message": message}
            for value, contribution, message in zip(values, self.contributions.tolist(), messages, strict=True)
        ]


class ReasonWording:
    """A number is shown as it was read, and any other value as it was sent."""

    def __init__(self, file: ModelFile, terms: Terms) -> None:
        encoder, slopes = terms.encoder, {slope.feature: slope for slope in terms.slopes}
        features = {feature.name: feature for feature in file.model.features}
        self._writers: list[Callable[[_Rows], list[Reason]]] = []
        for encoding in encoder.encodings:
            name, slope = encoding.name, slopes.get(encoding.name)
            if isinstance(encoding, CategoryEncoding):
                self._writers.append(partial(_levels, encoding, encoder.code_rows[name, "level"]))
            elif isinstance(encoding, DateEncoding):
                self._writers.append(
                    partial(_dates, encoding, [encoder.code_rows[name, part] for part in encoding.parts])
                )
            elif isinstance(reader := encoder.readers[name], TextReader):
                self._writers.append(partial(_texts, name, reader, -1 if slope and slope.slope < 0 else 1))
            else:
                unit = encoding.format.unit if isinstance(encoding, NumericEncoding) else None
                self._writers.append(partial(_numbers, name, _pattern(unit), _typical(features[name])))

    def listed(self, table: Table, found: TopReasons) -> list[list[Reason]]:
        features, count = found.features.ravel(), found.features.shape[1]
        numbers, contributions = found.numbers.ravel(), found.contributions.ravel()
        flat = np.empty(len(features), object)
        for feature in np.flatnonzero(np.bincount(features - NONE)[1:]).tolist():
            places = np.flatnonzero(features == feature)
            rows = places // count
            flat[places] = self._writers[feature](
                _Rows(table, rows, numbers[places], found.codes[rows], contributions[places])
            )
        listed: list[list[Reason]] = flat.reshape(-1, count).tolist()
        return listed if features.min(initial=0) > NONE else [list(filter(None, row)) for row in listed]


def _typical(feature: Feature) -> float:
    """What the contribution is measured against, so that a sentence never points the other way.

    That is the mean or, for a monotone curve, the value at which it passes its average.
    """
    value = feature.fill or 0
    points = [(each.contribution, each.value) for each in feature.effect or () if isinstance(each.value, int | float)]
    if feature.monotone and len(set(dict(points))) > 1:
        effects, values = np.array(points).T
        value = float(np.interp(0, effects if feature.monotone == "up" else -effects, values))
    whole = abs(value) >= 10 and not ((feature.minimum or 0) % 1 or (feature.maximum or 0) % 1)
    return round(value) if whole else float(f"{value:.3g}") if abs(value) < 100 else value


def _pattern(unit: str | None) -> str:
    if unit is None or unit in ("%", "‰", "°"):
        return "{}" + (unit or "")
    return (
        unit + "{}"
        if unit in CURRENCIES and len(unit) == 1
        else "{} " + ("hours" if unit == CLOCK else unit.replace("{", "").replace("}", ""))
    )


def _amount(value: float) -> str:
    """With every digit of its whole part. What looks like a year has no comma."""
    if abs(value) < 1000 or abs(value) >= 1e15 or (1900 <= value <= 2100 and not value % 1):
        return f"{value + 0.0:.4g}"
    return f"{value:,.0f}"


def _numbers(name: str, pattern: str, typical: float, found: _Rows) -> list[Reason]:
    usual, numbers = _amount(typical), found.numbers.tolist()
    before, after = f"{name} is {pattern.partition('{}')[0]}", pattern.partition("{}")[2]
    endings = f"{after}, where {pattern.format(usual)} is typical", f"{after}, which is typical"
    known = {
        each: f"{before}{shown}{endings[shown == usual]}"
        for each in set(numbers)
        if each == each
        for shown in [_amount(each)]
    }
    values = [None if each != each else int(each) if not each % 1 and abs(each) < 2**53 else each for each in numbers]
    return found.reasons(name, values, [known.get(each) or f"{name} is missing" for each in numbers])


def _levels(encoding: CategoryEncoding, signal: int, found: _Rows) -> list[Reason]:
    name, levels = encoding.name, encoding.levels

    def sentence(code: int, cell: Cell) -> str:
        if code == len(levels) + 1:
            return f"{name} is missing"
        if code >= len(levels):
            return f"{name} is {excerpt(cell if isinstance(cell, str) else level_key(cell))}, which is rare or new"
        if len(levels) > MANY_LEVELS:  # None of so many is typical.
            return f"{name} is {levels[code]}"
        return f"{name} is {levels[code]}, " + (f"where {levels[0]} is the most common" if code else "the most common")

    codes, cells = found.codes[:, signal].tolist(), found.cells(name)
    known = {code: sentence(code, None) for code in set(codes) if code < len(levels)}
    return found.reasons(
        name, cells, [known.get(code) or sentence(code, cell) for code, cell in zip(codes, cells, strict=True)]
    )


def _dates(encoding: DateEncoding, signals: list[int], found: _Rows) -> list[Reason]:
    def sentence(codes: tuple[int, ...]) -> str:
        parts = zip(encoding.parts, codes, strict=True)
        when = ", ".join(_WHEN[part].format(LABELS[part][code]) for part, code in parts if code < len(LABELS[part]))
        return f"{encoding.name} is {when or 'missing'}"

    codes = list(map(tuple, found.codes[:, signals].tolist()))
    known = {each: sentence(each) for each in set(codes)}
    return found.reasons(encoding.name, found.cells(encoding.name), [known[each] for each in codes])


def _texts(name: str, reader: TextReader, sign: int, found: _Rows) -> list[Reason]:
    cells, blank = found.cells(name), np.isnan(found.numbers)
    words = reader.telling(cells, np.where(blank, 0, sign * found.contributions))
    messages = [
        f"{name} is missing" if gap else f"{name} mentions {quoted(own)}" if own else f"{name} has no telling word"
        for own, gap in zip(words, blank, strict=True)
    ]
    return [each | {"words": own} for each, own in zip(found.reasons(name, cells, messages), words, strict=True)]
