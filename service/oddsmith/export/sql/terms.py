"""Slopes and lookups as SQL: each is one summand of the log-odds, laid out with a branch to a line."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import partial
from itertools import groupby
from textwrap import indent
from typing import TypeVar

import numpy as np
from sqlglot import exp

from oddsmith.export.sql.dialects import Writer
from oddsmith.export.sql.signals import Signal
from oddsmith.schemas.encodings import SignalName
from oddsmith.schemas.scoring import Axis, Lookup, Slope

Signals = Mapping[tuple[str, SignalName], Signal]
Outcome = TypeVar("Outcome", bound=Hashable)
MAX_BRANCHES = 200
"""For the cells of one sparse lookup."""


def slope_term(slope: Slope, signals: Signals, writer: Writer) -> str:
    number = signals[slope.feature, "number"].value
    # Not LEAST and GREATEST, which in some databases turn a null into the bound.
    bounds = [
        exp.If(this=beyond(this=number.copy(), expression=writer.number(bound)), true=writer.number(bound))
        for beyond, bound in ((exp.LT, slope.low), (exp.GT, slope.high))
        if bound is not None
    ]
    held = exp.Case(ifs=bounds, default=number) if bounds else number
    centred = exp.Sub(this=held, expression=writer.number(slope.centre))
    filled = (
        exp.Paren(this=centred)
        if slope.unknown
        else exp.Coalesce(this=centred, expressions=[writer.number(slope.fill)])
    )
    return writer.inline(exp.Mul(this=writer.number(slope.slope), expression=filled))


def lookup_term(lookup: Lookup, signals: Signals, writer: Writer) -> str:
    """An unknown part is null."""

    def effect(value: float | None) -> str:
        return "NULL" if value is None else writer.inline(writer.number(value))

    if len(lookup.axes) == 1:
        unknown = set(lookup.unknown)
        effects = [None if at in unknown else value for at, value in enumerate(lookup.effects)]
        return _choose(lookup.axes[0], effects, effect, signals, writer)

    def nested(axes: list[Axis], effects: tuple[float, ...]) -> str:
        if not axes:
            return effect(effects[0])
        size = len(effects) // axes[0].size
        rows = [effects[start : start + size] for start in range(0, len(effects), size)]
        return _choose(axes[0], rows, partial(nested, axes[1:]), signals, writer)

    # The inner tests are repeated in every outer branch, so the axes with more to list go outside.
    order = np.argsort([-signals[axis.feature, axis.part].last_code for axis in lookup.axes], kind="stable")
    table = np.reshape(lookup.effects, [axis.size for axis in lookup.axes]).transpose(order)
    return nested([lookup.axes[each] for each in order], tuple(table.ravel().tolist()))


def position_term(axis: Axis, signals: Signals, writer: Writer) -> str:
    return _choose(axis, range(axis.size), str, signals, writer)


def sparse_term(lookup: Lookup, positions: Sequence[str], writer: Writer) -> str:
    """`positions` names a column with the position on each axis."""
    shape = [axis.size for axis in lookup.axes]
    last = " OR ".join(f"{column} = {size - 1}" for column, size in zip(positions, shape, strict=True))
    unlearned = [(last, writer.inline(writer.number(lookup.effects[-1])))]
    if len(lookup.effects) > MAX_BRANCHES:
        return case(unlearned, _packed(lookup, positions, writer))
    *effects, other = (writer.inline(writer.number(value)) for value in lookup.effects[:-1])

    def nested(depth: int, cells: list[tuple[list[int], str]]) -> str:
        if depth == len(positions):
            return cells[0][1]
        groups = groupby(cells, lambda cell: cell[0][depth])
        return case([(f"{positions[depth]} = {at}", nested(depth + 1, list(own))) for at, own in groups], other)

    places = np.transpose(np.unravel_index(np.array(lookup.cells, np.intp), shape)).tolist()
    return case(unlearned, nested(0, list(zip(places, effects, strict=True))))


def _packed(lookup: Lookup, positions: Sequence[str], writer: Writer) -> str:
    """Two texts of entries of one width. Where the first has the row's place, the second has its effect.

    A database takes minutes to plan a branch for each of so many cells. A place that is not found gives offset 0.
    """
    keys = [f"[{place}]" for place in lookup.cells or ()]
    effects = list(map(repr, [lookup.effects[-2], *lookup.effects[:-2]]))
    width = max(map(len, keys + effects))
    place: exp.Expr = exp.cast(exp.Var(this=positions[0]), "bigint")
    for column, axis in zip(positions[1:], lookup.axes[1:], strict=True):
        place = place * axis.size + exp.Var(this=column)
    offset = exp.StrPosition(
        this=exp.Literal.string(" " * (width - 1) + "".join(key.ljust(width) for key in keys)),
        substr=writer.fill("'[' || :x || ']'", exp.cast(place, "text")),
    )
    listed = exp.Literal.string("".join(effect.zfill(width) for effect in effects))
    return writer.inline(exp.cast(exp.func("SUBSTR", listed, offset + 1, exp.Literal.number(width)), "double"))


def _choose(
    axis: Axis, outcomes: Sequence[Outcome], write: Callable[[Outcome], str], signals: Signals, writer: Writer
) -> str:
    signal = signals[axis.feature, axis.part]
    branches = _ranges(axis, signal, outcomes, writer) if signal.test is None else _codes(axis, signal, outcomes)
    *tested, (_, otherwise) = branches
    return case([(writer.inline(test), write(outcome)) for test, outcome in tested if test], write(otherwise))


def _ranges(
    axis: Axis, signal: Signal, outcomes: Sequence[Outcome], writer: Writer
) -> Iterator[tuple[exp.Expr | None, Outcome]]:
    """A number's branches, the last being the ELSE. Neighbours with one outcome share a branch."""
    edges = axis.edges or []
    yield signal.value.is_(exp.null()), outcomes[len(edges) + 1]
    for position, edge in enumerate(edges):
        if outcomes[position] != outcomes[position + 1]:
            yield exp.LT(this=signal.value, expression=writer.number(edge)), outcomes[position]
    yield None, outcomes[len(edges)]


def _codes(axis: Axis, signal: Signal, outcomes: Sequence[Outcome]) -> Iterator[tuple[exp.Expr | None, Outcome]]:
    """A code's branches, the last being the ELSE. Codes with one outcome share a branch."""
    assert signal.test is not None
    by_code = [outcomes[position] for position in axis.groups or range(signal.last_code + 1)]
    otherwise, sharing = by_code[signal.other_code], defaultdict(list)
    for code, outcome in enumerate(by_code[:-1]):
        if outcome != otherwise:
            sharing[outcome].append(code)
    for outcome, codes in sharing.items():
        yield signal.test(codes), outcome
    yield None, otherwise


def case(branches: Sequence[tuple[str, str]], otherwise: str) -> str:
    if not branches:
        return otherwise
    lines = [*(f"WHEN {test} THEN {result}" for test, result in branches), f"ELSE {otherwise}"]
    return "CASE\n" + indent("\n".join(lines), "  ") + "\nEND"
