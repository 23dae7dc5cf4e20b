"""A row's reasons as they are sent: each with its value, and a sentence that an app can show as it is."""

from collections.abc import Callable
from functools import cache, partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import orjson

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
from oddsmith.scoring.reason_json import RememberedHeads, WordedReasons, head_of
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
    """(codes, all the table's rows)"""
    contributions: Floats

    def cells(self, name: str) -> list[Cell]:
        column = self.table.get(name)
        return [None] * len(self.rows) if column is None else column.take(self.rows).values()


_GAP = np.inf
"""Stands for NaN, which as a key would equal nothing."""
_HEADS = RememberedHeads()
_Writer = Callable[[_Rows], list[str]]
"""Gives the head of each row's reason."""


class ReasonWording:
    """A number is shown as it was read, and any other value as it was sent."""

    def __init__(self, file: ModelFile, terms: Terms) -> None:
        encoder, slopes = terms.encoder, {slope.feature: slope for slope in terms.slopes}
        features = {feature.name: feature for feature in file.model.features}
        self._writers: list[_Writer] = []
        for encoding in encoder.encodings:
            name, slope = encoding.name, slopes.get(encoding.name)
            if isinstance(encoding, CategoryEncoding):
                self._writers.append(_levels(encoding, encoder.code_rows[name, "level"]))
            elif isinstance(encoding, DateEncoding):
                self._writers.append(_dates(encoding, [encoder.code_rows[name, part] for part in encoding.parts]))
            elif isinstance(reader := encoder.readers[name], TextReader):
                self._writers.append(partial(_texts, name, reader, -1 if slope and slope.slope < 0 else 1))
            else:
                unit = encoding.format.unit if isinstance(encoding, NumericEncoding) else None
                self._writers.append(_numbers(name, _pattern(unit), _average(features[name])))

    def worded(self, table: Table, found: TopReasons) -> WordedReasons:
        features = (found.features.ravel() - NONE).astype(np.uint16 if len(self._writers) < 65_535 else np.intp)
        order, ends = features.argsort(kind="stable"), np.bincount(features, minlength=1).cumsum().tolist()
        rows, codes = order // found.features.shape[1], found.codes.T
        numbers, contributions = found.numbers.ravel()[order], found.contributions.ravel()[order]
        heads = [""] * ends[0]
        for write, (start, end) in zip(self._writers, pairwise(ends), strict=False):
            if end > start:
                heads += write(_Rows(table, rows[start:end], numbers[start:end], codes, contributions[start:end]))
        by_row = np.empty(len(order), object)
        by_row[order] = np.fromiter(heads, object, len(heads))
        return WordedReasons(by_row.reshape(found.features.shape), found.features, found.contributions)

    def listed(self, table: Table, found: TopReasons) -> list[list[Reason]]:
        listed: list[list[Reason]] = orjson.loads(self.worded(table, found).json())
        return listed


def _average(feature: Feature) -> float:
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
    if -1000 < value < 1000 or (1900 <= value <= 2100 and not value % 1):
        return str(value) if type(value) is int else f"{value + 0.0:.4g}"
    if abs(value) >= 1e15:
        return f"{value:.4g}"
    return f"{value:,.0f}"


def _numbers(name: str, pattern: str, average: float) -> _Writer:
    usual, (unit_before, _, after), owner = _amount(average), pattern.partition("{}"), object()
    endings = f"{after}, where {pattern.format(usual)} is average", f"{after}, which is average"

    def head(number: float) -> str:
        if number == _GAP:
            return head_of(feature=name, value=None, message=f"{name} is missing")
        value = int(number) if number.is_integer() and abs(number) < 2**53 else number
        shown = _amount(value)
        return head_of(feature=name, value=value, message=f"{name} is {unit_before}{shown}{endings[shown == usual]}")

    return lambda found: _HEADS.of(owner, np.fmin(found.numbers, _GAP).tolist(), head)


def _coded(name: str, signals: list[int], sentence: Callable[..., str]) -> _Writer:
    """`sentence` takes a cell and its codes. The type is in the key since a dict cannot tell 1 from 1.0 or True."""
    owner = object()

    def head(key: tuple[Any, ...]) -> str:
        return head_of(feature=name, value=key[1], message=sentence(*key[1:]))

    def heads(found: _Rows) -> list[str]:
        cells, codes = found.cells(name), [found.codes[signal][found.rows].tolist() for signal in signals]
        return _HEADS.of(owner, list(zip(map(type, cells), cells, *codes, strict=True)), head)

    return heads


def _levels(encoding: CategoryEncoding, signal: int) -> _Writer:
    name, levels = encoding.name, encoding.levels

    def sentence(cell: Cell, code: int) -> str:
        if code == len(levels) + 1:
            return f"{name} is missing"
        if code >= len(levels):
            return f"{name} is {excerpt(cell if isinstance(cell, str) else level_key(cell))}, which is rare or new"
        if len(levels) > MANY_LEVELS:  # None of so many is typical.
            return f"{name} is {levels[code]}"
        return f"{name} is {levels[code]}, " + (f"where {levels[0]} is the most common" if code else "the most common")

    return _coded(name, [signal], sentence)


def _dates(encoding: DateEncoding, signals: list[int]) -> _Writer:
    @cache
    def sentence(*codes: int) -> str:
        parts = zip(encoding.parts, codes, strict=True)
        when = ", ".join(_WHEN[part].format(LABELS[part][code]) for part, code in parts if code < len(LABELS[part]))
        return f"{encoding.name} is {when or 'missing'}"

    return _coded(encoding.name, signals, lambda _, *codes: sentence(*codes))


def _texts(name: str, reader: TextReader, sign: int, found: _Rows) -> list[str]:
    cells, blank = found.cells(name), np.isnan(found.numbers)
    words = reader.telling(cells, np.where(blank, 0, sign * found.contributions))
    messages = [
        f"{name} is missing" if gap else f"{name} mentions {quoted(own)}" if own else f"{name} has no telling word"
        for own, gap in zip(words, blank, strict=True)
    ]
    return [
        head_of(feature=name, value=cell, message=message, words=own)
        for cell, message, own in zip(cells, messages, words, strict=True)
    ]
