"""Rules: one effect for the rows that meet up to five conditions, such as heavy, abroad, by sea and in December.

Curves and tables can only approach such a corner, and blur it. A rule is grown one condition at a time. Given its
effect, each row has a gain from being inside, so the best range of a number is its run of bins with the greatest sum.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from math import log

import numpy as np
from scipy.special import expit

from oddsmith.core.arrays import Flags, Floats, Ints
from oddsmith.core.flexible.backfitting import Backfitting, Term
from oddsmith.core.flexible.bins import CodedSignal
from oddsmith.core.flexible.budget import Room
from oddsmith.core.flexible.prior import posterior, settled
from oddsmith.core.flexible.shapes import MANY_LEVELS, rule_prior
from oddsmith.core.products import sum_by

MIN_CONDITIONS, MAX_CONDITIONS = 4, 5
MAX_RULES, MAX_SIGNALS, MAX_CHANGES = 4, 24, 14
BOLDNESS = 2.2
"""A growing rule is credited with so many times its effect, or it would settle for two corners and all between them."""
MIN_GAIN = 0.01
"""As a share of the log loss."""

Conditions = dict[int, Flags]
"""By signal, whether each code meets it. The last code, which is a gap or a new level, meets none."""
Gains = Callable[[Ints], Floats]
"""The log-likelihood that each of these rows would gain from being inside."""


class _Grower:
    def __init__(self, signals: Mapping[int, CodedSignal]) -> None:
        self._signals, self._rows = signals, {signal: row for row, signal in enumerate(signals)}
        sizes = np.array([signal.size for signal in signals.values()])
        self._width = int(sizes.max())
        self._codes = np.column_stack([signal.codes.astype(np.uint16) for signal in signals.values()])
        self._codes += np.arange(len(sizes), dtype=np.uint16) * self._width
        self._usable = np.arange(self._width) < sizes[:, None] - 1
        self._numbers = np.array([signal.bins is not None for signal in signals.values()])
        self._prices = log(len(sizes)) + np.where(self._numbers, np.log(sizes), (sizes - 3).clip(0) * log(2)) / 2
        """What it takes to choose one end of a range, or a set of levels, in log-likelihood."""

    def cover(self, rare: Floats, weights: Floats) -> Iterator[Conditions]:
        """Rules for the `rare` rows, each among the rows outside those before it."""
        for _ in range(MAX_RULES):
            chance = float(weights @ rare + 1) / float(weights.sum() + 2)
            conditions, effect = Conditions(), 0.0
            failures, gains = self._failures(conditions), partial(_gains, rare, weights, np.full(len(rare), chance))
            for _ in range(MAX_CHANGES):
                changed = self._changed(conditions, failures, partial(gains, max(BOLDNESS * effect, 1)))
                if changed is None:
                    break
                conditions, failures = changed, self._failures(changed)
                inside = weights * (failures == 0)
                found = float(inside @ rare)
                effect = log((found + 1) / (max(inside.sum() - found, 0) + 1) * (1 - chance) / chance)
            if gains(effect, np.flatnonzero(failures == 0)).sum() <= self.price(conditions) or not conditions:
                return
            yield conditions
            weights = weights * (failures > 0)

    def revised(self, conditions: Conditions, gains: Gains) -> Conditions:
        for _ in range(MAX_CHANGES):
            if (changed := self._changed(conditions, self._failures(conditions), gains)) is None:
                break
            conditions = changed
        return conditions

    def price(self, conditions: Conditions) -> float:
        choices = {
            signal: 2 - int(met[0]) - int(met[-2]) if self._signals[signal].bins else 1
            for signal, met in conditions.items()
        }
        return float(sum(count * self._prices[self._rows[signal]] for signal, count in choices.items()))

    def term(self, conditions: Conditions) -> tuple[Term, Ints]:
        """A cross of one cell, and its rows' slots."""
        signals, groups, place = sorted(conditions), [], 0
        for signal in signals:
            met, own = conditions[signal][:-1], self._signals[signal]
            if own.bins:
                positions = np.cumsum(np.diff(met, prepend=met[0]))
                groups.append(np.append(positions, positions[-1] + 1))
            else:  # a level without rows is a gap
                groups.append(np.append(np.where(sum_by(own.codes, None, own.size)[:-1] > 0, met, 2), 2))
            place = place * (groups[-1][-1] + 1) + groups[-1][met.argmax()]
        term = replace(Term.new(tuple(signals), rule_prior(), tuple(groups)), cells=np.array([place]))
        return term, term.slots({index: signal.codes for index, signal in self._signals.items()})

    def _failures(self, conditions: Conditions) -> Ints:
        """How many of them each row fails."""
        failures = np.zeros(len(self._codes), np.uint8)
        for signal, met in conditions.items():
            failures += (~met).take(self._signals[signal].codes)
        return failures

    def _changed(self, conditions: Conditions, failures: Ints, gains_of: Gains) -> Conditions | None:
        """With the one condition added, moved or dropped that gains the most. None if none does."""
        inside, near = np.flatnonzero(failures == 0), np.flatnonzero(failures == 1)
        gains, near_gains, count = gains_of(inside), gains_of(near), len(self._signals)
        # (signals, codes): the gains of the rows that meet all conditions on the other signals.
        sums = sum_by(self._codes[inside].ravel(), gains.repeat(count), count * self._width).reshape(count, -1)
        present = np.full(count, gains.sum() if len(conditions) < MAX_CONDITIONS else np.inf)
        for signal, met in conditions.items():
            row = self._rows[signal]
            sums[row, : len(met)] += ~met * sum_by(self._signals[signal].codes[near], near_gains, len(met))
            present[row] = gains.sum() - self.price({signal: met})
        dropped, sums = sums.sum(axis=1), sums * self._usable
        running = np.hstack([np.zeros((count, 1)), sums.cumsum(axis=1)]).round(6)
        starts = running + self._prices[:, None] * (np.arange(self._width + 1) > 0)
        ends = running[:, 1:] - self._prices[:, None] * (np.roll(self._usable, -1, axis=1) & self._usable)
        runs = np.where(self._usable, ends - np.minimum.accumulate(starts, axis=1)[:, :-1], -np.inf)
        kept = np.where(self._numbers, runs.max(axis=1), sums.clip(0).sum(axis=1) - self._prices)
        progress = (np.maximum(kept, dropped) - present).round(5)
        if progress[row := int(progress.argmax())] < 0.01:
            return None
        signal = list(self._signals)[row]
        others = {each: met for each, met in conditions.items() if each != signal}
        if dropped[row] >= kept[row] - 1e-5:
            return others
        met = sums[row, : self._signals[signal].size] > 1e-6
        if self._numbers[row]:
            end, codes = int(runs[row].argmax()) + 1, np.arange(len(met))
            met = (starts[row, :end].argmin() <= codes) & (codes < end)
        return others | {signal: met} if met.any() else None


