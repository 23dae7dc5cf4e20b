"""Flexible terms, made monotone: the nearest model of the same terms in which a number only ever pushes one way.

It is fitted to the free model's log-odds, which keeps that model's smoothing. Each term that reads such a number is
made monotone in it, at every position of its other axes, and the remaining terms make up what they can.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import expit

from oddsmith.core.arrays import Floats
from oddsmith.core.products import sum_by
from oddsmith.features.terms import Terms
from oddsmith.messages import excerpt
from oddsmith.schemas.model import Feature
from oddsmith.schemas.notices import Notice
from oddsmith.schemas.scoring import Lookup
from oddsmith.training.sampling import RowSample

ROWS, CYCLES = 30_000, 12
INERTIA = 0.5
"""The information with which a slot holds on to its effect."""
RISE = 1e-10
"""Each step gains this, so that rounding cannot turn a level one over."""

Ways = Mapping[str, int]
"""By feature: 1 for up and -1 for down."""


def made_monotone(terms: Terms, counts: Sequence[Floats], sample: RowSample, ways: Ways) -> Terms:
    """`counts` has the rows in each slot of each lookup."""
    if not ways:
        return terms
    sample = sample.thinned(ROWS)
    target = terms.log_odds(terms.parts(sample.block))
    weights = sample.weights * expit(target) * expit(-target)
    slopes = [
        each.model_copy(update={"slope": 0, "mean": 0}) if each.slope * ways.get(each.feature, 0) < 0 else each
        for each in terms.slopes
    ]
    start = Terms(terms.encoder, terms.intercept, slopes, terms.lookups)
    residuals = target - start.log_odds(start.parts(sample.block))
    slots = terms.slots(sample.block) - terms.slots.starts[:-1, None]
    effects, intercept = [np.array(each.effects) for each in terms.lookups], terms.intercept
    information = [sum_by(own, weights, len(table)) + INERTIA for own, table in zip(slots, effects, strict=True)]
    for _ in range(CYCLES):
        for index, lookup in enumerate(terms.lookups):
            own, table = slots[index], effects[index]
            free = table + sum_by(own, weights * residuals, len(table)) / information[index]
            effects[index] = _projected(lookup, free, information[index], ways)
            residuals -= (effects[index] - table)[own]
        intercept += (shift := float(np.average(residuals, weights=weights + 1e-12)))
        residuals -= shift
    _move_margins(terms.lookups, effects, counts, ways)
    lookups = [
        lookup.model_copy(update={"effects": table.tolist(), "mean": float(rows @ table / rows.sum())})
        for lookup, table, rows in zip(terms.lookups, effects, counts, strict=True)
    ]
    return Terms(terms.encoder, intercept, slopes, lookups)


def _bound_axes(lookup: Lookup, ways: Ways) -> list[tuple[int, int]]:
    return [(at, ways[axis.feature]) for at, axis in enumerate(lookup.axes) if axis.feature in ways and axis.edges]


def _projected(lookup: Lookup, effects: Floats, weights: Floats, ways: Ways) -> Floats:
    """The last position of a number's axis is for a gap, and stays free."""
    from scipy.optimize import isotonic_regression  # slow to import

    shape, bound = [axis.size for axis in lookup.axes], _bound_axes(lookup, ways)
    if not bound:
        return effects
    if lookup.cells is not None:  # single cells have no order to keep
        return np.zeros(len(effects))
    table, weights = effects.reshape(shape), weights.reshape(shape)
    for at, way in bound:
        lines, own = np.moveaxis(table, at, -1)[..., :-1], np.moveaxis(weights, at, -1)[..., :-1]
        for line in map(tuple, np.argwhere((way * np.diff(lines) < 0).any(axis=-1))):
            lines[line] = isotonic_regression(lines[line], weights=own[line], increasing=way > 0).x
    for at, way in bound[:-1]:  # A later axis may have disturbed these. A running extreme disturbs none.
        lines = np.moveaxis(table, at, -1)[..., :-1]
        lines[...] = way * np.maximum.accumulate(way * lines, axis=-1)
    return effects


def _move_margins(lookups: Sequence[Lookup], effects: list[Floats], counts: Sequence[Floats], ways: Ways) -> None:
    """What a table does for all its partners alike is the number's own effect, as reasons should show it."""
    curves = {
        each.axes[0].feature: at for at, each in enumerate(lookups) if len(each.axes) == 1 and _bound_axes(each, ways)
    }
    for lookup, table, rows in zip(lookups, effects, counts, strict=True):
        shape = [axis.size for axis in lookup.axes]
        for at, _ in _bound_axes(lookup, ways) if len(shape) > 1 and lookup.cells is None else ():
            axis = lookup.axes[at]
            if (curve := curves.get(axis.feature)) is None:
                continue
            lines = np.moveaxis(table.reshape(shape), at, -1)[..., :-1]
            partners = np.moveaxis(rows.reshape(shape), at, -1).sum(axis=-1)
            margin = np.tensordot(partners, lines, partners.ndim) / partners.sum()
            lines -= margin
            starts = [-np.inf, *(lookups[curve].axes[0].edges or ())]
            effects[curve][:-1] += margin[np.searchsorted(axis.edges or (), starts, "right")]
    for name, curve in curves.items():
        effects[curve][:-1] += ways[name] * RISE * np.arange(len(effects[curve]) - 1)


def contrary_notices(features: Sequence[Feature]) -> list[Notice]:
    """For the monotone features whose rows, taken alone, clearly go the other way."""
    notices = []
    for feature in features:
        summary, up = feature.summary, feature.monotone == "up"
        clear = summary.test.p_value is not None and summary.test.p_value < 0.01
        if feature.monotone and clear and ((summary.positive.mean or 0) > (summary.negative.mean or 0)) != up:
            message = (
                f"In these rows, a higher {excerpt(feature.name)} goes with a {'lower' if up else 'higher'} chance. "
                f"It is monotone {feature.monotone}, so the model cannot follow that."
            )
            notices.append(Notice(code="monotone", message=message, column=feature.name))
    return notices
