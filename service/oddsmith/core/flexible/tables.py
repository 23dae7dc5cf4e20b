"""Tables over two or three signals, each admitted on its own evidence."""

from collections.abc import Sequence, Set
from dataclasses import replace
from itertools import combinations
from math import comb, isqrt, prod

import numpy as np

from oddsmith.core.arrays import Ints
from oddsmith.core.flexible.backfitting import Backfitting, Term
from oddsmith.core.flexible.bins import CodedSignal
from oddsmith.core.flexible.prior import hurdle_among, settled
from oddsmith.core.flexible.screening import promise
from oddsmith.core.flexible.shapes import Side, Use, side_of, table_prior

TABLES_PER_ROUND = 8
TABLES_TRIED = 48
PAIRS_GROWN = 6
"""So many pairs are tried with each third signal."""
MAX_TABLE = 6000
"""In slots."""
SCREENING_WORK = 150_000_000
"""Rows times pairs, in one round."""


class Tables:
    def __init__(
        self, model: Backfitting, signals: Sequence[CodedSignal], slots: int, steps: int, barred: Set[tuple[int, ...]]
    ) -> None:
        """All tables together have at most so many `slots`. One on trial takes so many `steps`."""
        self._barred = barred
        self._model, self._signals, self._slots, self._steps = model, signals, slots, steps
        self._paired = 0
        """How many signals were last tried in pairs."""

    def extend(self) -> bool:
        """Tries every pair, and then the strongest pairs with each third signal. Tells whether any was admitted."""
        before, sides = len(self._model.terms), self._sides("pair")
        self._paired = len(sides)
        self._add(sides, list(combinations(sides, 2)))
        pairs = sorted(self._kept(2), key=lambda term: -round(term.evidence, 6))
        grown = (sorted({*pair.signals, third}) for pair in pairs[:PAIRS_GROWN] for third in sides)
        if triples := list(dict.fromkeys(tuple(each) for each in grown if len(each) == 3)):
            self._add(self._sides("triple"), triples)
        return len(self._model.terms) > before

    def prune(self) -> None:
        """Half the evidence that it takes to enter is enough to stay."""
        model, hurdles = self._model, {size: self._hurdle(size) for size in (2, 3)}
        for index, term in reversed(list(enumerate(model.terms))):
            if term.is_table and model.dispensable(index, 0, hurdles[len(term.signals)] / 2 - term.evidence):
                model.remove(index)

    @property
    def price(self) -> float:
        """What it took to choose them, in log-likelihood."""
        return sum(len(self._kept(size)) * self._hurdle(size) for size in (2, 3))

    def _kept(self, size: int) -> list[Term]:
        return [term for term in self._model.terms if term.is_table and len(term.signals) == size]

    def _hurdle(self, size: int) -> float:
        """Up to half is waived where rows are nearly certain: the quadratic then understates a table's gain."""
        return (1 - self._model.explained / 2) * hurdle_among(comb(self._paired, size), len(self._kept(size)))

    def _sides(self, use: Use) -> dict[int, Side]:
        """Of too many signals, those that matter most alone."""
        model, signals = self._model, self._signals
        most = isqrt(2 * SCREENING_WORK // (len(model.log_odds) + 30_000))
        terms = {index: model.terms[index] for index in sorted(model.strongest(range(len(signals)))[:most])}
        sides = {index: side_of(signals[index], term.effects, term.information, use) for index, term in terms.items()}
        return {index: side for index, side in sides.items() if len(side.strengths)}

    def _add(self, sides: dict[int, Side], candidates: list[tuple[int, ...]]) -> None:
        """Screens them, then tries the most promising in turn, each on what those before it left unexplained."""
        model = self._model
        positions = {index: side.groups.astype(np.uint16).take(model.slots[index]) for index, side in sides.items()}

        def joint(chosen: tuple[int, ...]) -> Ints:
            codes = positions[chosen[0]]
            for index in chosen[1:]:
                codes = codes * sides[index].size + positions[index]
            return codes.astype(np.intp)

        taken, most = {term.signals for term in model.terms} | self._barred, len(model.terms) + TABLES_PER_ROUND
        slots = self._slots - sum(len(term.information) for term in model.terms if term.is_table)
        fresh = (each for each in candidates if each not in taken and sides.keys() >= set(each))
        tables = {each: [sides[index] for index in each] for each in fresh}
        sizes = {each: prod(side.size for side in own) for each, own in tables.items()}
        promises = {
            each: round(promise(own, joint(each), *model.residuals), 6)
            for each, own in tables.items()
            if sizes[each] <= min(slots, MAX_TABLE)
        }
        for chosen in sorted(promises, key=lambda each: -promises[each])[:TABLES_TRIED]:
            hurdle = self._hurdle(len(chosen))
            if promises[chosen] < 0.4 * hurdle or len(model.terms) == most:  # the promise is only rough
                break
            if sizes[chosen] <= slots:
                term = Term.new(chosen, table_prior(tables[chosen]), tuple(side.groups for side in tables[chosen]))
                codes = joint(chosen)
                prior, found = settled(term.prior, *model.sums(term, codes), model.usual, self._steps)
                if found.evidence > hurdle:
                    model.add(replace(term, prior=prior), codes, found)
                    slots -= sizes[chosen]
