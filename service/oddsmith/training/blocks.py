"""The training rows once they are read: blocks of signals with their outcomes."""

from collections.abc import Sequence
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

from oddsmith.core.arrays import Flags, Floats, Ints
from oddsmith.core.parts import Parts, add, block_slices
from oddsmith.core.score_grid import Tally, counted, tally
from oddsmith.core.scores import ScoreCounts, ScoredRows
from oddsmith.core.splits import Split
from oddsmith.features.checked_table import CheckedTable
from oddsmith.features.encoder import Encoder, Signals
from oddsmith.features.kinds import LabelledPart
from oddsmith.features.terms import Terms
from oddsmith.features.text.learner import HeldOutScores, WordModel
from oddsmith.training.splits import ValidationPlan


class EncodedBlock(NamedTuple):
    signals: Signals
    outcome: Flags
    weights: Floats | None
    folds: Ints
    """(repeats, rows)"""
    groups: Ints | None = None
    times: Floats | None = None
    """This and `groups` are for the splits that a flexible model makes within its training rows."""
    forward: tuple[tuple[int, Floats], ...] = ()
    """Numbers that a test forward in time reads otherwise, each with its position."""

    def rows(self, chosen: slice | Ints) -> "EncodedBlock":
        def of(values: Any) -> Any:
            return None if values is None else values[chosen]

        signals, folds = self.signals.rows(chosen), self.folds[:, chosen]
        ties, forward = (of(self.groups), of(self.times)), tuple((at, own[chosen]) for at, own in self.forward)
        return EncodedBlock(signals, self.outcome[chosen], of(self.weights), folds, *ties, forward)


class WordScores(NamedTuple):
    """What stands in for a text's own score, by its feature's name: in general, and forward in time."""

    held_out: dict[str, HeldOutScores]
    forward: dict[str, HeldOutScores]

    @classmethod
    def of(cls, models: dict[str, WordModel], parts: Parts[LabelledPart], plan: ValidationPlan) -> "WordScores":
        count = len(plan.forward_splits)
        forward = {name: each.forward(parts, plan.period_of, count) for name, each in models.items() if count}
        return cls({name: each.held_out for name, each in models.items()}, forward)


def encode_blocks(encoder: Encoder, plan: ValidationPlan, words: WordScores, part: LabelledPart) -> list[EncodedBlock]:
    """The rows that have an outcome, in blocks."""
    read = encoder.read(CheckedTable(part.table, plan.options))
    numbers = [np.asarray(each, np.float64) for each in read.numbers]
    for name, scores in words.held_out.items():
        numbers[encoder.number_rows[name]] = scores(part)
    codes = [
        np.asarray(each, np.min_scalar_type(size)) for each, size in zip(read.codes, encoder.code_sizes, strict=True)
    ]
    used = part.used
    outcome, weights = part.outcome[used], None if part.weights is None else part.weights[used]
    signals = Signals(numbers, codes, read.row_count).rows(used)
    ties = plan.ties(part) if plan.options.terms == "flexible" else (None, None)
    forward = tuple((encoder.number_rows[name], scores(part)[used]) for name, scores in words.forward.items())
    folds = plan.assign(part, signals, max(encoder.code_sizes, default=0))
    whole = EncodedBlock(signals, outcome, weights, folds, *ties, forward)
    return [whole.rows(rows) for rows in block_slices(len(outcome), len(numbers))]


Fits = Sequence[tuple[Terms, Split | None]]


def score(blocks: Parts[EncodedBlock], fits: Fits, threshold: float | None, *, trained: bool = False) -> ScoreCounts:
    """Pools what each fit gives every row, or those that its split holds out or `trained` on, as predict would."""
    return counted(blocks.total(partial(_tally_block, fits, trained, blocks.distributed, threshold)))


def _tally_block(fits: Fits, trained: bool, bounded: bool, threshold: float | None, block: EncodedBlock) -> Tally:
    return reduce(add, (tally(_score_block(*fit, trained, block), bounded, threshold) for fit in fits))


def _score_block(terms: Terms, split: Split | None, trained: bool, block: EncodedBlock) -> ScoredRows:
    if split is not None:
        block = block.rows(np.flatnonzero(split.trains(block.folds) if trained else split.held_out(block.folds)))
        for position, numbers in block.forward if split.forward else ():
            block.signals.numbers[position] = numbers
    return ScoredRows(terms.probabilities(block.signals.stack()), block.outcome, block.weights)
