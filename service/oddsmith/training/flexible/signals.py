"""Rows as the codes that the search reads."""

from dataclasses import replace
from math import sqrt

import numpy as np

from oddsmith.core.flexible.bins import CodedSignal, cut_number
from oddsmith.features.encoder import Encoder
from oddsmith.schemas.scoring import Axis
from oddsmith.training.blocks import EncodedBlock

MIN_BINS, MAX_BINS = 64, 160


def coded_signals(
    encoder: Encoder, rows: EncodedBlock, allowed: int = MAX_BINS
) -> tuple[list[Axis], list[CodedSignal]]:
    """Every number, cut into at most about the `allowed` bins, and then every code."""
    total = len(rows.outcome) if rows.weights is None else float(rows.weights.sum())
    most = min(max(round(1.5 * sqrt(total)), MIN_BINS), MAX_BINS, allowed)
    axes, signals = [], []
    for name, numbers in zip(encoder.number_rows, rows.signals.numbers, strict=True):
        signal = cut_number(numbers, rows.weights, most)
        assert signal.bins
        axes.append(Axis(feature=name, part="number", edges=signal.bins.edges.tolist(), size=signal.size))
        # A word score is log-odds already, and a curve would learn by heart the scores of texts that are alike.
        signals.append(replace(signal, may_bend=encoder.readers[name].kind != "text"))
    for (name, part), codes, size in zip(encoder.code_rows, rows.signals.codes, encoder.code_sizes, strict=True):
        axes.append(Axis(feature=name, part=part, size=size))
        signals.append(CodedSignal(codes.astype(np.intp), size))
    return axes, signals
