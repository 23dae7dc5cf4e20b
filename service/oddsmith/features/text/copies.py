"""Texts that are copies or near copies of each other, as on the lines of one order. They must share a fold."""

from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from oddsmith.core.arrays import Ints
from oddsmith.core.copies import MAX_CASE_ROWS, fingerprints
from oddsmith.features.distinct_sketch import hashes_of
from oddsmith.features.text.phrases import Words

STOCK_ROWS = 10
"""A text in more rows is a stock phrase, which new rows will have too."""
BANDS, BAND = 8, 2
"""Texts are compared by so many bands of MinHashes, each of which two texts share as often as they share a word."""
NEAR = 0.55


class TextCopies(NamedTuple):
    """Each has hashes of texts."""

    stock: Ints
    near: Ints
    """Rising: those that have near copies."""
    heads: Ints
    """For each of those, the one that stands for its copies."""

    @classmethod
    def of(cls, texts: Ints, words: Words) -> Self:
        distinct, rows, copies = np.unique(texts, return_index=True, return_counts=True)
        rare = np.flatnonzero((copies <= STOCK_ROWS) & np.isin(rows, words.rows))
        families = _families(_min_hashes(words)[:, rows[rare]])
        sizes = np.bincount(families, copies[rare])[families]
        near = (sizes > copies[rare]) & (sizes <= MAX_CASE_ROWS)  # a larger family is a template
        firsts = np.unique(families, return_index=True)[1]
        return cls(distinct[copies > STOCK_ROWS], distinct[rare[near]], distinct[rare[firsts[families[near]]]])

    def units(self, texts: Ints, own: Ints) -> Ints:
        """A key that only copies share. A row with a stock phrase gets its `own`."""
        units: Ints = np.where(np.isin(texts, self.stock), own, texts)
        rows = np.isin(texts, self.near)
        units[rows] = self.heads[self.near.searchsorted(texts[rows])]
        return units


def _min_hashes(words: Words) -> Ints:
    """(hashes, rows). A row without words has zeros."""
    coded = pa.array(words.words, pa.string()).dictionary_encode()
    hashes, codes = hashes_of(np.array(coded.dictionary.to_pylist(), object)), coded.indices.to_numpy().astype(np.intp)
    starts = np.flatnonzero(np.diff(words.rows, prepend=-1))
    found = np.zeros((BANDS * BAND, len(words.blank)), np.uint32)
    for seed, row in enumerate(found):
        own = (fingerprints([hashes], seed) >> 32).astype(np.uint32)
        row[words.rows[starts]] = np.minimum.reduceat(own.take(codes), starts)
    return found


def _families(hashes: Ints) -> Ints:
    """Numbers the texts, joining neighbours in a band's order if they are near in all."""
    links, count = [], hashes.shape[1]
    for band in np.split(hashes, BANDS):
        order = (keys := fingerprints(list(band), 0)).argsort(kind="stable")
        pairs = np.array([order[:-1], order[1:]])[:, np.diff(keys[order]) == 0]
        links.append(pairs[:, (hashes[:, pairs[0]] == hashes[:, pairs[1]]).mean(axis=0) >= NEAR])
    ones, others = np.hstack(links)
    families: Ints = connected_components(coo_array((np.ones(len(ones)), (ones, others)), (count, count)), False)[1]
    return families
