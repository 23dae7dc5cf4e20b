"""Crosses: an effect for each combination of codes that enough rows share, in every pair and triple at once.

The search admits a table only on its own evidence, and only over its signals' commonest levels. That misses ids whose
combinations matter, and hundreds of pairs that are each too weak. Here nothing is selected. All cells are fitted
together under Gaussian priors, whose sizes climb the marginal likelihood of the whole by MacKay's rule.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import combinations, compress
from math import comb, prod
from typing import NamedTuple

import numpy as np

from oddsmith.core.arrays import Floats, Ints
from oddsmith.core.flexible.backfitting import Backfitting, Term
from oddsmith.core.flexible.bins import CodedSignal
from oddsmith.core.flexible.budget import Effort, Room
from oddsmith.core.flexible.screening import excess
from oddsmith.core.flexible.shapes import MANY_LEVELS, cross_prior, number_groups
from oddsmith.core.flexible.sparse_fit import fit_sparse
from oddsmith.core.products import sum_by

ALONE, TOGETHER = 6.0, 3.0
"""In standard errors: the excess that admits one cross, and that of all the others which admits them all."""
TELLING = 10.0
"""The evidence from which an id is sure to matter."""
WIDENING, ID_WIDENING, MAX_WIDENING = 1.5, 0.2, 6.0
"""Factors on the variances that are found. Those come out too small, since the tables have had the first pick of the
residuals, and since Laplace's approximation is biased for cells of a few yes-or-no outcomes. That bias grows as rows
tell less, so between ids the factor is the second figure over a row's mean information."""
NEGLIGIBLE = 0.01
"""A standard deviation of log-odds."""
MAX_CROSSES = 400
MAX_WORK = 8_000_000
"""Rows times crosses."""


class _Cells(NamedTuple):
    """The combinations of some signals that enough rows share."""

    signals: tuple[int, ...]
    shape: list[int]
    places: Ints
    weights: Floats
    slots: Ints
    """Of each row."""


def propose_crosses(model: Backfitting, signals: Sequence[CodedSignal], room: Room) -> list[tuple[Term, Ints]]:
    """Crosses, each with its rows' slots, for a model that has only each signal's own term so far.

    All are taken where the pairs leave more residual than chance would. Those between ids are also taken where several
    ids matter: their own effects then hide what their combinations add.
    """
    ranked = model.strongest(index for index in range(len(signals)) if index not in room.monotone)
    positions = {index: _positions(signals[index], model.terms[index], model.weights) for index in ranked}
    positions = {index: each for index, each in positions.items() if each.max() > 1}
    codes = {index: each.take(signals[index].codes) for index, each in positions.items()}
    ids = {index for index, each in positions.items() if each.max() > MANY_LEVELS}
    effects = {index: _own_effects(model.terms[index], each) for index, each in positions.items() if index not in ids}
    cells_left, marks = room.cross_cells, np.sqrt(np.arange(len(model.log_odds)))
    sizes, total = {index: int(each.max()) + 1 for index, each in positions.items()}, float(model.weights.sum())
    partitions: set[bytes] = set()

    def cells_of(candidates: Iterable[tuple[int, ...]]) -> Iterator[_Cells]:
        nonlocal cells_left
        for chosen in candidates:
            shape = [sizes[each] for each in chosen]
            common = _common_cells([codes[each] for each in chosen], shape, model.weights, room.cell_weight)
            found = _Cells(chosen, shape, *common)
            partition = np.sort(sum_by(found.slots, marks, len(found.places) + 2)).tobytes()
            if 1 < len(found.places) <= cells_left and partition not in partitions:  # nested ids part the rows alike
                partitions.add(partition)
                cells_left -= len(found.places)
                yield found

    def cross(cells: _Cells) -> tuple[Term, Ints]:
        chosen, products = cells.signals, None
        if ids.isdisjoint(chosen):
            products = np.outer(*(effects[each] for each in chosen)).take(cells.places)
        pooled = max(1 - float(cells.weights.sum()) / total, 0)
        prior = cross_prior(cells.weights / room.cell_weight, pooled, products, len(chosen))
        term = Term.new(chosen, prior, tuple(positions[each] for each in chosen))
        return replace(term, cells=cells.places), cells.slots

    pairs, triples = _candidates(list(positions), ids, len(model.log_odds))
    found = list(cells_of(pairs))
    excesses, variances = np.array([_excess(model, each) for each in found]).reshape(-1, 2).T
    clear = excesses > ALONE * np.sqrt(variances)
    of_ids = np.array([ids.issuperset(each.signals) for each in found], bool)
    telling = sum(model.terms[index].evidence > TELLING for index in ids) > 1
    doubtful = ~clear & ~(of_ids & telling)
    if excesses[doubtful].sum() > TOGETHER * np.sqrt(variances[doubtful].sum()):
        return [cross(each) for each in [*found, *cells_of(triples)]]
    taken = [each for each in compress(found, ~doubtful) if not ids.isdisjoint(each.signals)]  # tables hold the rest
    return [cross(each) for each in [*taken, *cells_of(triples if telling else ())]]


