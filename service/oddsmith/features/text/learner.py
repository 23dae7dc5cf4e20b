"""Learns the words of a text column.

A word model fits its own rows far too well. So each training row gets its score from a model that never saw it, and the
other terms and the validation meet only scores like those of new rows.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from oddsmith.cells import Column
from oddsmith.cells.column import NESTED_FAULT
from oddsmith.core.arrays import Flags, Floats, Ints
from oddsmith.core.copies import fingerprints
from oddsmith.core.parts import Parts
from oddsmith.core.solvers.sparse_ridge import SparseRows, fit_ridge, scores, tuned_penalty
from oddsmith.features.checked_table import CheckedTable
from oddsmith.features.distinct_sketch import hashes_of
from oddsmith.features.distribution import ByClass, learn_number
from oddsmith.features.kinds import FeatureProfile, LabelledPart
from oddsmith.features.text.copies import TextCopies
from oddsmith.features.text.phrases import Vocabulary, Words, words_of
from oddsmith.features.text.reader import read_words
from oddsmith.schemas.encodings import TextEncoding
from oddsmith.schemas.model import WordEffect
from oddsmith.schemas.options import ReadingOptions

FOLDS = 5
MAX_ROWS, MAX_WORDS = 200_000, 8_000_000
"""The words are learned from an even sample of no more."""
SHOWN = 12

Periods = Callable[[LabelledPart], Ints]
"""The period of each row that is used."""


class _Texts(NamedTuple):
    """Rows that have a text and an outcome."""

    words: list[list[str]]
    lengths: list[Ints]
    outcome: list[Flags]
    weights: list[Floats]
    keys: list[Ints]
    """Of the texts, of the groups if there are any, and of the rows."""


@dataclass(frozen=True)
class _Sampler:
    name: str
    group: str | None
    options: ReadingOptions
    stride: int = 1

    def words(self, part: LabelledPart) -> Words:
        return read_words(part.table.column(self.name), self.options)

    def size(self, part: LabelledPart) -> tuple[int, int]:
        checked, found = CheckedTable(part.table, self.options), self.words(part)
        if len(found.nested):
            checked.refuse(self.name, found.nested, NESTED_FAULT)
            checked.raise_errors("Send one text a cell.")
        return len(found.blank), len(found.words)

    def rows(self, part: LabelledPart) -> Flags:
        chosen = np.zeros(len(part.outcome), bool)
        for rows in part.classes:
            chosen[rows[:: self.stride]] = True
        return chosen & ~self.words(part).blank

    def keys(self, part: LabelledPart) -> Ints:
        """(3, rows)"""
        texts = part.table.column(self.name).derive(_hashes)
        own = fingerprints([part.table.first_row + np.arange(len(texts))], 1)
        return np.array([texts, part.table.column(self.group).derive(_hashes) if self.group else texts, own])

    def __call__(self, part: LabelledPart) -> _Texts:
        found, rows = self.words(part), self.rows(part)
        words = found.words if rows[found.rows].all() else np.array(found.words, object)[rows[found.rows]].tolist()
        lengths = np.bincount(found.rows, minlength=len(rows))[rows]
        weights = np.ones(len(lengths)) if part.weights is None else part.weights[rows]
        return _Texts([words], [lengths], [part.outcome[rows]], [weights], [self.keys(part)[:, rows]])

    def periods(self, periods: Periods, part: LabelledPart) -> list[Ints]:
        return [periods(part)[self.rows(part)[part.used]]]


def _hashes(column: Column) -> Ints:
    return hashes_of(np.array([str(cell).strip().lower() for cell in column.listed()], object))


@dataclass(frozen=True)
class HeldOutScores:
    """Scores each row of the training table by one of several word models."""

    sampler: _Sampler
    vocabulary: Vocabulary
    models: Floats
    copies: TextCopies
    periods: Periods | None = None
    """With these, model k is for period k, and has learned from the rows before. Otherwise it is for fold k."""

    def __call__(self, part: LabelledPart) -> Floats:
        words = self.sampler.words(part)
        matrix = (
            part.table.column(self.sampler.name).without(self.sampler.options.missing).derive(_matrix, self.vocabulary)
        )
        chosen = _folds(self.sampler.keys(part), self.copies, bool(self.sampler.group))
        if self.periods:
            chosen = np.zeros(len(chosen), np.intp)
            chosen[part.used] = self.periods(part)
        found = np.array([scores(matrix, model) for model in self.models])[chosen, np.arange(len(chosen))]
        return np.where(words.blank, np.nan, found)


def _matrix(column: Column, vocabulary: Vocabulary) -> csr_array:
    return vocabulary.matrix(column.derive(words_of))


def _folds(keys: Ints, copies: TextCopies, grouped: bool) -> Ints:
    texts, groups, own = keys
    chosen: Ints = groups if grouped else copies.units(texts, own)
    return (chosen % FOLDS).astype(np.intp)


@dataclass(frozen=True)
class WordModel:
    """What training found out about a text column."""

    held_out: HeldOutScores
    rows: SparseRows
    penalty: float
    strongest: list[WordEffect]

    def forward(self, parts: Parts[LabelledPart], periods: Periods, count: int) -> HeldOutScores:
        """For a test over so many periods, in which no row may learn from the words of later ones."""
        own = np.concatenate(parts.total(partial(self.held_out.sampler.periods, periods)))
        models = [fit_ridge(self.rows.chosen(own < period), self.penalty) for period in range(count + 1)]
        return replace(self.held_out, models=np.array(models), periods=periods)


def learn_text(
    name: str, group: str | None, options: ReadingOptions, parts: Parts[LabelledPart]
) -> tuple[FeatureProfile, WordModel] | None:
    """None if no word is common enough."""
    sampler = _Sampler(name, group, options)
    row_count, word_count = parts.total(sampler.size)
    sampler = replace(sampler, stride=int(max(row_count / MAX_ROWS, word_count / MAX_WORDS)) + 1)
    texts = parts.total(sampler)
    lengths, keys = np.concatenate(texts.lengths), np.hstack(texts.keys)
    places = np.repeat(np.arange(len(lengths)), lengths)
    words = Words(list(chain.from_iterable(texts.words)), places, np.zeros(len(lengths), bool), places[:0])
    if not words.words:
        return None
    vocabulary, counts = Vocabulary.of(words)
    if not vocabulary.phrases:
        return None

    weights = np.concatenate(texts.weights)
    rows = SparseRows(vocabulary.matrix(words), np.concatenate(texts.outcome), weights / weights.mean())
    copies = TextCopies.of(keys[0], words)
    folds = _folds(keys, copies, bool(group))
    penalty = tuned_penalty(rows.chosen(folds != 0), rows.chosen(folds == 0))
    models = np.array([fit_ridge(rows.chosen(folds != fold), penalty) for fold in range(FOLDS)])
    whole = np.round(fit_ridge(rows, penalty, models.mean(axis=0)), 6)

    held_out = HeldOutScores(sampler, vocabulary, models, copies)
    found = parts.total(partial(_by_class, held_out))
    encoding = TextEncoding(
        name=name,
        gaps=bool(found.missing.any()),
        phrases=vocabulary.phrases,
        rarities=vocabulary.rarities.tolist(),
        weights=whole[:-1].tolist(),
        constant=whole[-1],
    )
    profile = learn_number(encoding, found, [])
    if profile is None or profile.number is None:
        return None
    strongest = _strongest(rows, vocabulary, counts, whole[:-1])
    return replace(profile, number=replace(profile.number, ordinary=None)), WordModel(
        held_out, rows, penalty, strongest
    )


def _by_class(held_out: HeldOutScores, part: LabelledPart) -> ByClass:
    return ByClass.of(held_out(part), part)


def _strongest(rows: SparseRows, vocabulary: Vocabulary, counts: Ints, weights: Floats) -> list[WordEffect]:
    """Among those whose own rows bear their weight out, by more than the luckiest of so many phrases would."""
    present = csr_array((np.ones(rows.matrix.nnz), rows.matrix.indices, rows.matrix.indptr), rows.matrix.shape).T
    totals, hits, squares = (
        np.asarray(present @ each) for each in (rows.weights, rows.weights * rows.outcome, rows.weights**2)
    )
    rates = hits / totals
    usual = np.average(rows.outcome, weights=rows.weights)
    errors = np.sqrt(usual * (1 - usual) * squares) / totals
    clear = np.sign(weights) * (rates - usual) > errors * np.sqrt(2 * np.log(10 * len(weights)))
    order = [each for each in np.argsort(-weights, kind="stable").tolist() if clear[each]]
    shown = [each for each in order[:SHOWN] if weights[each] > 0] + [
        each for each in order[-SHOWN:] if weights[each] < 0
    ]
    return [
        WordEffect(phrase=vocabulary.phrases[each], weight=weights[each], rows=int(counts[each]), rate=rates[each])
        for each in shown
    ]
