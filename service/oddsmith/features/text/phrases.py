"""A text's phrases, which are its words and its pairs of neighbouring words, as a row of TF-IDF values."""

from collections.abc import Sequence
from itertools import chain, repeat
from typing import Any, NamedTuple
from unicodedata import category, name

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from oddsmith.cells import BLANKS, Column, fold, level_key
from oddsmith.cells.column import NESTED_TYPES
from oddsmith.core.arrays import Flags, Floats, Ints

MIN_ROWS = 5
"""A phrase in fewer rows may point to a person, and is never kept."""
MAX_PHRASES, MAX_LENGTH, MAX_WORD_LENGTH, MAX_DIGITS = 60_000, 20_000, 40, 4
_UNSPACED = ("CJK", "HIRAGANA", "KATAKANA", "THAI", "LAO ", "KHMER", "MYANMAR", "TIBETAN", "IDEOGRAPHIC")


class _Spacing(dict[int, str | None]):
    """What each character becomes. In scripts without spaces it is a word by itself, as an emoji is."""

    def __missing__(self, code: int) -> str | None:
        letter = chr(code)
        kind = category(letter)
        alone = kind == "So" or (kind[0] in "LM" and name(letter, "").startswith(_UNSPACED))
        spaced = None if letter in "'’\ufe0f" else f" {letter} " if alone else letter if kind[0] in "LMN" else " "
        if code < 0x20000:
            self[code] = spaced
        return spaced


_SPACING = _Spacing()


class Words(NamedTuple):
    """Of a column's cells, end to end."""

    words: list[str]
    rows: Ints
    """Each word's."""
    blank: Flags
    nested: Ints

    @classmethod
    def of(cls, cells: Sequence[Any]) -> "Words":
        nested = [row for row, cell in enumerate(cells) if isinstance(cell, NESTED_TYPES)]
        texts = [
            fold(cell[:MAX_LENGTH])
            if isinstance(cell, str)
            else ""
            if isinstance(cell, NESTED_TYPES)
            else level_key(cell)
            for cell in cells
        ]
        blank = [text in BLANKS for text in texts]
        split = [[] if gap else text.translate(_SPACING).split() for text, gap in zip(texts, blank, strict=True)]
        rows = np.repeat(np.arange(len(split)), list(map(len, split)))
        return cls(list(chain.from_iterable(split)), rows, np.array(blank, bool), np.array(nested, np.intp))


def words_of(column: Column) -> Words:
    return Words.of(column.listed())


class Vocabulary:
    def __init__(self, phrases: Sequence[str], rarities: Sequence[float] | Floats) -> None:
        """A pair is two of the words, with a space between them. A rarity is an inverse document frequency."""
        self.phrases, self.rarities = list(phrases), np.asarray(rarities, float)
        self._positions = {phrase: position for position, phrase in enumerate(phrases)}
        pairs = sorted(
            (self._positions.get(first, -1) * len(phrases) + self._positions.get(second, -1), position)
            for phrase, position in self._positions.items()
            for first, space, second in [phrase.partition(" ")]
            if space
        )
        self._pair_keys, self._pair_positions = np.array([*pairs, (2**62, -1)], np.int64).T.copy()

    @classmethod
    def of(cls, found: Words) -> tuple["Vocabulary", Ints]:
        """With the rows that have each phrase."""
        coded = pa.array(found.words, pa.string()).dictionary_encode()
        words, codes = coded.dictionary.to_pylist(), coded.indices.to_numpy().astype(np.int64)
        size, usable = len(words), np.array(list(map(_may_be_kept, words)), bool)[codes]
        paired = usable[:-1] & usable[1:] & (found.rows[:-1] == found.rows[1:])
        keys = np.concatenate([codes[usable], ((codes[:-1] + 1) * size + codes[1:])[paired]])
        rows, row_count = np.concatenate([found.rows[usable], found.rows[1:][paired]]), len(found.blank)
        keys, counts = np.unique(_distinct(keys * row_count + rows) // row_count, return_counts=True)
        kept = counts >= max(MIN_ROWS, np.sort(counts)[-MAX_PHRASES] + 1 if len(counts) > MAX_PHRASES else 0)
        phrases = [
            words[key] if key < size else f"{words[key // size - 1]} {words[key % size]}" for key in keys[kept].tolist()
        ]
        order = sorted(
            range(len(phrases)), key=phrases.__getitem__
        )  # The table's order would give its first rows away.
        counts = counts[kept][order]
        return cls(sorted(phrases), np.round(1 + np.log((1 + row_count) / (1 + counts)), 4)), counts

    def matrix(self, found: Words) -> csr_array:
        """(cells, phrases): the rarity of each phrase that a cell has, scaled to a length of 1."""
        size, count = max(len(self.phrases), 1), len(found.blank)
        words = np.fromiter(map(self._positions.get, found.words, repeat(-1)), np.int64, len(found.words))
        known = words >= 0
        paired = np.flatnonzero(known[:-1] & known[1:] & (found.rows[:-1] == found.rows[1:]))
        keys = words[paired] * size + words[paired + 1]
        places = self._pair_keys.searchsorted(keys)
        hits = self._pair_keys[places] == keys
        cells = [
            found.rows[known] * size + words[known],
            found.rows[paired[hits]] * size + self._pair_positions[places[hits]],
        ]
        rows, phrases = np.divmod(_distinct(np.concatenate(cells)), size)
        values = self.rarities[phrases]
        values /= np.sqrt(np.bincount(rows, values**2, count))[rows]
        starts = rows.searchsorted(np.arange(count + 1))
        return csr_array((values, phrases.astype(np.int32), starts.astype(np.int32)), (count, len(self.phrases)))


def _distinct(keys: Ints) -> Ints:
    keys.sort()
    return np.compress(np.diff(keys, prepend=-1) != 0, keys)


def _may_be_kept(word: str) -> bool:
    """A long number is an order's, an account's or a phone's."""
    return len(word) <= MAX_WORD_LENGTH and (word.isalpha() or sum(map(str.isdigit, word)) <= MAX_DIGITS)
