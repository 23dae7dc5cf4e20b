"""Slopes and lookups as SQL: each is one summand of the log-odds."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import TypeVar

from sqlglot import exp

from oddsmith.models.sql.dialects import Writer
from oddsmith.models.sql.signals import Signal
from oddsmith.schemas.scoring import Axis, Lookup, Part, Slope

Signals = Mapping[tuple[str, Part], Signal]
Outcome = TypeVar("Outcome", bound=Hashable)


def slope_term(slope: Slope, signals: Signals, writer: Writer) -> exp.Expr:
    number = signals[slope.feature, "number"].value
    # Not LEAST and GREATEST, which in some databases turn a null into the bound.
    bounds = [
        (beyond(this=number.copy(), expression=writer.number(bound)), writer.number(bound))
        for beyond, bound in ((exp.LT, slope.low), (exp.GT, slope.high))
        if bound is not None
    ]
    centred = exp.Sub(this=_case(bounds, number), expression=writer.number(slope.centre))
    filled = exp.Coalesce(this=centred, expressions=[writer.number(slope.fill)])
    return exp.Mul(this=writer.number(slope.slope), expression=filled)


def lookup_term(lookup: Lookup, signals: Signals, writer: Writer) -> exp.Expr:
    def choose(axis: Axis, outcomes: Sequence[Outcome], write: Callable[[Outcome], exp.Expr]) -> exp.Expr:
        signal = signals[axis.feature, axis.part]
        branches = _ranges(axis, signal, outcomes, writer) if signal.test is None else _codes(axis, signal, outcomes)
        *tested, (_, otherwise) = branches
        return _case([(test, write(outcome)) for test, outcome in tested if test], write(otherwise))

    if len(lookup.axes) == 1:
        return choose(lookup.axes[0], lookup.effects, writer.number)
    first, second = lookup.axes
    rows = [tuple(lookup.effects[row * second.size : (row + 1) * second.size]) for row in range(first.size)]
    # The inner tests are repeated in every outer branch, so the axis with more to list goes outside.
    if signals[second.feature, second.part].last_code > signals[first.feature, first.part].last_code:
        first, second, rows = second, first, list(zip(*rows, strict=True))
    return choose(first, rows, lambda row: choose(second, row, writer.number))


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
    *by_code, otherwise = (outcomes[position] for position in axis.groups or range(signal.last_code + 1))
    sharing = defaultdict(list)
    for code, outcome in enumerate(by_code):
        if outcome != otherwise:
            sharing[outcome].append(code)
    for outcome, codes in sharing.items():
        yield signal.test(codes), outcome
    yield None, otherwise


def _case(branches: Sequence[tuple[exp.Expr, exp.Expr]], otherwise: exp.Expr) -> exp.Expr:
    if not branches:
        return otherwise
    return exp.Case(ifs=[exp.If(this=test, true=result) for test, result in branches], default=otherwise)
