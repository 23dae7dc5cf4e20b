"""Scores a model's text column, and says which words counted."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa

from oddsmith.cells import Column, level_key
from oddsmith.cells.column import NESTED_FAULT
from oddsmith.core.arrays import Floats
from oddsmith.core.solvers.sparse_ridge import scores
from oddsmith.features.checked_table import CheckedTable
from oddsmith.features.kinds import LARGEST
from oddsmith.features.text.phrases import Vocabulary, Words, words_of
from oddsmith.schemas.encodings import TextEncoding
from oddsmith.schemas.model import FeatureKind
from oddsmith.schemas.options import ReadingOptions

NAMED = 3


def read_words(column: Column, options: ReadingOptions) -> Words:
    return column.without(options.missing).derive(words_of)


class TextReader:
    kind: ClassVar[FeatureKind] = "text"
    codes = ()
    usual_range = (-LARGEST, LARGEST)

    def __init__(self, encoding: TextEncoding) -> None:
        self.columns, self._name, self._gaps = [encoding.name], encoding.name, encoding.gaps
        self._vocabulary = Vocabulary(encoding.phrases, encoding.rarities)
        self._coefficients = np.array([*encoding.weights, encoding.constant])

    def read(self, checked: CheckedTable, numbers: list[Any], codes: list[Any]) -> None:
        found = read_words(checked.column(self._name, self._gaps), checked.options)
        if len(found.nested):
            checked.refuse(self._name, found.nested, NESTED_FAULT)
        numbers.append(np.where(found.blank, np.nan, scores(self._vocabulary.matrix(found), self._coefficients)))

    def as_read(self, checked: CheckedTable) -> list[Column]:
        cells = checked.column(self._name, True).without(checked.options.missing).listed()
        texts = [cell if cell is None or isinstance(cell, str) else level_key(cell) for cell in cells]
        return [Column(self._name, pa.chunked_array([texts], pa.string()))]

    def telling(self, cells: Sequence[object], directions: Floats) -> list[list[str]]:
        """For each cell, the phrases that move its score furthest in its direction, up or down."""
        matrix = self._vocabulary.matrix(Words.of(cells))
        rows = np.repeat(np.arange(len(cells)), np.diff(matrix.indptr))
        pushes = matrix.data * self._coefficients[matrix.indices] * directions[rows]
        order = np.lexsort((-pushes, rows))
        order = order[(pushes[order] > 0) & (np.arange(len(order)) - matrix.indptr[rows] < NAMED)]
        phrases = [self._vocabulary.phrases[each] for each in matrix.indices[order].tolist()]
        return [phrases[start:end] for start, end in pairwise(rows[order].searchsorted(np.arange(len(cells) + 1)))]
