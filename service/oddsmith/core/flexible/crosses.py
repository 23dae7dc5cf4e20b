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
from oddsmith.core.flexible.screening import excess
from oddsmith.core.flexible.shapes import MANY_LEVELS, cross_prior, number_groups
from oddsmith.core.flexible.sparse_fit import fit_sparse
from oddsmith.core.products import sum_by

ALONE, TOGETHER = 6.0, 3.0
"""In standard errors: the excess that admits one cross, and that of all the others which admits them all."""
TELLING = 10.0
"""The evidence from which an id is sure to matter."""
WIDENING, WIDENING_OF_IDS = 1.5, 4.0
"""Factors on the variances that are found. Those come out too small, since the tables have had the first
pick of the residuals, and since Laplace's approximation is biased for cells of a few yes-or-no outcomes."""
NEGLIGIBLE = 0.01
"""A standard deviation of log-odds."""
MAX_CROSSES = 400
MAX_WORK = 8_000_000
"""Rows times crosses."""


class Room(NamedTuple):
    """What a model may hold beyond a term for each signal."""

    table_slots: int
    cross_cells: int
    cell_weight: float
    """The least weight of rows in a cell that is stored."""

    def scaled(self, factor: float) -> "Room":
        """For rows whose weights are so scaled."""
        return self._replace(cell_weight=factor * self.cell_weight)


def propose_crosses(
    model: Backfitting, signals: Sequence[CodedSignal], weights: Floats | None, room: Room
) -> list[tuple[Term, Ints]]:
    """Crosses, each with its rows' slots, for a model that has only each signal's own term so far.

    All are taken where the pairs leave more residual than chance would, or where several ids matter: their own effects
    then hide what their combinations add.
    """
    positions = {index: _positions(signal, model.terms[index], weights) for index, signal in enumerate(signals)}
    positions = {index: each for index, each in positions.items() if each.max() > 1}
    codes = {index: each.take(signals[index].codes) for index, each in positions.items()}
    cells_left, marks = room.cross_cells, np.sqrt(np.arange(len(model.log_odds)))
    partitions: set[bytes] = set()

    def crosses_of(candidates: Iterable[tuple[int, ...]]) -> Iterator[tuple[Term, Ints]]:
        nonlocal cells_left
        for chosen in candidates:
            shape = [int(positions[each].max()) + 1 for each in chosen]
            cells, counts, slots = _common_cells([codes[each] for each in chosen], shape, weights, room.cell_weight)
            partition = np.sort(sum_by(slots, marks, len(cells) + 2)).tobytes()  # nested ids part the rows alike
            if 1 < len(cells) <= cells_left and partition not in partitions:
                partitions.add(partition)
                cells_left -= len(cells)
                prior = cross_prior(counts / room.cell_weight, len(chosen))
                yield replace(Term.new(chosen, prior, tuple(positions[each] for each in chosen)), cells=cells), slots

    ids = {index for index, each in positions.items() if each.max() > MANY_LEVELS}
    pairs, triples = _candidates(model, positions, ids)
    crosses = list(crosses_of(pairs))
    excesses, variances = np.array([_excess(model, *each) for each in crosses]).reshape(-1, 2).T
    clear = excesses > ALONE * np.sqrt(variances)
    telling = sum(model.terms[index].evidence > TELLING for index in ids)
    if telling > 1 or excesses[~clear].sum() > TOGETHER * np.sqrt(variances[~clear].sum()):
        return [*crosses, *crosses_of(triples)]
    return [each for each in compress(crosses, clear) if not ids.isdisjoint(each[0].signals)]  # tables hold the rest


def add_crosses(model: Backfitting, crosses: Sequence[tuple[Term, Ints]]) -> None:
    """Fits them along with all other terms, and keeps those that move the log-odds."""
    first = len(model.terms)
    for term, slots in crosses:
        model.terms.append(term)
        model.slots.append(slots)
    of_ids = [sum(size > MANY_LEVELS + 1 for size in term.shape) > 1 for term, _ in crosses]
    fit_sparse(model, np.array([1.0] * first + [WIDENING_OF_IDS if each else WIDENING for each in of_ids]))
    for index in reversed(range(first, len(model.terms))):
        effects, shares = model.terms[index].effects, model.terms[index].information
        mean = float(np.average(effects, weights=shares))
        if np.average((effects - mean) ** 2, weights=shares) < NEGLIGIBLE**2:
            model.remove(index)
            model.intercept += mean
            model.shift(np.full(len(model.log_odds), mean))


def _excess(model: Backfitting, cross: Term, slots: Ints) -> tuple[float, float]:
    assert cross.cells is not None
    scores, information = (each[:-2] for each in model.sums(cross, slots))
    return excess(scores, information, np.unravel_index(cross.cells, cross.shape), cross.shape)


def _positions(signal: CodedSignal, term: Term, weights: Floats | None) -> Ints:
    """Each code's position. The last is for a number's gaps, or for all levels that have no rows."""
    if signal.bins:
        return number_groups(signal.bins, term.effects, term.information, "cross")[0]
    seen = sum_by(signal.codes, weights, signal.size) > 0
    return np.where(seen, np.cumsum(seen) - 1, np.count_nonzero(seen))


def _candidates(model: Backfitting, positions: dict[int, Ints], ids: set[int]) -> Iterator[Iterable[tuple[int, ...]]]:
    """The pairs, then the triples of ids, as many as the work allows: of too many signals, the strongest alone."""
    left = min(MAX_CROSSES, MAX_WORK // len(model.log_odds))
    ranked = sorted(positions, key=lambda index: -round(model.terms[index].evidence, 6))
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
