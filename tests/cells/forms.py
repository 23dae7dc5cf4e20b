"""The same cells in each form that takes another path through the rules."""

import math

import numpy as np
import pyarrow as pa

from oddsmith.cells import Column
from oddsmith.schemas.options import ReadingOptions

PLAIN = ReadingOptions()
COPIES = 70


def forms(cells, name="x", hint=None):
    """Columns whose first rows are these cells: a few, then many; as lists, and as Arrow holds them."""
    yield Column(name, list(cells), (), hint)
    yield Column(name, list(cells) * COPIES, (), hint)
    if all(cell is None or type(cell) is str for cell in cells):
        array = pa.array(cells, pa.string())
        yield Column(name, pa.chunked_array([array]), (), hint)
        yield Column(name, pa.chunked_array([array] * COPIES), (), hint)
        yield Column(name, pa.chunked_array([array.dictionary_encode()] * COPIES), (), hint)


def among_names(cell):
    """The cell, followed by words of many shapes."""
    return Column("x", pa.chunked_array([[cell, *(f"name of {'x' * count}" for count in range(COPIES))]]))


def listed(values, count=None):
    """The first values, with None for NaN so that lists compare."""
    return [None if math.isnan(value) else value for value in np.asarray(values, float)[:count].tolist()]
