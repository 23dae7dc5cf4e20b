"""What the search found, as the slopes and lookups that a model stores."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from oddsmith.core.arrays import Floats, Ints
from oddsmith.core.flexible.backfitting import Term
from oddsmith.core.flexible.bins import CodedSignal
from oddsmith.core.flexible.joint import JointFit, margins_of
from oddsmith.core.products import sum_by
from oddsmith.features.encoder import Encoder
from oddsmith.schemas.scoring import Axis, Slope
from oddsmith.training.term_layout import TermLayout

MANY_CELLS, SLIGHT, DIGITS = 200, 0.015, 4
"""A cross of so many cells drops those that differ so slightly from the other places, and keeps so many decimals."""
STRONG = 0.5
"""A standard deviation of log-odds."""


def lookups_of(encoder: Encoder, axes: Sequence[Axis], terms: Sequence[Term]) -> TermLayout:
    """A lookup for each term. `axes` has one for each signal."""
    lookups = [
        [_coarser(axes[signal], groups) for signal, groups in zip(term.signals, term.groups, strict=True)]
        if term.groups
        else [axes[term.signals[0]]]
        for term in terms
    ]
    cells = [None if term.cells is None else term.cells.tolist() for term in terms]
    return TermLayout(encoder, [], [], lookups, [np.ones(len(term.information), bool) for term in terms], cells)


def stored_form(
    layout: TermLayout, signals: Sequence[CodedSignal], terms: Sequence[Term], fitted: JointFit, counts: list[Floats]
) -> tuple[TermLayout, Floats]:
    """Centres the terms, and gives a number that is straight and in no pair a true slope in place of its steps.

    `counts` has the rows in each slot of each term.
    """
    effects = [fitted.coefficients[layout.design.lookup(index)].copy() for index in range(len(terms))]
    paired = _move_margins(terms, effects, counts)
    intercept = float(fitted.coefficients[0])
    slopes, scales, trends, lookups, cells, tables = [], [], [], [], [], []
    for index, (axes, table, rows) in enumerate(zip(layout.lookups, effects, counts, strict=True)):
        if index in fitted.trends and index not in paired and (bins := signals[index].bins):
            trend, line = fitted.trends[index], (bins.line - bins.centre) / bins.scale
            fill = float(rows[:-1] @ line / rows[:-1].sum()) * bins.scale if rows[:-1].any() else 0
            if trend and bins.low < bins.high:
                slopes.append(
                    Slope(feature=axes[0].feature, centre=bins.centre, fill=fill, low=bins.low, high=bins.high)
                )
                scales.append(bins.scale)
                trends.append(trend)
            table = np.array([table[0] - trend * line[0], table[-1] - trend * fill / bins.scale])
            axes, rows = [axes[0].model_copy(update={"edges": [], "size": 2})], np.array([rows[:-1].sum(), rows[-1]])
        own = terms[index].cells
        if own is not None and len(own) > MANY_CELLS:
            own, table, rows = _pruned(own, table, rows)
        mean = float(rows @ table / rows.sum())
        intercept += mean
        if np.count_nonzero(rows) > 1:
            lookups.append(axes)
            cells.append(None if own is None else own.tolist())
            tables.append(table - mean if own is None or len(own) <= MANY_CELLS else (table - mean).round(DIGITS))
    occupied = [np.ones(len(table), bool) for table in tables]
    stored = TermLayout(layout.encoder, slopes, scales, lookups, occupied, cells)
    return stored, np.concatenate([[intercept], trends, *tables])


def spread(effects: Floats, rows: Floats) -> float:
    return float(np.average((effects - np.average(effects, weights=rows)) ** 2, weights=rows) ** 0.5)


def _pruned(cells: Ints, effects: Floats, rows: Floats) -> tuple[Ints, Floats, Floats]:
    """A cross without the cells that are as good as any other place. A strong one keeps them, to tell what is new."""
    kept = (np.abs(effects[:-2] - effects[-2]) >= SLIGHT) | (spread(effects, rows) >= STRONG)
    slots = np.append(np.where(kept, np.cumsum(kept) - 1, kept.sum()), kept.sum() + np.arange(2))
    sums = sum_by(slots, rows, 0)
    return cells[kept], sum_by(slots, (rows + 1e-9) * effects, 0) / sum_by(slots, rows + 1e-9, 0), sums


def _coarser(axis: Axis, groups: Ints) -> Axis:
    size = int(groups.max()) + 1
    if axis.edges is None:
        return axis.model_copy(update={"groups": groups.tolist(), "size": size})
    return axis.model_copy(update={"edges": np.array(axis.edges)[np.diff(groups[:-1]) > 0].tolist(), "size": size})


def _move_margins(terms: Sequence[Term], effects: list[Floats], counts: list[Floats]) -> set[int]:
    """Moves each table's margins into its signals' own effects, which changes no score. Gives those signals."""
    paired: set[int] = set()
    for term, pair, rows in zip(terms, effects, counts, strict=True):
        if term.is_table:
            table = pair.reshape(term.shape)
            margins = margins_of(table, rows.reshape(table.shape))
            table -= reduce(np.add.outer, margins)
            for signal, groups, margin in zip(term.signals, term.groups, margins, strict=True):
                effects[signal] += margin[groups]
            paired.update(term.signals)
    return paired
