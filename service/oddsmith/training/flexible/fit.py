"""Learning the flexible model: a line or a curve for each number, shrunken levels, and the pairs that matter."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from math import log

import numpy as np

from oddsmith.core.arrays import Flags, Floats, Ints
from oddsmith.core.copies import FAR_FEWER, fingerprints, rows_of_one_case
from oddsmith.core.design import Rows
from oddsmith.core.flexible.bins import CodedSignal
from oddsmith.core.flexible.budget import QUICK, THOROUGH, Effort, Room
from oddsmith.core.flexible.discount import choose_discount, repeats_rows
from oddsmith.core.flexible.joint import as_found, fit_jointly
from oddsmith.core.flexible.search import search
from oddsmith.core.likelihood import Likelihood, class_sums
from oddsmith.core.products import sum_by
from oddsmith.core.solvers.newton import NoOptimum
from oddsmith.core.splits import Split
from oddsmith.errors import NotConverged
from oddsmith.features.categorical import RARE_IF_SHRUNK, as_in_split
from oddsmith.features.terms import Terms
from oddsmith.schemas.model import Fit
from oddsmith.schemas.notices import Notice
from oddsmith.schemas.scoring import Axis
from oddsmith.training.blocks import EncodedBlock
from oddsmith.training.fitting import FitInput, FitResult, fit_statistics
from oddsmith.training.flexible.monotone import made_monotone
from oddsmith.training.flexible.new_pairs import with_watched_pairs
from oddsmith.training.flexible.rules import with_dense_rules
from oddsmith.training.flexible.signals import coded_signals
from oddsmith.training.flexible.summary import MAX_LEVELS, coefficient_rows, interactions_of
from oddsmith.training.flexible.terms import lookups_of, stored_form
from oddsmith.training.linear.size import coefficient_count
from oddsmith.training.sampling import RowSample, draw_rows
from oddsmith.training.term_layout import TermLayout

BINS_PER_COEFFICIENT = 8
"""The curves' steps are tied by their priors, so this many count as one towards `max_coefficients`."""
SLOTS_PER_COEFFICIENT, CELLS_PER_COEFFICIENT = 6, 20
"""The same for the slots of the tables and the cells of the crosses."""
MIN_NAMED_SHARE = 0.25
MAX_WEIGHT = 1e8
"""Beyond so many rows, the priors would be lost in the rounding of the likelihood."""


@dataclass(frozen=True)
class _FlexibleFit:
    terms: Terms
    counts: list[Floats]
    """The rows in each slot of each lookup."""
    statistics: Callable[[], Fit]
    drawn: RowSample
    discount: float


def learn_flexible(fit_input: FitInput) -> FitResult:
    """Under linear terms it learns only lines and shrunken levels, which take no matrix however many they are."""
    flexible = fit_input.roles.options.terms == "flexible"
    learned = _learn(fit_input, None, THOROUGH)
    assert learned is not None
    terms = with_watched_pairs(learned.terms, learned.counts, learned.drawn)
    return FitResult(
        terms=with_dense_rules(terms, learned.drawn),
        coefficients=coefficient_rows(fit_input.features, terms, learned.counts, MAX_LEVELS if flexible else None),
        fit=learned.statistics(),
        refit=partial(_refit, fit_input),
        interactions=interactions_of(terms, learned.counts),
        notices=_discount_notices(learned) + ([] if flexible else [_many_levels_notice(fit_input)]),
    )


def _refit(fit_input: FitInput, split: Split) -> Terms | None:
    """One holdout is searched as the model was. Of several splits each is searched in haste, which can only cost it."""
    options = fit_input.roles.options
    single = options.holdout and options.repeats == 1 and (options.periods or 1) == 1
    learned = _learn(fit_input, split, THOROUGH if single else QUICK)
    return None if learned is None else learned.terms