class Rules:
    """Those of one model. Their terms follow the signals' own."""

    def __init__(self, grower: _Grower, rules: list[Conditions], least_weight: float) -> None:
        self._grower, self._rules, self._least_weight = grower, rules, least_weight

    @property
    def price(self) -> float:
        """What it took to choose them, in log-likelihood."""
        return sum(map(self._grower.price, self._rules))

    def add_to(self, model: Backfitting) -> None:
        """They get their full effects before any other term has a turn."""
        first = len(model.terms)
        for term, slots in map(self._grower.term, self._rules):
            model.add(term, slots, posterior(term.prior, *model.sums(term, slots)))
        for index in [*range(first, len(model.terms))] * 3:
            term = model.terms[index]
            model.move(index, term, posterior(term.prior, *model.sums(term, model.slots[index])))

    def review(self, model: Backfitting) -> None:
        """Moves each one's bounds to suit the other terms, sheds conditions that do not pay, or drops it."""
        first = len(model.terms) - len(self._rules)
        for at, conditions in reversed(list(enumerate(self._rules))):
            term = model.terms[first + at]
            if model.dispensable(first + at, 0, self._grower.price(conditions) - term.evidence):
                model.remove(first + at)
                del self._rules[at]
                continue
            parts = term.effects.take(model.slots[first + at])
            gains = partial(_gains, model.outcome, model.weights, expit(model.log_odds - parts), term.effects[0])
            moved, slots = self._grower.term(revised := self._grower.revised(conditions, gains) or conditions)
            if len(revised) > 1 and model.weights @ (slots == 0) >= self._least_weight:
                self._rules[at], model.slots[first + at] = revised, slots
                model.terms[first + at] = replace(term, signals=moved.signals, groups=moved.groups, cells=moved.cells)
                model.shift(term.effects.take(slots) - parts)


def propose_rules(model: Backfitting, signals: Sequence[CodedSignal], room: Room) -> Rules | None:
    """Rules for the rarer class, if one of them clearly adds to a model that has only each signal's own term."""
    usable = [
        at for at, each in enumerate(signals) if at not in room.monotone and (each.bins or each.size <= MANY_LEVELS)
    ]
    if len(usable) < MIN_CONDITIONS:
        return None
    grower = _Grower({index: signals[index] for index in sorted(model.strongest(usable)[:MAX_SIGNALS])})
    rare = model.outcome if model.weights @ (model.outcome - 0.5) < 0 else 1 - model.outcome
    rules, clear = [], False
    for conditions in grower.cover(rare, model.weights):
        term, slots = grower.term(conditions)
        # With fewer conditions it would be a table's to find.
        if len(conditions) >= MIN_CONDITIONS and model.weights @ (slots == 0) >= room.cell_weight:
            rules.append(conditions)
            evidence = settled(term.prior, *model.sums(term, slots), model.usual, 1)[1].evidence
            clear |= evidence > max(0.6 * grower.price(conditions), MIN_GAIN * model.loss)
    return Rules(grower, rules, room.cell_weight) if clear else None


def _gains(outcome: Floats, weights: Floats, chances: Floats, effect: float, rows: Ints) -> Floats:
    gains: Floats = weights[rows] * (outcome[rows] * effect - np.log1p(chances[rows] * np.expm1(effect)))
    return gains
