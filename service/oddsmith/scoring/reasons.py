"""Why a row got its score: each feature's log-odds against the average training row."""

from typing import Literal, NamedTuple

import numpy as np

from oddsmith.core.arrays import Floats, Ints
from oddsmith.features.encoder import SignalBlock
from oddsmith.features.terms import TermParts, Terms

Side = Literal["both", "for", "against"]
NONE = -1


class TopReasons(NamedTuple):
    features: Ints
    """(rows, k), strongest first, and then NONE where a row has fewer on the side that was asked for."""
    contributions: Floats
    """(rows, k)"""
    numbers: Floats
    """(rows, k): the number that each of those features read, or NaN."""
    codes: Ints
    """(rows, codes): what every feature read."""
    others: Floats
    """(rows,): what the remaining features add."""


class Reasons:
    def __init__(self, terms: Terms) -> None:
        encoder = terms.encoder
        self._terms, self.names = terms, list(encoder.readers)
        self._number_rows = np.array([encoder.number_rows.get(name, -1) for name in self.names])
        self._code_type = np.min_scalar_type(max(encoder.code_sizes, default=0))

    def contributions(self, parts: TermParts) -> Floats:
        """(features, rows). A term that reads several features shares its part equally among them."""
        own, pairs = self._terms.contributions(parts.values)
        return (self._terms.imputer.shared_out(own, parts.block) if self._terms.groups else own) + pairs

    def strongest(self, block: SignalBlock, parts: TermParts, count: int, side: Side = "both") -> TopReasons:
        contributions = self.contributions(parts).T
        strengths = np.abs(contributions) if side == "both" else contributions if side == "for" else -contributions
        order = (-strengths).argsort(axis=1, kind="stable")
        rows = np.arange(len(order))[:, None]
        ranked, chosen = contributions[rows, order], order[:, :count]
        numbers = np.concatenate([block.numbers, np.full((1, len(order)), np.nan)])[self._number_rows[chosen], rows]
        shown, others = ranked[:, :count], ranked[:, count:].sum(axis=1)
        if side != "both":
            wrong = strengths[rows, chosen] <= 0
            others += (shown * wrong).sum(axis=1)
            chosen, shown = np.where(wrong, NONE, chosen), np.where(wrong, np.nan, shown)
        return TopReasons(chosen, shown, numbers, block.codes.T.astype(self._code_type), others)