def _learn(fit_input: FitInput, split: Split | None, effort: Effort) -> _FlexibleFit | None:
    """Bins, priors and pairs all come from the split's training rows alone. None if those lack a class."""
    drawn = draw_rows(fit_input, split)
    if drawn is None:
        return None
    sample, options = drawn.rows, fit_input.roles.options
    weights = np.ones(len(sample.outcome)) if sample.weights is None else sample.weights
    allowed = BINS_PER_COEFFICIENT * fit_input.limits.max_coefficients // max(len(fit_input.encoder.number_rows), 1)
    axes, signals = coded_signals(fit_input.encoder, sample, allowed)
    share = float(drawn.weights.sum()) / (fit_input.positives + fit_input.negatives) if split else 1
    room = _room(fit_input, axes, share)
    ceiling = min(MAX_WEIGHT / float(weights.sum()), 1)
    discount = _discount(signals, axes, sample, ceiling * weights, options.seed, room and room.scaled(ceiling))
    scale = ceiling * discount
    scaled = sample.weights if scale == 1 else scale * weights
    whole = min(drawn.rates) == 1  # a sample's terms are fitted again on all rows, which would undo a blend
    found = search(signals, sample.outcome, scaled, room and room.scaled(scale), effort, blend=whole)
    found = replace(found, intercept=found.intercept + log(drawn.rates[1] / drawn.rates[0]))

    layout = lookups_of(fit_input.encoder, axes, found.terms)
    if whole and (found.final or effort is QUICK):
        fitted = as_found(found)
        counts = [
            sum_by(own, weights, len(term.information)) for term, own in zip(found.terms, found.slots, strict=True)
        ]
    else:
        rows = _rows(fit_input, layout, split)
        try:
            fitted = fit_jointly(rows, found, scale, 1 / max(drawn.rates), options.max_iter)
        except NoOptimum:
            detail = f"The fit did not converge in {options.max_iter} steps. Raise max_iter."
            raise NotConverged.about(detail, option="max_iter") from None
        counts = _by_lookup(layout, class_sums(rows).sum(axis=0))

    layout, coefficients = stored_form(layout, signals, found.terms, fitted, counts)
    rows = _rows(fit_input, layout, split)
    sums = class_sums(rows)
    counts = _by_lookup(layout, totals := sums.sum(axis=0))
    terms = made_monotone(layout.terms(coefficients, totals), counts, drawn, fit_input.roles.monotone)

    def statistics() -> Fit:
        log_likelihood = -Likelihood(rows, np.arange(len(coefficients))).at(coefficients).value
        return fit_statistics("penalized", log_likelihood, sums[:, 0], fitted.iterations)

    return _FlexibleFit(terms, counts, statistics, drawn, discount)


def _room(fit_input: FitInput, axes: list[Axis], share: float) -> Room | None:
    """A split with a `share` of the rows needs fewer in a cell, or it would have fewer cells than the model."""
    if fit_input.roles.options.terms != "flexible":
        return None
    limit = fit_input.limits.max_coefficients
    monotone = frozenset(at for at, axis in enumerate(axes) if axis.feature in fit_input.roles.monotone)
    return Room(
        SLOTS_PER_COEFFICIENT * limit, CELLS_PER_COEFFICIENT * limit, as_in_split(RARE_IF_SHRUNK, share), monotone
    )


def _rows(fit_input: FitInput, layout: TermLayout, split: Split | None) -> Rows:
    rows = layout.rows(fit_input.blocks, fit_input.stored_rows)
    return rows if split is None else rows.without(split)


def _by_lookup(layout: TermLayout, sums: Floats) -> list[Floats]:
    return [sums[layout.design.lookup(index)] for index in range(len(layout.lookups))]


def _discount(
    signals: list[CodedSignal], axes: list[Axis], sample: EncodedBlock, weights: Floats, seed: int, room: Room | None
) -> float:
    """Equal rows stay together like a group, so that weight k and k copies agree. So do the lines of one order."""
    keys = fingerprints([*sample.signals.numbers, *sample.signals.codes], seed)
    if sample.groups is not None:
        keys = np.where(sample.groups == 0, keys, fingerprints([sample.groups], seed))
    elif sample.times is not None:
        keys = fingerprints([keys, sample.times], seed)
    units: Ints = np.unique(keys, return_inverse=True)[1]
    if sample.groups is None and sample.times is None:
        rows = _told_apart(signals, axes)
        if not repeats_rows(np.unique(units[rows], return_inverse=True)[1], sample.outcome[rows], weights[rows]):
            levels = max((signal.size for signal in signals if not signal.bins), default=0)
            if (cases := rows_of_one_case(sample.signals.numbers, sample.outcome, levels, FAR_FEWER)) is None:
                return 1
            units = cases
    return choose_discount(signals, sample.outcome, weights, units, sample.times, room)


def _told_apart(signals: list[CodedSignal], axes: list[Axis]) -> Flags:
    """The rows without a pooled level, unless they are few. Pooling makes different rows look like copies."""
    named = np.ones(len(signals[0].codes), bool)
    for signal, axis in zip(signals, axes, strict=True):
        if axis.part == "level":
            named &= signal.codes != axis.size - 3
    return named if named.mean() >= MIN_NAMED_SHARE else np.ones_like(named)


def _many_levels_notice(fit_input: FitInput) -> Notice:
    message = (
        f"The model has {sum(map(coefficient_count, fit_input.features)):,} coefficients, so each level is shrunk "
        "towards its column's average: the fewer its rows, the more. Standard errors and p-values are null; for those, "
        "exclude or regroup the columns with the most levels."
    )
    return Notice(code="penalized", message=message)


def _discount_notices(learned: _FlexibleFit) -> list[Notice]:
    if learned.discount == 1:
        return []
    rows = learned.drawn.rows
    cause, unseen = (
        ("The patterns change over time", "the latest rows")
        if rows.times is not None
        else ("Rows of one group are alike", "groups that it has not seen")
        if rows.groups is not None
        else ("Rows are repeated, nearly repeated or heavily weighted", "rows that it has not seen")
    )
    message = (
        f"{cause}, so the penalties are {1 / learned.discount:,.0f} times as strong as they would be otherwise. "
        f"That way the model does better on {unseen}."
    )
    return [Notice(code="penalized", message=message)]