def pairs_ids(cross: Term) -> bool:
    """A table on such signals would pool most of their levels, and so spread each cell's effect over others."""
    return sum(size > MANY_LEVELS + 1 for size in cross.shape) > 1


def add_crosses(model: Backfitting, crosses: Sequence[tuple[Term, Ints]], effort: Effort) -> None:
    """Fits them along with all other terms, and keeps those that move the log-odds."""
    first = len(model.terms)
    for term, slots in crosses:
        model.terms.append(replace(term, information=np.ones(len(term.information))))
        model.slots.append(slots)
    wider = np.clip(ID_WIDENING * model.weights.sum() / model.residuals[1].sum(), WIDENING, MAX_WIDENING)
    fit_sparse(model, np.array([1.0] * first + [wider if pairs_ids(term) else WIDENING for term, _ in crosses]), effort)
    for index in reversed(range(first, len(model.terms))):
        effects, shares = model.terms[index].effects, model.terms[index].information
        mean = float(np.average(effects, weights=shares))
        if np.average((effects - mean) ** 2, weights=shares) < NEGLIGIBLE**2:
            model.remove(index)
            model.intercept += mean
            model.shift(np.full(len(model.log_odds), mean))


def _excess(model: Backfitting, cells: _Cells) -> tuple[float, float]:
    scores, information = (sum_by(cells.slots, each, len(cells.places) + 2)[:-2] for each in model.residuals)
    return excess(scores, information, np.unravel_index(cells.places, cells.shape), cells.shape)


def _positions(signal: CodedSignal, term: Term, weights: Floats | None) -> Ints:
    """Each code's position. The last is for a number's gaps, or for all levels that have no rows."""
    if signal.bins:
        return number_groups(signal.bins, term.effects, term.information, "cross")[0]
    seen = sum_by(signal.codes, weights, signal.size) > 0
    return np.where(seen, np.cumsum(seen) - 1, np.count_nonzero(seen))


def _own_effects(term: Term, positions: Ints) -> Floats:
    """By position, and centred. A signal that matters more counts for more, but less than in proportion."""
    shares = sum_by(positions, term.information / term.information.sum(), 0)
    effects = sum_by(positions, term.information / term.information.sum() * term.effects, 0) / np.maximum(
        shares, 1e-300
    )
    effects -= shares @ effects
    scaled: Floats = effects / (shares @ effects**2 + 0.01) ** 0.25
    return scaled


def _candidates(ranked: list[int], ids: set[int], rows: int) -> Iterator[Iterable[tuple[int, ...]]]:
    """The pairs, then the triples of ids, as many as the work allows: of too many signals, the strongest alone."""
    left = min(MAX_CROSSES, MAX_WORK // rows)
    for size, among in ((2, ranked), (3, [index for index in ranked if index in ids])):
        count = max(count for count in range(len(among) + 1) if comb(count, size) <= left)
        left -= comb(count, size)
        yield combinations(sorted(among[:count]), size)


def _common_cells(
    positions: Sequence[Ints], shape: list[int], weights: Floats | None, least: float
) -> tuple[Ints, Floats, Ints]:
    """The places that have so much weight, their weights, and each row's slot, as `Term.slots` would give it."""
    places, size = positions[0], prod(shape)
    for each, count in zip(positions[1:], shape[1:], strict=True):
        places = places * count + each
    cells, places = (np.arange(size), places) if size <= 4 * len(places) else np.unique(places, return_inverse=True)
    counts = sum_by(places, weights, len(cells))
    last = (np.transpose(np.unravel_index(cells, shape)) == np.array(shape) - 1).any(axis=1)
    common = (counts >= least * (1 - 1e-9)) & ~last
    slots = np.where(common, np.cumsum(common) - 1, np.count_nonzero(common) + last)
    return cells[common], counts[common], slots.take(places)
