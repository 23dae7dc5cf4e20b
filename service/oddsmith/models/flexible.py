"""Learning the flexible model: a stepped curve for each number, shrunken levels, and the pairs that matter."""

from dataclasses import dataclass, replace
from functools import partial
from math import log, sqrt

import numpy as np

from oddsmith.core.arrays import Floats, Ints
from oddsmith.core.flexible.bins import Coded, cut_number
from oddsmith.core.flexible.joint import fit_jointly, margins_of
from oddsmith.core.flexible.search import Term, search
from oddsmith.core.likelihood import Likelihood, class_sums
from oddsmith.core.splits import Split
from oddsmith.features.terms import Terms
from oddsmith.models.flexible_rows import Drawn, draw_rows
from oddsmith.models.flexible_summary import coefficient_rows, interactions_of, spreads_of
from oddsmith.models.layout import Layout
from oddsmith.models.observed import Observed
from oddsmith.models.trained import Prepared, Trained
from oddsmith.schemas.model import Fit
from oddsmith.schemas.scoring import Axis

FEWEST_BINS, MOST_BINS = 32, 160
BINS_A_COEFFICIENT = 8
"""The curves' steps are tied by their priors, so this many count as one towards `max_coefficients`."""


@dataclass(frozen=True)
class _Learned:
    terms: Terms
    counts: list[Floats]
    """The rows in each slot of each lookup."""
    fit: Fit
    drawn: Drawn


def learn_flexible(prepared: Prepared) -> Trained:
    learned = _learn(prepared, None)
    assert learned is not None
    terms = learned.terms
    return Trained(
        terms=terms,
        coefficients=coefficient_rows(prepared.features, terms, learned.counts),
        fit=learned.fit,
        spreads=spreads_of(terms, learned.drawn),
        refit=partial(_refit, prepared),
        interactions=interactions_of(terms, learned.counts),
    )


def _refit(prepared: Prepared, split: Split) -> Terms | None:
    learned = _learn(prepared, split)
    return None if learned is None else learned.terms


def _learn(prepared: Prepared, split: Split | None) -> _Learned | None:
    """Bins, priors and pairs all come from the split's training rows alone. None if those lack a class."""
    drawn = draw_rows(prepared, split)
    if drawn is None:
        return None
    sample, limit = drawn.rows, prepared.limits.max_coefficients
    axes, signals = _signals(prepared, sample)
    found = search(signals, sample.outcome, sample.weights, int(limit * 1))
    found = replace(found, intercept=found.intercept + log(drawn.rates[1] / drawn.rates[0]))

    lookups = [_axes_of(term, axes) for term in found.terms]
    layout = Layout(prepared.encoder, [], [], lookups, [np.ones(len(term.information), bool) for term in found.terms])
    rows = layout.rows(prepared.blocks, prepared.stored_rows)
    rows = rows if split is None else rows.without(split)
    coefficients, iterations = fit_jointly(rows, found, 1, 1 / max(drawn.rates))
    sums = class_sums(rows)
    slots = [layout.design.lookup(index) for index in range(len(lookups))]
    counts = [sums[:, each].sum(axis=0) for each in slots]
    _centre(coefficients, slots, counts, found.terms)

    fitted = -Likelihood(rows, np.arange(len(coefficients))).at(coefficients).value
    null = float(sums[:, 0] @ np.log(sums[:, 0] / sums[:, 0].sum()))
    fit = Fit(
        method="penalized",
        inference=None,
        l1=None,
        l2=None,
        converged=True,
        iterations=iterations,
        log_likelihood=fitted,
        null_log_likelihood=null,
        pseudo_r2=1 - fitted / null,
        llr_p_value=None,
        aic=None,
        bic=None,
    )
    return _Learned(layout.terms(coefficients, sums.sum(axis=0)), counts, fit, drawn)


def _signals(prepared: Prepared, sample: Observed) -> tuple[list[Axis], list[Coded]]:
    """Every number, cut into bins, and then every code."""
    encoder = prepared.encoder
    rows = len(sample.outcome) if sample.weights is None else float(sample.weights.sum())
    allowed = BINS_A_COEFFICIENT * prepared.limits.max_coefficients // max(len(encoder.number_rows), 1)
    most = min(max(round(sqrt(rows) * 1), FEWEST_BINS), MOST_BINS, allowed)
    axes, signals = [], []
    for name, numbers in zip(encoder.number_rows, sample.signals.numbers, strict=True):
        signal = cut_number(numbers, sample.weights, most)
        assert signal.bins
        axes.append(Axis(feature=name, part="number", edges=signal.bins.edges.tolist(), size=signal.size))
        signals.append(signal)
    for (name, part), codes, size in zip(encoder.code_rows, sample.signals.codes, encoder.code_sizes, strict=True):
        axes.append(Axis(feature=name, part=part, size=size))
        signals.append(Coded(codes.astype(np.intp), size))
    return axes, signals


def _axes_of(term: Term, axes: list[Axis]) -> list[Axis]:
    if not term.groups:
        return [axes[term.signals[0]]]
    return [_coarser(axes[signal], groups) for signal, groups in zip(term.signals, term.groups, strict=True)]


def _coarser(axis: Axis, groups: Ints) -> Axis:
    size = int(groups.max()) + 1
    if axis.edges is None:
        return axis.model_copy(update={"groups": groups.tolist(), "size": size})
    return axis.model_copy(update={"edges": np.array(axis.edges)[np.diff(groups[:-1]) > 0].tolist(), "size": size})


def _centre(coefficients: Floats, slots: list[slice], counts: list[Floats], terms: list[Term]) -> None:
    """Moves each pair's margins into its signals' own terms, and their means into the intercept. No score changes."""
    for index in reversed(range(len(terms))):
        term, effects = terms[index], coefficients[slots[index]]
        if term.groups:
            table = effects.reshape(-1, int(term.groups[1].max()) + 1)
            margins = margins_of(table, counts[index].reshape(table.shape))
            table -= np.add.outer(*margins)
            for signal, groups, margin in zip(term.signals, term.groups, margins, strict=True):
                coefficients[slots[signal]] += margin[groups]
        else:
            mean = np.average(effects, weights=counts[index])
            effects -= mean
            coefficients[0] += mean
