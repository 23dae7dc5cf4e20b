"""A flexible model's terms as people read them: a short table of effects, and the pairs."""

from collections.abc import Iterator, Sequence

import numpy as np

from oddsmith.core.arrays import Floats, Ints
from oddsmith.core.figures import figure
from oddsmith.features.kinds import MISSING, FeatureProfile
from oddsmith.features.terms import Terms
from oddsmith.schemas.model import Coefficient, Interaction
from oddsmith.schemas.scoring import Lookup
from oddsmith.training.flexible.terms import spread
from oddsmith.training.linear.design import Name

MAX_RANGES = 8
MAX_LEVELS = 25
MAX_INTERACTIONS = 30
MIN_RANGE_GAIN = 0.02
"""A range is cut in two only if that adds this much, in log-odds, to the deviation that the table shows."""


def coefficient_rows(
    features: Sequence[FeatureProfile], terms: Terms, counts: Sequence[Floats], max_levels: int | None
) -> list[Coefficient]:
    """Each effect against the average row. A curve shows as a few ranges; the pairs' tables are in the export."""
    labels = {(profile.axis.feature, profile.axis.part): profile.labels for each in features for profile in each.codes}
    effects = [(Name(None, None), terms.base_log_odds)]
    effects += [(Name(slope.feature, None), slope.slope) for slope in terms.slopes]
    for lookup, rows in zip(terms.lookups, counts, strict=True):
        if len(lookup.axes) == 1:
            axis = lookup.axes[0]
            shown = (
                _ranges(lookup, rows)
                if axis.part == "number"
                else _levels(lookup, rows, labels[axis.feature, axis.part], max_levels)
            )
            effects += [(Name(axis.feature, level), effect - lookup.mean) for level, effect in shown]
    joined: dict[Name, float] = {}
    for name, effect in effects:  # a missing date has an effect in each of its parts
        joined[name] = joined.get(name, 0) + effect
    with np.errstate(over="ignore"):
        return [
            Coefficient(
                term=name.term,
                feature=name.feature,
                level=name.level,
                estimate=effect,
                odds_ratio=figure(np.exp(effect)),
            )
            for name, effect in joined.items()
        ]


def interactions_of(terms: Terms, counts: Sequence[Floats]) -> list[Interaction]:
    """The strongest, in order. Terms on different parts of one date count as one."""
    spreads: dict[tuple[frozenset[tuple[str, str]], int], float] = {}
    for at, (lookup, rows) in enumerate(zip(terms.lookups, counts, strict=True)):
        if len(lookup.axes) > 1:  # A blend's two tables on the same signals are shares of one effect.
            key = frozenset((axis.feature, axis.part) for axis in lookup.axes), -1 if lookup.cells is None else at
            spreads[key] = spreads.get(key, 0) + spread(np.array(lookup.effects), rows)
    variances: dict[tuple[str, ...], float] = {}
    for (signals, _), own in spreads.items():
        names = tuple(sorted({name for name, _ in signals}))
        variances[names] = variances.get(names, 0) + own**2
    strongest = sorted(variances, key=lambda names: -variances[names])
    return [
        Interaction(features=list(names), strength=variances[names] ** 0.5) for names in strongest if len(names) > 1
    ][:MAX_INTERACTIONS]


def _levels(lookup: Lookup, counts: Floats, labels: list[str], most: int | None) -> list[tuple[str, float]]:
    """Of too many levels, those that move the most log-odds."""
    moved = counts * (np.array(lookup.effects) - lookup.mean) ** 2
    shown = [slot for slot in np.argsort(-moved, kind="stable").tolist() if counts[slot]][:most]
    return [(labels[slot], lookup.effects[slot]) for slot in sorted(shown)]


def _ranges(lookup: Lookup, counts: Floats) -> Iterator[tuple[str, float]]:
    """Cuts the curve where that brings the ranges' averages closest to it, one cut after another."""
    edges = lookup.axes[0].edges or []
    rows, sums = (np.append(0, np.cumsum(each[:-1])) for each in (counts, counts * lookup.effects))
    cuts, inner = np.array([0, len(edges) + 1]), np.arange(1, len(edges) + 1)

    def mean(start: Ints, end: Ints) -> Floats:
        means: Floats = (sums[end] - sums[start]) / np.maximum(rows[end] - rows[start], 1e-300)
        return means

    while len(cuts) <= min(MAX_RANGES, len(edges) + 1):
        after = cuts.searchsorted(inner)
        starts, ends = cuts[after - 1], cuts[after]
        left, right = rows[inner] - rows[starts], rows[ends] - rows[inner]
        gains = (mean(starts, inner) - mean(inner, ends)) ** 2 * left * (right / np.maximum(left + right, 1e-300))
        if gains.max() <= MIN_RANGE_GAIN**2 * rows[-1]:
            break
        cuts = np.sort(np.append(cuts, inner[gains.argmax()]))
    if counts[-1] and not edges:  # the gaps of a straight line, which are told against the rest as in a linear model
        yield MISSING, lookup.effects[-1] - lookup.effects[0] + lookup.mean
        return
    bounds = [None, *(f"{edges[cut - 1]:.15g}" for cut in cuts[1:-1]), None]
    for low, high, effect in zip(bounds, bounds[1:], mean(cuts[:-1], cuts[1:]).tolist(), strict=False):
        yield _range_label(low, high), effect
    if counts[-1]:
        yield MISSING, lookup.effects[-1]


def _range_label(low: str | None, high: str | None) -> str:
    if low is None:
        return "any value" if high is None else f"under {high}"
    return f"{low} or more" if high is None else f"{low} to {high}"
