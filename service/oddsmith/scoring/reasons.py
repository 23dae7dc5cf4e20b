"""Why a row got its score: each feature's log-odds against the average training row."""

from typing import Any, NamedTuple

import numpy as np

from oddsmith.core.arrays import Floats, Ints
from oddsmith.features.encoder import SignalBlock
from oddsmith.features.terms import TermParts, Terms
from oddsmith.features.text.reader import TextReader
from oddsmith.schemas.base import Cell
from oddsmith.tables import Table


class TopReasons(NamedTuple):
    features: Ints
    """(rows, k), strongest first."""
    contributions: Floats
    """(rows, k)"""
    numbers: Floats
    """(rows, k): the number that each of those features read, or NaN."""
    others: Floats
    """(rows,): what the remaining features add."""


class Reasons:
    def __init__(self, terms: Terms) -> None:
        encoder = terms.encoder
        self._terms, self.names = terms, list(encoder.readers)
        self._texts = {at: each for at, each in enumerate(encoder.readers.values()) if isinstance(each, TextReader)}
        self._number_rows = np.array([encoder.number_rows.get(name, -1) for name in self.names])
        self._number_rows[list(self._texts)] = -1
        self._rising = {slope.feature: -1 if slope.slope < 0 else 1 for slope in terms.slopes}

    def contributions(self, parts: TermParts) -> Floats:
        """(features, rows). A term that reads two features gives half of its part to each."""
        own, pairs = self._terms.contributions(parts.values)
        return (self._terms.imputer.shared_out(own, parts.block) if self._terms.groups else own) + pairs

    def strongest(self, block: SignalBlock, parts: TermParts, count: int) -> TopReasons:
        contributions = self.contributions(parts).T
        order = (-np.abs(contributions)).argsort(axis=1, kind="stable")
        ranked = np.take_along_axis(contributions, order, axis=1)
        numbers = np.vstack([block.numbers, np.full(len(order), np.nan)]).T
        read = np.take_along_axis(numbers, self._number_rows[order[:, :count]], axis=1)
        return TopReasons(order[:, :count], ranked[:, :count], read, ranked[:, count:].sum(axis=1))

    def listed(self, table: Table, found: TopReasons) -> list[list[dict[str, Any]]]:
        """A number is shown as it was read, and any other value as it was sent."""
        values = np.full(found.features.shape, None)
        known = ~np.isnan(found.numbers)
        whole = known & (found.numbers == np.floor(found.numbers)) & (np.abs(found.numbers) < 2**53)
        values[known], values[whole] = found.numbers[known], found.numbers[whole].astype(np.int64)
        for feature in np.unique(found.features).tolist():
            if self._number_rows[feature] < 0 and (column := table.get(self.names[feature])) is not None:
                rows, places = np.nonzero(found.features == feature)
                values[rows, places] = np.array(column.take(rows).values(), object)
        names: list[Cell] = np.array(self.names, object)[found.features].ravel().tolist()
        flat = [
            {"feature": name, "value": value, "contribution": contribution}
            for name, value, contribution in zip(
                names, values.ravel().tolist(), found.contributions.ravel().tolist(), strict=True
            )
        ]
        for feature, reader in self._texts.items():
            places = np.flatnonzero(found.features == feature)
            directions = found.contributions.ravel()[places] * self._rising.get(self.names[feature], 1)
            for place, words in zip(
                places.tolist(), reader.telling(values.ravel()[places].tolist(), directions), strict=True
            ):
                flat[place]["words"] = words
        count = found.features.shape[1]
        return [flat[start : start + count] for start in range(0, len(flat), count)]
