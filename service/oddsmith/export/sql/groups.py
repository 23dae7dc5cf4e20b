"""The log-odds as SQL: each feature's contribution, which is null where it is unknown, and then each group's total."""

from collections.abc import Iterable, Sequence
from textwrap import indent
from typing import NamedTuple

from sqlglot import exp

from oddsmith.export.sql.dialects import Writer
from oddsmith.export.sql.terms import Signals, case, lookup_term, position_term, slope_term, sparse_term
from oddsmith.schemas.scoring import Group, Scoring

MAX_SUMMANDS = 64
"""SQLite and DuckDB refuse an expression over 1,000 deep, so longer sums are bracketed in runs of this length."""


class LogOdds(NamedTuple):
    layers: list[dict[str, str]]
    """Named columns. The first layer reads the signals, and the second the first."""
    total: str
    """Reads the layers alone."""


def log_odds(scoring: Scoring, signals: Signals, writer: Writer) -> LogOdds:
    def number(value: float) -> str:
        return writer.inline(writer.number(value))

    def weighted(weights: Iterable[float], columns: Iterable[str]) -> list[str]:
        return [f"{number(weight)} * {column}" for weight, column in zip(weights, columns, strict=True) if weight]

    own: dict[str, list[str]] = {each.name: [] for each in scoring.encodings}
    means, base, pairs = dict.fromkeys(own, 0.0), scoring.intercept, []
    for slope in scoring.slopes:
        own[slope.feature].append(slope_term(slope, signals, writer))
        means[slope.feature] += slope.mean
    for lookup in scoring.lookups:
        if len(lookup.axes) == 1:
            own[lookup.axes[0].feature].append(lookup_term(lookup, signals, writer))
            means[lookup.axes[0].feature] += lookup.mean
        elif lookup.cells is None:
            pairs.append(lookup_term(lookup, signals, writer))
    effects = {name: f"_{position}_effect_" for position, name in enumerate(own, start=1)}
    first = {effects[name]: added([*terms, number(-means[name])]) for name, terms in own.items() if terms}
    first["_base_"] = added([f"CAST({number(base + sum(means.values()))} AS {_double(writer)})", *pairs])
    grouped = {name for group in scoring.groups for name in group.features}
    first |= {effects[name]: "0" for name in grouped if not own[name]}

    def by_pattern(group: Group, estimates: Sequence[Sequence[str]]) -> str:
        columns = [effects[name] for name in group.features]
        if len(columns) == 1:
            return f"COALESCE({columns[0]}, {' + '.join(estimates[0]) or 0})"
        tests = [
            " AND ".join(
                f"{column} IS{'' if pattern >> bit & 1 else ' NOT'} NULL" for bit, column in enumerate(columns)
            )
            for pattern in range(1, len(estimates) + 1)
        ]
        *branches, (_, last) = zip(tests, (" + ".join(each) or "0" for each in estimates), strict=True)
        return f"COALESCE({' + '.join(columns)}, {case(branches, last)})"

    positions, second = _crosses(scoring, signals, writer)
    first |= positions
    alone, totals = [], list(second)
    for index, group in enumerate(scoring.groups, start=1):
        columns = [effects[name] for name in group.features]
        alone.append(by_pattern(group, [weighted(each.alone, columns) for each in group.estimates]))
        if len(columns) > 1:
            second[f"_twins_{index}_"], alone[-1] = alone[-1], f"_twins_{index}_"
    for index, group in enumerate(scoring.groups, start=1):
        columns = [*(effects[name] for name in group.features), *(alone[each] for each in group.neighbours)]
        estimates = []
        for pattern, estimate in enumerate(group.estimates, start=1):
            estimates.append(
                weighted(estimate.weights, columns) + [number(estimate.constant)] * bool(estimate.constant)
            )
            if estimate.proxies:
                estimates[-1].append(name := f"_proxies_{index}_{pattern}_")
                first[name] = added([lookup_term(each, signals, writer) for each in estimate.proxies])
        totals.append(by_pattern(group, estimates))
    totals += [effects[name] for name, terms in own.items() if terms and name not in grouped]
    return LogOdds([first, second] if second else [first], added(["_base_", *totals]))


def _crosses(scoring: Scoring, signals: Signals, writer: Writer) -> tuple[dict[str, str], dict[str, str]]:
    """Columns for the sparse lookups: each axis's position, found once for all, and the sum that reads those."""
    names: dict[str, str] = {}
    positions, terms = {}, []
    for lookup in (each for each in scoring.lookups if each.cells is not None):
        keys = [axis.model_dump_json() for axis in lookup.axes]
        for key, axis in zip(keys, lookup.axes, strict=True):
            if key not in names:
                names[key] = f"_position_{len(names) + 1}_"
                positions[names[key]] = position_term(axis, signals, writer)
        terms.append(sparse_term(lookup, [names[key] for key in keys], writer))
    return positions, {"_crosses_": added(terms)} if terms else {}


def added(summands: Sequence[str]) -> str:
    """sqlglot would print the whole sum on one line, so its terms are laid out here, one under the other."""
    while True:
        runs = (summands[start : start + MAX_SUMMANDS] for start in range(0, len(summands), MAX_SUMMANDS))
        summands = ["(\n" + indent("\n+ ".join(run), "  ") + "\n)" for run in runs]
        if len(summands) == 1:
            return summands[0]


def _double(writer: Writer) -> str:
    return exp.DataType.build("double").sql(writer.dialect)
