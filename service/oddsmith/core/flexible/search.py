"""Finds the terms and their priors: straight lines and levels, then curves, rules, tables and crosses."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from oddsmith.core.arrays import Flags, Floats, Ints
from oddsmith.core.flexible.backfitting import Backfitting, Term
from oddsmith.core.flexible.bins import CodedSignal
from oddsmith.core.flexible.budget import THOROUGH, Effort, Room
from oddsmith.core.flexible.crosses import add_crosses, pairs_ids, propose_crosses
from oddsmith.core.flexible.curves import Curves
from oddsmith.core.flexible.rules import Rules, propose_rules
from oddsmith.core.flexible.shapes import first_prior
from oddsmith.core.flexible.tables import Tables

DOUBT, MIN_SHARE = 25.0, 0.1
"""A lead of so much log marginal likelihood gives a draft odds of e to 1 in a blend. The likelihood is only
approximate, so its own odds would be far too sure. A draft with under that share is left out."""


@dataclass(frozen=True)
class SearchResult:
    intercept: float
    terms: list[Term]
    """One for each signal, in order, then the rules, tables and crosses."""
    slots: list[Ints]
    """Of the rows that were searched, in each term."""
    final: bool = False
    """Whether the effects must not be fitted again on these rows: they were fitted together, or are a blend."""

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
    *,
    blend: bool = False,
) -> SearchResult:
    """Without room, every number stays straight and nothing is paired.

    The outcome may be probabilities. The terms add to the log-odds of the `offset`. With `blend`, the models with
    and without rules are averaged where neither is clearly the better.
    """
    lines = [Term.new((index,), first_prior(signal)) for index, signal in enumerate(signals)]
    codes = [signal.codes for signal in signals]
    model = Backfitting(lines, codes, outcome, weights, offset)
    if room is None:
        model.sweep(effort, extra=7)
        return SearchResult(model.intercept, model.terms, model.slots)
    curves = _bend(model, signals, effort, None)
    rules = propose_rules(model, signals, room)
    drafts = [_with_tables(model, curves, signals, room, effort, 0)]
    if rules:
        # Once curves have taken a rule's place they do not give it back, so rules get a search of their own.
        model = Backfitting(lines, codes, outcome, weights, offset)
        rules.add_to(model)
        curves = _bend(model, signals, effort, rules)
        # The price counts twice: a rule's edges are chosen to suit its rows, and on new rows they cost the most.
        drafts.append(_with_tables(model, curves, signals, room, effort, 2 * rules.price))
    best, *others = sorted(drafts, key=lambda each: each.cost)
    found = _finished(best.model, best.crosses, effort)
    if blend and others and (share := float(expit((best.cost - others[0].cost) / DOUBT))) > MIN_SHARE:
        both = _blended(found, _finished(others[0].model, [], effort), share, len(signals))
        if sum(len(term.information) for term in both.terms if term.is_table) <= room.table_slots:
            return both
    return found


def _finished(model: Backfitting, crosses: Sequence[tuple[Term, Ints]], effort: Effort) -> SearchResult:
    if crosses:
        add_crosses(model, crosses, effort)
    else:
        model.sweep(effort)
    return SearchResult(model.intercept, model.terms, model.slots, final=bool(crosses))


def _blended(one: SearchResult, other: SearchResult, share: float, signals: int) -> SearchResult:
    """The weighted mean of their log-odds, in which the `other` has that share."""
    ours, theirs = (
        [replace(term, coefficients=weight * term.coefficients) for term in each.terms]
        for each, weight in ((one, 1 - share), (other, share))
    )
    own = []
    for pair in zip(ours[:signals], theirs, strict=False):
        richer, plainer = sorted(pair, key=lambda term: term.straight)
        plainer = plainer if plainer.straight == richer.straight else plainer.under(richer.prior)
        own.append(replace(richer, coefficients=richer.coefficients + plainer.coefficients))
    intercept = (1 - share) * one.intercept + share * other.intercept
    terms, slots = [*own, *ours[signals:], *theirs[signals:]], [*one.slots, *other.slots[signals:]]
    return SearchResult(intercept, terms, slots, final=True)


def _bend(model: Backfitting, signals: Sequence[CodedSignal], effort: Effort, rules: Rules | None) -> Curves:
    model.sweep(effort, extra=1)
    curves = Curves(model, signals, 1 + effort.trial_steps)
    for _ in range(min(effort.sweeps, 2)):
        if rules:
            rules.review(model)
        curves.review()
        model.sweep(effort)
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
        model.sweep(effort)
        tables.prune()
    cost = model.loss + sum(term.cost for term in model.terms) + tables.price + price
    curves.admit_doubtful()
    return _Draft(model, crosses, cost)
