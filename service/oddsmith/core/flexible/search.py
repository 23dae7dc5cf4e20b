"""Finds the terms and their priors: straight lines and levels, then curves and pairs as the evidence supports them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from math import comb, isqrt, log

import numpy as np

from oddsmith.core.arrays import Flags, Floats, Ints
from oddsmith.core.flexible.backfitting import Backfitting, Term
from oddsmith.core.flexible.bins import CodedSignal
from oddsmith.core.flexible.prior import FIRST_SIZES, Prior, PriorKind, posterior, settled
from oddsmith.core.flexible.screening import promise
from oddsmith.core.flexible.shapes import Side, pair_prior, side_of, single_prior, straightened

ROUNDS = 3
PAIRS_PER_ROUND = 8
PAIRS_TRIED = 48
MODEST_SIZES = 0.3 * FIRST_SIZES
"""What a curve on trial is drawn towards."""
SCREENING_WORK = 150_000_000
"""Rows times pairs, in one round."""


@dataclass(frozen=True)
class SearchResult:
    intercept: float
    terms: list[Term]
    """One for each signal, in order, then the pairs."""

    def log_odds(self, codes: Sequence[Ints]) -> Floats:
        total = np.full(len(codes[0]), self.intercept)
        for term in self.terms:
            total += term.effects.take(term.slots(codes))
        return total


def search(signals: Sequence[CodedSignal], outcome: Flags, weights: Floats | None, pair_slots: int) -> SearchResult:
    """`pair_slots` bounds the summed sizes of the pairs' tables."""
    priors = [single_prior(signal) for signal in signals]
    curves = {index: prior for index, prior in enumerate(priors) if signals[index].bins}
    terms = [Term.new((index,), straightened(each) if index in curves else each) for index, each in enumerate(priors)]
    model = Backfitting(terms, [signal.codes for signal in signals], outcome, weights)
    model.sweep(4)
    for _ in range(2):
        _review_curves(model, curves)
        model.sweep(3)
    for _ in range(ROUNDS):
        sides, before = _sides(model, signals), len(model.terms)
        _add_pairs(model, sides, pair_slots)
        if len(model.terms) == before:
            break
        _review_curves(model, curves)
        model.sweep(3)
        hurdle = _pair_hurdle(model, sides)
        for index in reversed(range(len(signals), len(model.terms))):
            term = model.terms[index]
            if _dispensable(model, index, 0 * term.effects, hurdle / 2 - term.evidence):
                model.remove(index)
    model.sweep(3)
    return SearchResult(model.intercept, model.terms)


def _hurdle(candidates: int, kept: int) -> float:
    """The evidence that it takes to enter; half of it is enough to stay.

    It is the log-odds against a candidate, going by the share of them that has proved real so far.
    """
    return 0.5 + log(max(candidates / (1 + kept), 1))


def _pair_hurdle(model: Backfitting, sides: dict[int, Side]) -> float:
    return _hurdle(comb(len(sides), 2), sum(bool(term.groups) for term in model.terms))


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


def _sides(model: Backfitting, signals: Sequence[CodedSignal]) -> dict[int, Side]:
    """The signals to try in pairs: of too many, those that matter most alone."""
    terms, most = model.terms, isqrt(2 * SCREENING_WORK // (len(model.log_odds) + 30_000))
    chosen = sorted(sorted(range(len(signals)), key=lambda index: -round(terms[index].evidence, 6))[:most])
    sides = {index: side_of(signals[index], terms[index].effects, terms[index].information) for index in chosen}
    return {index: side for index, side in sides.items() if len(side.strengths)}


def _add_pairs(model: Backfitting, sides: dict[int, Side], slots: int) -> None:
    """Screens all pairs, then tries the most promising in turn, each on what those before it left unexplained."""
    positions = {index: side.groups.astype(np.uint16).take(model.slots[index]) for index, side in sides.items()}

    def joint(first: int, second: int) -> Ints:
        return (positions[first] * sides[second].size + positions[second]).astype(np.intp)

    taken, most = {term.signals for term in model.terms}, len(model.terms) + PAIRS_PER_ROUND
    slots -= sum(len(term.information) for term in model.terms if term.groups)
    promises = {
        pair: round(promise(sides[pair[0]], sides[pair[1]], joint(*pair), *model.residuals), 6)
        for pair in combinations(sides, 2)
        if pair not in taken
    }
    for pair in sorted(promises, key=lambda pair: -promises[pair])[:PAIRS_TRIED]:
        hurdle = _pair_hurdle(model, sides)
        if promises[pair] < 0.7 * hurdle or len(model.terms) == most:  # the promise is only rough
            break
        first, second = (sides[index] for index in pair)
        if first.size * second.size <= slots:
            term, codes = Term.new(pair, pair_prior(first, second), (first.groups, second.groups)), joint(*pair)
            prior, found = settled(term.prior, *model.sums(term, codes), model.usual, 3)
            if found.evidence > hurdle:
                model.add(replace(term, prior=prior), codes, found)
                slots -= first.size * second.size
