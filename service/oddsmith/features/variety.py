"""How varied a column's cells are: the evidence that tells a category or a measurement from an identifier."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from oddsmith.cells import BLANKS, level_key
from oddsmith.cells.column import Distinct, distinct
from oddsmith.core.arrays import Floats, Ints
from oddsmith.core.parts import Parts
from oddsmith.features.categorical import RARE
from oddsmith.features.census import Census, hashes_of
from oddsmith.features.intake import Intake
from oddsmith.features.kinds import Sample
from oddsmith.features.numeric import NumericLearner
from oddsmith.schemas.options import ReadingOptions


class Variety(NamedTuple):
    """Of the cells that have a value."""

    distinct: int
    rows: int
    weight: float
    rare_weight: float
    """In cells that too few rows share."""
    spaces: int
    """In all the distinct texts."""


def variety(name: str, options: ReadingOptions, samples: Parts[Sample]) -> Variety:
    if not samples.distributed:
        return samples.total(partial(_variety, name, options))
    census, rows, weight = samples.total(partial(_census, name, options))
    count = census.distinct(rows)
    seen, weights, spaces = census.totals
    scale = count / max(len(seen), 1)
    return Variety(count, rows, weight, scale * weights[weights < RARE].sum(), round(scale * (spaces / seen).sum()))


def _variety(name: str, options: ReadingOptions, sample: Sample) -> Variety:
    found, rows, weights = _cells(name, options, sample)
    spaces = pc.sum(_spaces(found)).as_py() or 0
    return Variety(int(np.count_nonzero(rows)), int(rows.sum()), weights.sum(), weights[weights < RARE].sum(), spaces)


def _census(name: str, options: ReadingOptions, sample: Sample) -> tuple[Census, int, float]:
    """Of each distinct cell: its rows, their weight, and the spaces in them."""
    found, rows, weights = _cells(name, options, sample)
    hashes = hashes_of(np.array([*found.texts.to_pylist(), *map(level_key, found.others)], object))
    spaces = np.concatenate([_spaces(found).to_numpy(), np.zeros(len(found.others))])
    totals = np.array([rows, weights, rows * spaces])
    return Census.of(hashes[rows > 0], totals[:, rows > 0]), int(rows.sum()), weights.sum()


def _spaces(found: Distinct) -> pa.Array:
    return pc.count_substring(pc.utf8_trim_whitespace(found.texts), " ")


def _cells(name: str, options: ReadingOptions, sample: Sample) -> tuple[Distinct, Ints, Floats]:
    """The distinct cells, with the rows and the weight of each. A blank has none."""
    found = sample.table.column(name).without(options.missing).derive(distinct)
    weights = sample.tally(found.codes, found.size).sum(axis=0)
    rows = found.counts() * (weights > 0)
    for cell in (-rows).argsort(kind="stable")[:50].tolist():  # a blank that matters is among the commonest cells
        texts = len(found.texts)
        value = found.texts[cell].as_py() if cell < texts else found.others[cell - texts]
        if not isinstance(value, list) and level_key(value) in BLANKS:
            rows[cell] = weights[cell] = 0
    return found, rows, weights


class Counting(NamedTuple):
    """Whether a column of numbers could number its rows."""

    rows: int
    distinct_whole: int
    extremes: list[float]
    fractions: int
    """The parts that hold one."""


def counting(learner: NumericLearner, samples: Parts[Sample]) -> Counting:
    found = samples.total(partial(_counting, learner))
    if samples.distributed and not found.fractions and found.distinct_whole >= found.rows / 2:
        # Values that are distinct within each part may still repeat from one part to the next.
        return found._replace(distinct_whole=samples.total(partial(_number_census, learner)).distinct(found.rows))
    return found


def _number_census(learner: NumericLearner, sample: Sample) -> Census:
    values, _ = learner.values(Intake(sample.table, learner.options))
    numbers, rows = np.unique(values[~np.isnan(values)], return_counts=True)
    return Census.of(hashes_of(numbers), rows[None].astype(float))


def _counting(learner: NumericLearner, sample: Sample) -> Counting:
    values, _ = learner.values(Intake(sample.table, learner.options))
    values = values[~np.isnan(values)]
    if not len(values):
        return Counting(0, 0, [], 0)
    extremes = [float(values.min()), float(values.max())]
    fractions = int((values != np.floor(values)).any())
    room = extremes[1] - extremes[0] + 1 >= len(values) / 2
    distinct_whole = 1 + np.count_nonzero(np.diff(np.sort(values))) if room and not fractions else 0
    return Counting(len(values), int(distinct_whole), extremes, fractions)
