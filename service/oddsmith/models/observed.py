"""The training rows once they are read: blocks of signals with their outcomes."""

from collections.abc import Sequence
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

from oddsmith.core.arrays import Flags, Floats, Ints
from oddsmith.core.parts import Parts, add, block_slices
from oddsmith.core.score_grid import Tally, counted, tally
from oddsmith.core.scores import ScoreCounts, Scored
from oddsmith.core.splits import Split
from oddsmith.features.encoder import Encoder, Signals
from oddsmith.features.intake import Intake
from oddsmith.features.kinds import Sample
from oddsmith.features.terms import Terms
from oddsmith.models.schemes import Scheme


class Observed(NamedTuple):
    signals: Signals
    outcome: Flags
    weights: Floats | None
    folds: Ints
    """(repeats, rows)"""
    groups: Ints | None = None
    times: Floats | None = None
    """This and `groups` are for the splits that a flexible model makes within its training rows."""

    def rows(self, chosen: slice | Ints) -> "Observed":
        def of(values: Any) -> Any:
            return None if values is None else values[chosen]

        signals, folds = self.signals.rows(chosen), self.folds[:, chosen]
        return Observed(signals, self.outcome[chosen], of(self.weights), folds, of(self.groups), of(self.times))


def observe(encoder: Encoder, scheme: Scheme, sample: Sample) -> list[Observed]:
    """The rows that have an outcome, in blocks."""
    read = encoder.read(Intake(sample.table, scheme.options))
    numbers = [np.asarray(each, np.float64) for each in read.numbers]
    codes = [
        np.asarray(each, np.min_scalar_type(size)) for each, size in zip(read.codes, encoder.code_sizes, strict=True)
    ]
    used = sample.used
    outcome, weights = sample.outcome[used], None if sample.weights is None else sample.weights[used]
    signals = Signals(numbers, codes, read.row_count).rows(used)
    ties = scheme.ties(sample.table, used) if scheme.options.terms == "flexible" else (None, None)
    whole = Observed(signals, outcome, weights, scheme.assign(sample.table, used, outcome), *ties)
    return [whole.rows(rows) for rows in block_slices(len(outcome), len(numbers))]


Fits = Sequence[tuple[Terms, Split | None]]


def score(blocks: Parts[Observed], fits: Fits, threshold: float | None) -> ScoreCounts:
    """Pools what each fit gives every row, or the rows that its split holds out, exactly as predict would."""
    return counted(blocks.total(partial(_tally_block, fits, blocks.distributed, threshold)))


def _tally_block(fits: Fits, bounded: bool, threshold: float | None, block: Observed) -> Tally:
    return reduce(add, (tally(_score_block(*fit, block), bounded, threshold) for fit in fits))


def _score_block(terms: Terms, split: Split | None, block: Observed) -> Scored:
    if split is not None:
        block = block.rows(np.flatnonzero(split.held_out(block.folds)))
    return Scored(terms.probabilities(block.signals.stack()), block.outcome, block.weights)
