"""Encodings as SQL: each signal becomes a named column, which the terms then test."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import assert_never

from sqlglot import exp

from oddsmith.cells.levels import version_key
from oddsmith.cells.missing import markers_of
from oddsmith.cells.truths import TRUTH_WORDS
from oddsmith.cells.units import CLOCK
from oddsmith.errors import InvalidOption
from oddsmith.export.sql.dialects import Writer
from oddsmith.export.sql.levels import Folding, matches
from oddsmith.export.sql.times import DateInput, days_between
from oddsmith.messages import excerpt
from oddsmith.schemas.encodings import (
    CategoryEncoding,
    DateEncoding,
    DatePart,
    Encoding,
    LeadTimeEncoding,
    NumericEncoding,
    SignalName,
    TextEncoding,
)


@dataclass(frozen=True)
class Signal:
    """A number is just its column. A code also says what the column holds for each code but the last."""

    columns: dict[str, exp.Expr]
    """By name: what each computes from the input row."""
    test: Callable[[Sequence[int]], exp.Expr | None] | None = None
    """The condition that the code is one of these; None if no cell can give them."""
    last_code: int = 0
    other_code: int = -1
    """The code of a row that passes no test, if it is not the last."""

    @property
    def value(self) -> exp.Expr:
        return exp.column(next(iter(self.columns)))


def read_signals(
    encodings: Sequence[Encoding], markers: Sequence[str], writer: Writer
) -> dict[tuple[str, SignalName], Signal]:
    """Every signal, by feature and part. `markers` are the further texts that meant no value at training."""
    return {
        (encoding.name, part): signal
        for position, encoding in enumerate(encodings, start=1)
        for part, signal in _signals(encoding, _column_name(position, encoding.name), markers, writer)
    }


def _column_name(position: int, feature: str) -> str:
    """Unique, recognisable, and short and plain enough to need no quotes anywhere."""
    words = re.findall("[a-z0-9]+", feature.lower()[:40])
    return "_".join(["", str(position), *words])


def _signals(
    encoding: Encoding, name: str, markers: Sequence[str], writer: Writer
) -> Iterator[tuple[SignalName, Signal]]:
    if isinstance(encoding, CategoryEncoding):
        yield "level", _level(encoding, name, markers, writer)
    elif isinstance(encoding, DateEncoding):
        for part in encoding.parts:
            yield (
                part,
                _date_part(
                    part, name, DateInput(encoding.name, encoding.format, encoding.words, markers, writer), writer
                ),
            )
    elif isinstance(encoding, LeadTimeEncoding):
        start, end = (
            DateInput(each.name, each.format, each.words, markers, writer) for each in (encoding.start, encoding.end)
        )
        yield "number", Signal({name: days_between(start, end)})
    elif isinstance(encoding, NumericEncoding):
        number = _number(encoding, writer)
        checked = writer.or_error(number, encoding.name, "a plain number", markers, encoding.words)
        codes = [*(value for value, _ in markers_of(markers).numbers), *encoding.format.placeholders]
        yield "number", Signal({name: _null_among(checked, number, list(map(writer.number, codes)))})
    elif isinstance(encoding, TextEncoding):
        problem = f"SQL cannot split {excerpt(encoding.name)} into words as the model does."
        remedy = "Export it as JSON, or train without that column."
        raise InvalidOption.about(problem, remedy, option="format", column=encoding.name)
    else:
        assert_never(encoding)


def _null_among(value: exp.Expr, compared: exp.Expr, markers: list[exp.Expr]) -> exp.Expr:
    if not markers:
        return value
    return exp.case().when(exp.In(this=compared.copy(), expressions=markers), exp.null()).else_(value)


def _number(encoding: NumericEncoding, writer: Writer) -> exp.Expr:
    column, recipes = writer.column(encoding.name), writer.recipes
    if encoding.format.unit == CLOCK and recipes.duration:
        text: exp.Expr = exp.cast(column, "text")
        if encoding.format.minutes_first:
            text = writer.fill("CASE WHEN :x LIKE '%:%' AND NOT :x LIKE '%:%:%' THEN '0:' || :x ELSE :x END", text)
        number = writer.fill(recipes.number, column if writer.dialect == "sqlite" else text)
        return writer.fill(
            "CASE WHEN (:x) IS NULL THEN :y ELSE (:x) / 3600 END", writer.fill(recipes.duration, text), number
        )
    number = writer.fill(recipes.number, column)
    if not encoding.is_flag:
        return number
    flag, text = exp.case(), writer.fill("LOWER(TRIM(CAST(:x AS TEXT)))", column)
    for side in (True, False):
        words = [writer.text(word) for word, own in TRUTH_WORDS.items() if own == side]
        flag = flag.when(exp.In(this=text.copy(), expressions=words), exp.Literal.number(int(side)))
    return flag.else_(number)


def _date_part(part: DatePart, name: str, date: DateInput, writer: Writer) -> Signal:
    recipe, values = {
        "weekday": (writer.recipes.weekday, [[day] for day in range(7)]),
        "time_of_day": (writer.recipes.hour, [[hour, hour + 1, hour + 2] for hour in range(0, 24, 3)]),
        "month": (writer.recipes.month, [[month] for month in range(1, 13)]),
    }[part]
    name += "_hour" if part == "time_of_day" else f"_{part}"

    def test(codes: Sequence[int]) -> exp.Expr | None:
        return _among(name, [exp.Literal.number(value) for code in codes for value in values[code]])

    return Signal({name: date.unless_missing(writer.fill(recipe, date.timestamp()))}, test, last_code=len(values))


def _level(encoding: CategoryEncoding, name: str, markers: Sequence[str], writer: Writer) -> Signal:
    folding = Folding([*encoding.named_levels, *markers])
    known = matches(encoding, markers, folding, writer)
    text = folding.of_cell(writer.column(encoding.name), writer)
    columns = {name: text}
    if any(match.numbers for match in known):
        numeral = exp.func("REPLACE", text, writer.text(","), writer.text(".")) if encoding.decimal == "," else text
        columns[f"{name}_number"] = writer.fill(writer.recipes.numeral, numeral, writer.column(encoding.name))
        versions = [writer.text(each) for match in known for each in match.texts if version_key(each)]
        columns[f"{name}_number"] = _null_among(columns[f"{name}_number"], text, versions)

    def test(codes: Sequence[int]) -> exp.Expr | None:
        by_text = _among(name, [writer.text(text) for code in codes for text in known[code].texts])
        by_number = _among(
            f"{name}_number", [writer.number(number) for code in codes for number in known[code].numbers]
        )
        return exp.Or(this=by_text, expression=by_number) if by_text and by_number else by_text or by_number

    return Signal(columns, test, last_code=len(known), other_code=encoding.other_code)


def _among(name: str, values: list[exp.Expr]) -> exp.Expr | None:
    if len(values) == 1:
        return exp.EQ(this=exp.column(name), expression=values[0])
    return exp.In(this=exp.column(name), expressions=values) if values else None
