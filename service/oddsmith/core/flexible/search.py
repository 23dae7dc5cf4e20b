"""Finds the terms and their priors: straight lines and levels, then curves, rules, tables and crosses."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from oddsmith.core.arrays import Flags, Floats, Ints
from oddsmith.core.flexible.backfitting import Backfitting, Term
from oddsmith.core.flexible.bins import CodedSignal
from oddsmith.core.flexible.budget import THOROUGH, Effort, Room
from oddsmith.core.flexible.crosses import add_crosses, pairs_ids, propose_crosses
from oddsmith.core.flexible.curves import Curves
from oddsmith.core.flexible.rules import Rules, propose_rules
from oddsmith.core.flexible.shapes import first_prior
from oddsmith.core.flexible.tables import Tables


@dataclass(frozen=True)
class SearchResult:
    intercept: float
    terms: list[Term]
    """One for each signal, in order, then the rules, the tables and the crosses."""
    slots: list[Ints]
    """Of the rows that were searched, in each term."""
    joint: bool = False
    """Whether the terms were last fitted together, and not in turn."""

    def log_odds(self, codes: Sequence[Ints]) -> Floats:
        total = np.full(len(codes[0]), self.intercept)
        for term in self.terms:
            total += term.effects.take(term.slots(codes))
        return total


class _Draft(NamedTuple):
    """A model that lacks only its crosses."""

    model: Backfitting
    crosses: list[tuple[Term, Ints]]
    cost: float
    """The negative log marginal likelihood, with the price of each choice."""


def search(
    signals: Sequence[CodedSignal],
    outcome: Flags | Floats,
    weights: Floats | None,
    room: Room | None,
    effort: Effort = THOROUGH,
    offset: Floats | None = None,
) -> SearchResult:
    """Without room, every number stays straight and nothing is paired.

    The outcome may be probabilities. The terms add to the log-odds of the `offset`.
    """
    lines = [Term.new((index,), first_prior(signal)) for index, signal in enumerate(signals)]
    codes = [signal.codes for signal in signals]
    model = Backfitting(lines, codes, outcome, weights, offset)
    if room is None:
        model.sweep(1 + 3 * effort.sweeps)
        return SearchResult(model.intercept, model.terms, model.slots)
    curves = _bend(model, signals, effort, None)
    rules = propose_rules(model, signals, room)
    draft = _with_tables(model, curves, signals, room, effort, 0)
    if rules:
        # Once curves have taken a rule's place they do not give it back, so rules get a search of their own.
        model = Backfitting(lines, codes, outcome, weights, offset)
        rules.add_to(model)
        curves = _bend(model, signals, effort, rules)
        # The price counts twice: a rule's edges are chosen to suit its rows, and on new rows they cost the most.
        ruled = _with_tables(model, curves, signals, room, effort, 2 * rules.price)
        draft = min(draft, ruled, key=lambda each: each.cost)
    model = draft.model
    if draft.crosses:
        add_crosses(model, draft.crosses, effort)
    else:
        model.sweep(effort.sweeps)
    return SearchResult(model.intercept, model.terms, model.slots, joint=bool(draft.crosses))


def _bend(model: Backfitting, signals: Sequence[CodedSignal], effort: Effort, rules: Rules | None) -> Curves:
    model.sweep(1 + effort.sweeps)
    curves = Curves(model, signals, 1 + effort.trial_steps)
    for _ in range(min(effort.sweeps, 2)):
        if rules:
            rules.review(model)
        curves.review()
        model.sweep(effort.sweeps)
    return curves


def _with_tables(
    model: Backfitting, curves: Curves, signals: Sequence[CodedSignal], room: Room, effort: Effort, price: float
) -> _Draft:
    """`price` is that of the choices so far."""
    crosses = propose_crosses(model, signals, room) if room.cross_cells else []
    of_ids = {term.signals for term, _ in crosses if pairs_ids(term)}
    tables = Tables(model, signals, room.table_slots, effort.trial_steps, of_ids)
    for _ in range(effort.rounds):
        if not tables.extend():
            break
        curves.review()
        model.sweep(effort.sweeps)
        tables.prune()
    return _Draft(model, crosses, model.loss + sum(term.cost for term in model.terms) + tables.price + price)
