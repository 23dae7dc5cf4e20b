"""Rows held in one block, for what needs more than sums: all of them, or of too many, a sample."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any
from zlib import crc32

import numpy as np

from oddsmith.core.arrays import Flags, Floats
from oddsmith.core.splits import Split
from oddsmith.features.encoder import SignalBlock, Signals
from oddsmith.training.blocks import EncodedBlock
from oddsmith.training.fitting import FitInput

MAX_ROWS, MAX_CELLS = 250_000, 12_000_000
"""For the search for flexible terms."""
SUMMARY_ROWS, SUMMARY_CELLS = 12_000, 2_000_000
"""For describing a model."""


@dataclass(frozen=True)
class RowSample:
    rows: EncodedBlock
    rates: tuple[float, float]
    """The shares of the positives and of the negatives that were drawn."""

    @cached_property
    def block(self) -> SignalBlock:
        return self.rows.signals.stack()

    def thinned(self, count: int) -> "RowSample":
        """At most about so many rows, evenly spaced."""
        stride = -(-len(self.rows.outcome) // count)
        return RowSample(self.rows.rows(slice(None, None, stride)), (self.rates[0] / stride, self.rates[1] / stride))

    @cached_property
    def weights(self) -> Floats:
        """Under which these rows stand for all."""
        weights = 1 / np.where(self.rows.outcome, *self.rates)
        return weights if self.rows.weights is None else weights * self.rows.weights


def draw_rows(fit_input: FitInput, split: Split | None, *, summary: bool = False) -> RowSample | None:
    """Thins the commoner class first, which moves only the intercept. None if the training rows lack a class."""
    sizes = fit_input.weights.rows if split is None else fit_input.blocks.total(partial(_class_sizes, split))
    if not sizes.all():
        return None
    encoder = fit_input.encoder
    max_rows, max_cells = (SUMMARY_ROWS, SUMMARY_CELLS) if summary else (MAX_ROWS, MAX_CELLS)
    room = min(max_rows, max_cells // (len(encoder.number_rows) + len(encoder.code_rows)))
    positives, negatives = np.minimum(max(room / 2, room - sizes.min()) / sizes, 1).tolist()
    blocks = fit_input.blocks.total(partial(_draw, split, (positives, negatives), fit_input.roles.options.seed))
    return RowSample(_joined(blocks), (positives, negatives))


def _training(split: Split | None, block: EncodedBlock) -> Flags:
    kept = np.ones(len(block.outcome), bool) if split is None else split.trains(block.folds)
    return kept if block.weights is None else kept & (block.weights > 0)


def _class_sizes(split: Split | None, block: EncodedBlock) -> Floats:
    return np.bincount(~block.outcome[_training(split, block)], minlength=2).astype(np.float64)


def _draw(split: Split | None, rates: tuple[float, float], seed: int, block: EncodedBlock) -> list[EncodedBlock]:
    rows = np.flatnonzero(_training(split, block))
    if min(rates) < 1:
        outcome = block.outcome[rows]
        random = np.random.default_rng([seed, crc32(outcome.tobytes())])  # a stream for each block, wherever it is
        rows = rows[random.random(len(rows)) < np.where(outcome, *rates)]
    return [block.rows(rows)]


def _joined(blocks: list[EncodedBlock]) -> EncodedBlock:
    outcome = np.concatenate([block.outcome for block in blocks])
    signals = Signals(
        [np.concatenate(pieces) for pieces in zip(*(block.signals.numbers for block in blocks), strict=True)],
        [np.concatenate(pieces) for pieces in zip(*(block.signals.codes for block in blocks), strict=True)],
        len(outcome),
    )

    def whole(field: str) -> Any:
        pieces = [getattr(block, field) for block in blocks]
        return None if pieces[0] is None else np.concatenate(pieces, axis=-1)

    return EncodedBlock(signals, outcome, whole("weights"), whole("folds"), whole("groups"), whole("times"))
