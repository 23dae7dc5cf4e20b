"""How varied a column's cells are: the evidence that tells a category or a measurement from an identifier."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from oddsmith.cells import BLANKS, level_key
from oddsmith.cells.column import Distinct, distinct
from oddsmith.cells.missing import without_markers
from oddsmith.core.arrays import Floats, Ints
from oddsmith.core.parts import Parts
from oddsmith.features.categorical import rare_rows
from oddsmith.features.checked_table import CheckedTable
from oddsmith.features.distinct_sketch import DistinctSketch, hashes_of
from oddsmith.features.kinds import LabelledPart
from oddsmith.features.numeric import NumericLearner
from oddsmith.schemas.options import ReadingOptions

_SAMPLE = 2000
_POWERS = 10.0 ** np.arange(1, 20)


class Cardinality(NamedTuple):
    """Of the cells that have a value."""

    distinct: int
    rows: int
    weight: float
    rare_weight: float
    """In cells that too few rows share."""
    spaces: int
    """In all the distinct texts."""


def cardinality(name: str, options: ReadingOptions, parts: Parts[LabelledPart]) -> Cardinality:
    if not parts.distributed:
        return parts.total(partial(_cardinality, name, options))
    sketch, rows, weight = parts.total(partial(_sketch, name, options))
    count = sketch.distinct(rows)
    seen, spaces, classes = sketch.totals[0], sketch.totals[1], sketch.totals[2:]
    scale = count / max(len(seen), 1)
    return Cardinality(
        count, rows, weight, scale * _rare_weight(classes, options), round(scale * (spaces / seen).sum())
    )


def _rare_weight(classes: Floats, options: ReadingOptions) -> float:
    weights = classes.sum(axis=0)
    return float(weights[weights < rare_rows(options, classes)].sum())


def _cardinality(name: str, options: ReadingOptions, part: LabelledPart) -> Cardinality:
    found, rows, weights = _cells(name, options, part)
    spaces = pc.sum(_spaces(found)).as_py() or 0
    return Cardinality(
        int(np.count_nonzero(rows)), int(rows.sum()), weights.sum(), _rare_weight(weights, options), spaces
    )


def _sketch(name: str, options: ReadingOptions, part: LabelledPart) -> tuple[DistinctSketch, int, float]:
    """Of each distinct cell: its rows, the spaces in them, and their weight in each class."""
    found, rows, weights = _cells(name, options, part)
    hashes = hashes_of(np.array([*found.texts.to_pylist(), *map(level_key, found.others)], object))
    spaces = np.concatenate([_spaces(found).to_numpy(), np.zeros(len(found.others))])
    totals = np.array([rows, rows * spaces, *weights])
    return DistinctSketch.of(hashes[rows > 0], totals[:, rows > 0]), int(rows.sum()), weights.sum()


def _spaces(found: Distinct) -> pa.Array:
    return pc.count_substring(pc.utf8_trim_whitespace(found.texts), " ")


def _cells(name: str, options: ReadingOptions, part: LabelledPart) -> tuple[Distinct, Ints, Floats]:
    """The distinct cells, with the rows of each and their weight in each class. A blank has none."""
    found = without_markers(part.table.column(name), options.missing).derive(distinct)
    weights = part.tally(found.codes, found.size)
    rows = found.counts() * weights.any(axis=0)
    for cell in (-rows).argsort(kind="stable")[:50].tolist():  # a blank that matters is among the commonest cells
        texts = len(found.texts)
        value = found.texts[cell].as_py() if cell < texts else found.others[cell - texts]
        if not isinstance(value, list) and level_key(value) in BLANKS:
            rows[cell] = weights[:, cell] = 0
    return found, rows, weights


class WholeNumbers(NamedTuple):
    """Whether a column of numbers could number its rows."""

    rows: int
    distinct_whole: int
    extremes: list[float]
    fractions: int
    """The parts that hold one."""
    widths: Floats
    """About how many have one digit, two digits and so on."""
    tens: float
    """About how many are multiples of ten."""

    def share_with(self, fewest_digits: int) -> float:
        return float(self.widths[fewest_digits - 1 :].sum()) / max(self.rows, 1)

    @property
    def look_dialled(self) -> bool:
        """Whether they are long, of one length and not rounded, as account and phone numbers are."""
        return self.widths[7:].max() >= 0.98 * self.rows > 5 * self.tens

    @property
    def look_counted(self) -> bool:
        """Whether they spread over three orders of magnitude, as sizes do and numbers that were handed out do not."""
        return bool(np.count_nonzero(self.widths >= 0.1 * self.rows) >= 3)


def whole_numbers(learner: NumericLearner, parts: Parts[LabelledPart]) -> WholeNumbers:
    found = parts.total(partial(_whole_numbers, learner))
    if parts.distributed and not found.fractions and found.distinct_whole >= found.rows / 2:
        # Values that are distinct within each part may still repeat from one part to the next.
        return found._replace(distinct_whole=parts.total(partial(_number_sketch, learner)).distinct(found.rows))
    return found


def _number_sketch(learner: NumericLearner, part: LabelledPart) -> DistinctSketch:
    values, _ = learner.values(CheckedTable(part.table, learner.options))
    numbers, rows = np.unique(values[~np.isnan(values)], return_counts=True)
    return DistinctSketch.of(hashes_of(numbers), rows[None].astype(float))


def _whole_numbers(learner: NumericLearner, part: LabelledPart) -> WholeNumbers:
    values, _ = learner.values(CheckedTable(part.table, learner.options))
    values = values[~np.isnan(values)]
    if not len(values):
        return WholeNumbers(0, 0, [], 0, np.zeros(len(_POWERS) + 1), 0)
    extremes = [float(values.min()), float(values.max())]
    fractions = int((values != np.floor(values)).any())
    room = extremes[1] - extremes[0] + 1 >= len(values) / 2
    distinct_whole = 1 + np.count_nonzero(np.diff(np.sort(values))) if room and not fractions else 0
    sample = np.abs(values[:: len(values) // _SAMPLE + 1])
    scale = len(values) / len(sample)
    widths = scale * np.bincount(_POWERS.searchsorted(sample, "right"), minlength=len(_POWERS) + 1).astype(np.float64)
    tens = scale * int(np.count_nonzero(sample % 10 == 0))
    return WholeNumbers(len(values), int(distinct_whole), extremes, fractions, widths, tens)
