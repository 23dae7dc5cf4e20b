"""The training rows once they are read: blocks of signals with their outcomes."""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from oddsmith.core.arrays import Flags, Floats, Ints
from oddsmith.core.parts import Parts, block_slices
from oddsmith.core.scores import Scored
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

    def rows(self, chosen: slice | Ints) -> "Observed":
        weights = None if self.weights is None else self.weights[chosen]
        return Observed(self.signals.rows(chosen), self.outcome[chosen], weights, self.folds[:, chosen])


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
    whole = Observed(signals, outcome, weights, scheme.assign(sample.table, used, outcome))
    return [whole.rows(rows) for rows in block_slices(len(outcome), len(numbers))]


def score(blocks: Parts[Observed], terms: Terms, split: Split | None = None) -> list[Scored]:
    """Scores every row, or those that the split holds out, exactly as predict would."""
    return blocks.total(partial(_score_block, terms, split))


def _score_block(terms: Terms, split: Split | None, block: Observed) -> list[Scored]:
    if split is not None:
        block = block.rows(np.flatnonzero(split.held_out(block.folds)))
    return [Scored(expit(terms.log_odds(terms.parts(block.signals.stack()))), block.outcome, block.weights)]
