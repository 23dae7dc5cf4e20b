"""A row's reasons as they are sent: each with its value, and a sentence that an app can show as it is."""

from collections.abc import Callable
from functools import partial
from itertools import count, pairwise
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


_Cases = tuple[list[Any], dict[Any, Reason]]
"""A key for each row, and each key's reason. Rows mostly repeat their values, and each is worded only once."""


class WordedReasons:
    """The rows' reasons, as pieces of JSON that need only be joined."""

    def __init__(self, reasons: list[Reason], places: Ints, contributions: Floats) -> None:
        """`places` is (rows, k): where each row's reasons are in `reasons`, or NONE."""
        self.reasons, self.places = reasons, places
        # A string's own quotes are escaped, so this can match nothing but the end of a reason.
        heads = orjson.dumps(reasons).decode()[1:].replace('"contribution":null}', '"contribution":\n').split("\n")
        heads[0] = f",{heads[0]}"
        numbers = orjson.dumps(contributions.ravel(), option=orjson.OPT_SERIALIZE_NUMPY).decode()
        self._pieces = pieces = np.empty((len(places), 2 * places.shape[1] + 1), object)
        pieces[:, 0] = np.array([f",[{head[1:]}" for head in heads], object)[places[:, 0]]
        pieces[:, 2:-1:2] = np.array([f"}}{head}" for head in heads], object)[places[:, 1:]]
        pieces[:, 1::2] = np.array(numbers[1:-1].split(",")[: places.size], object).reshape(places.shape)
        pieces[:, -1] = "}]"
        if places.min(initial=0) == NONE:
            pieces[:, :-1][(places == NONE).repeat(2, axis=1)] = ""
            pieces[places[:, 0] == NONE, -1] = ",[]"

    def skip(self, rows: Ints) -> None:
        self._pieces[rows] = ""
        self._pieces[rows, 0] = ",null"

    def json(self, rows: slice = slice(None)) -> str:
        return f"[{''.join(self._pieces[rows].ravel().tolist())[1:]}]"


class ReasonWording:
    """A number is shown as it was read, and any other value as it was sent."""

    def __init__(self, file: ModelFile, terms: Terms) -> None:
        encoder, slopes = terms.encoder, {slope.feature: slope for slope in terms.slopes}
        features = {feature.name: feature for feature in file.model.features}
        self._writers: list[Callable[[_Rows], _Cases]] = []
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
                self._writers.append(_numbers(name, _pattern(unit), _typical(features[name])))

    def worded(self, table: Table, found: TopReasons) -> WordedReasons:
        features = (found.features.ravel() - NONE).astype(np.uint16 if len(self._writers) < 65_535 else np.intp)
        order, ends = features.argsort(kind="stable"), np.bincount(features, minlength=1).cumsum().tolist()
        rows, codes = order // found.features.shape[1], found.codes.T
        numbers, contributions = found.numbers.ravel()[order], found.contributions.ravel()[order]
        reasons: list[Reason] = []
        places = [NONE] * ends[0]
        for write, (start, end) in zip(self._writers, pairwise(ends), strict=False):
            if end > start:
                keys, cases = write(_Rows(table, rows[start:end], numbers[start:end], codes, contributions[start:end]))
                places += map(dict(zip(cases, count(len(reasons)))).__getitem__, keys)
                reasons += cases.values()
        by_row = np.empty(len(order), np.intp)
        by_row[order] = places
        return WordedReasons(reasons, by_row.reshape(found.features.shape), found.contributions)

    def listed(self, table: Table, found: TopReasons) -> list[list[Reason]]:
        listed: list[list[Reason]] = orjson.loads(self.worded(table, found).json())
        return listed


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
    if -1000 < value < 1000 or (1900 <= value <= 2100 and not value % 1):
        return str(value) if type(value) is int else f"{value + 0.0:.4g}"
    if abs(value) >= 1e15:
        return f"{value:.4g}"
    return f"{value:,.0f}"


def _reason(name: str, value: Cell, message: str) -> Reason:
    return {"feature": name, "value": value, "message": message, "contribution": None}


def _keys(cells: list[Cell]) -> list[Any]:
    """A dict cannot tell 1 from 1.0 or True."""
    types = list(map(type, cells))
    return cells if len({int, float, bool}.intersection(types)) < 2 else list(zip(types, cells, strict=True))


def _numbers(name: str, pattern: str, typical: float) -> Callable[[_Rows], _Cases]:
    usual, (unit_before, _, after) = _amount(typical), pattern.partition("{}")
    before, missing = f"{name} is {unit_before}", _reason(name, None, f"{name} is missing")
    endings = f"{after}, where {pattern.format(usual)} is typical", f"{after}, which is typical"

    def reason(number: float) -> Reason:
        value = int(number) if number.is_integer() and abs(number) < 2**53 else number
        shown = _amount(value)
        return _reason(name, value, f"{before}{shown}{endings[shown == usual]}")

    def cases(found: _Rows) -> _Cases:
        numbers = found.numbers.tolist()
        return numbers, {each: reason(each) if each == each else missing for each in set(numbers)}

    return cases


def _levels(encoding: CategoryEncoding, signal: int, found: _Rows) -> _Cases:
    name, levels = encoding.name, encoding.levels

    def sentence(code: int, cell: Cell) -> str:
        if code == len(levels) + 1:
            return f"{name} is missing"
        if code >= len(levels):
            return f"{name} is {excerpt(cell if isinstance(cell, str) else level_key(cell))}, which is rare or new"
        if len(levels) > MANY_LEVELS:  # None of so many is typical.
            return f"{name} is {levels[code]}"
        return f"{name} is {levels[code]}, " + (f"where {levels[0]} is the most common" if code else "the most common")

    cells, codes = found.cells(name), found.codes[signal][found.rows].tolist()
    keys = _keys(cells)
    places = dict(zip(keys, count()))
    return keys, {key: _reason(name, cells[at], sentence(codes[at], cells[at])) for key, at in places.items()}


def _dates(encoding: DateEncoding, signals: list[int], found: _Rows) -> _Cases:
    def sentence(codes: tuple[int, ...]) -> str:
        parts = zip(encoding.parts, codes, strict=True)
        when = ", ".join(_WHEN[part].format(LABELS[part][code]) for part, code in parts if code < len(LABELS[part]))
        return f"{encoding.name} is {when or 'missing'}"

    cells = found.cells(encoding.name)
    codes = list(zip(*(found.codes[signal][found.rows].tolist() for signal in signals), strict=True))
    keys, known = _keys(cells), {each: sentence(each) for each in set(codes)}
    places = dict(zip(keys, count()))
    return keys, {key: _reason(encoding.name, cells[at], known[codes[at]]) for key, at in places.items()}


def _texts(name: str, reader: TextReader, sign: int, found: _Rows) -> _Cases:
    cells, blank = found.cells(name), np.isnan(found.numbers)
    words = reader.telling(cells, np.where(blank, 0, sign * found.contributions))
    messages = [
        f"{name} is missing" if gap else f"{name} mentions {quoted(own)}" if own else f"{name} has no telling word"
        for own, gap in zip(words, blank, strict=True)
    ]
    reasons = [
        {"feature": name, "value": cell, "message": message, "words": own, "contribution": None}
        for cell, message, own in zip(cells, messages, words, strict=True)
    ]
    return list(range(len(cells))), dict(enumerate(reasons))
