"""Finds the terms and their priors: straight lines and levels, then curves, tables and crosses."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from math import comb, isqrt, log, prod

import numpy as np

from oddsmith.core.arrays import Flags, Floats, Ints
from oddsmith.core.flexible.backfitting import Backfitting, Term
from oddsmith.core.flexible.bins import CodedSignal
from oddsmith.core.flexible.crosses import Room, add_crosses, propose_crosses
from oddsmith.core.flexible.prior import FIRST_SIZES, Prior, PriorKind, posterior, settled
from oddsmith.core.flexible.screening import promise
from oddsmith.core.flexible.shapes import Side, Use, side_of, single_prior, straightened, table_prior

ROUNDS = 3
TABLES_PER_ROUND = 8
TABLES_TRIED = 48
PAIRS_GROWN = 6
"""So many pairs are tried with each third signal."""
MAX_TABLE = 6000
"""In slots."""
MODEST_SIZES = 0.3 * FIRST_SIZES
"""What a curve on trial is drawn towards."""
SCREENING_WORK = 150_000_000
"""Rows times pairs, in one round."""


@dataclass(frozen=True)
class SearchResult:
    intercept: float
    terms: list[Term]
    """One for each signal, in order, then the tables, then the crosses."""

    def log_odds(self, codes: Sequence[Ints]) -> Floats:
        total = np.full(len(codes[0]), self.intercept)
        for term in self.terms:
            total += term.effects.take(term.slots(codes))
        return total


def search(signals: Sequence[CodedSignal], outcome: Flags, weights: Floats | None, room: Room | None) -> SearchResult:
    """Without room, every number stays straight and nothing is paired."""
    priors = [single_prior(signal) for signal in signals]
    curves = {index: prior for index, prior in enumerate(priors) if signals[index].bins}
    terms = [Term.new((index,), straightened(each) if index in curves else each) for index, each in enumerate(priors)]
    model = Backfitting(terms, [signal.codes for signal in signals], outcome, weights)
    model.sweep(4)
    if room is None:
        model.sweep(6)
        return SearchResult(model.intercept, model.terms)
    for _ in range(2):
        _review_curves(model, curves)
        model.sweep(3)
    crosses = propose_crosses(model, signals, weights, room)
    for _ in range(ROUNDS):
        sides, before = _sides(model, signals, "pair"), len(model.terms)
        _add_tables(model, sides, list(combinations(sides, 2)), room.table_slots)
        if triples := _triples(model, sides):
            _add_tables(model, _sides(model, signals, "triple"), triples, room.table_slots)
        if len(model.terms) == before:
            break
        _review_curves(model, curves)
        model.sweep(3)
        hurdles = {size: _table_hurdle(model, sides, size) for size in (2, 3)}
        for index in reversed(range(len(signals), len(model.terms))):
            term = model.terms[index]
            if _dispensable(model, index, 0 * term.effects, hurdles[len(term.signals)] / 2 - term.evidence):
                model.remove(index)
    model.sweep(3)
    if crosses:
        add_crosses(model, crosses)
    return SearchResult(model.intercept, model.terms)


def _hurdle(candidates: int, kept: int) -> float:
    """The evidence that it takes to enter; half of it is enough to stay.

    It is the log-odds against a candidate, going by the share of them that has proved real so far.
    """
    return 0.5 + log(max(candidates / (1 + kept), 1))


def _table_hurdle(model: Backfitting, sides: dict[int, Side], size: int) -> float:
    """Up to half is waived where rows are nearly certain: the quadratic then understates what a table would gain."""
    kept = sum(len(term.signals) == size for term in model.terms)
    return (1 - model.explained / 2) * _hurdle(comb(len(sides), size), kept)


def _dispensable(model: Backfitting, index: int, simpler: Floats, shortfall: float) -> bool:
    """Whether a term whose evidence falls short by so much may give way to simpler effects."""
    return shortfall > 0 and model.hidden_cost(index, simpler) < shortfall


def _review_curves(model: Backfitting, curves: dict[int, Prior]) -> None:
    """A number stays straight unless the evidence favours a curve. The strongest numbers get the first turn."""
    for index in sorted(curves, key=lambda index: -round(model.terms[index].evidence, 6)):
        term = model.terms[index]
        if len(term.information) <= 3:  # two values and the gaps
            continue
        sums = model.sums(term, model.slots[index])
        start = (
            curves[index].resized(PriorKind.TREND, term.prior.sizes[PriorKind.TREND]) if term.straight else term.prior
        )
        curve, as_curve = settled(start, *sums, MODEST_SIZES, 4 if term.straight else 0)
        line = straightened(curve)
        as_line = posterior(line, *sums)
        gain = as_curve.evidence - as_line.evidence
        hurdle = _hurdle(len(curves), sum(not model.terms[each].straight for each in curves))
        if term.straight and gain > hurdle:
            model.move(index, term.under(curve), as_curve)
        elif not term.straight and _dispensable(
            model, index, line.effects(as_line.coefficients) + as_line.constant, hurdle / 2 - gain
        ):
            model.move(index, term.under(line), as_line)


def _sides(model: Backfitting, signals: Sequence[CodedSignal], use: Use) -> dict[int, Side]:
    """The signals to try in pairs: of too many, those that matter most alone."""
    terms, most = model.terms, isqrt(2 * SCREENING_WORK // (len(model.log_odds) + 30_000))
    chosen = sorted(sorted(range(len(signals)), key=lambda index: -round(terms[index].evidence, 6))[:most])
    sides = {index: side_of(signals[index], terms[index].effects, terms[index].information, use) for index in chosen}
    return {index: side for index, side in sides.items() if len(side.strengths)}


def _triples(model: Backfitting, sides: dict[int, Side]) -> list[tuple[int, ...]]:
    """The strongest pairs, each with any third signal."""
    pairs = sorted((term for term in model.terms if len(term.signals) == 2), key=lambda term: -round(term.evidence, 6))
    grown = (sorted({*pair.signals, third}) for pair in pairs[:PAIRS_GROWN] for third in sides)
    return list(dict.fromkeys(tuple(each) for each in grown if len(each) == 3))


def _add_tables(model: Backfitting, sides: dict[int, Side], candidates: list[tuple[int, ...]], slots: int) -> None:
    """Screens the candidates, then tries the most promising in turn, each on what those before it left unexplained."""
    positions = {index: side.groups.astype(np.uint16).take(model.slots[index]) for index, side in sides.items()}

    def joint(chosen: tuple[int, ...]) -> Ints:
        codes = positions[chosen[0]]
        for index in chosen[1:]:
            codes = codes * sides[index].size + positions[index]
        return codes.astype(np.intp)

    taken, most = {term.signals for term in model.terms}, len(model.terms) + TABLES_PER_ROUND
    slots -= sum(len(term.information) for term in model.terms if term.groups)
    tables = {
        each: [sides[index] for index in each] for each in candidates if each not in taken and sides.keys() >= set(each)
    }
    sizes = {each: prod(side.size for side in own) for each, own in tables.items()}
    promises = {
        each: round(promise(own, joint(each), *model.residuals), 6)
        for each, own in tables.items()
        if sizes[each] <= min(slots, MAX_TABLE)
    }
    for chosen in sorted(promises, key=lambda each: -promises[each])[:TABLES_TRIED]:
        hurdle = _table_hurdle(model, sides, len(chosen))
        if promises[chosen] < 0.4 * hurdle or len(model.terms) == most:  # the promise is only rough
            break
        if sizes[chosen] <= slots:
            term = Term.new(chosen, table_prior(tables[chosen]), tuple(side.groups for side in tables[chosen]))
            codes = joint(chosen)
            prior, found = settled(term.prior, *model.sums(term, codes), model.usual, 3)
            if found.evidence > hurdle:
                model.add(replace(term, prior=prior), codes, found)
                slots -= sizes[chosen]
