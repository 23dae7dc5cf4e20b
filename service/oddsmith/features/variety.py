"""How varied a column's cells are: the evidence that tells a category or a measurement from an identifier."""

from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from oddsmith.cells import BLANKS, level_key
from oddsmith.cells.column import distinct
from oddsmith.features.categorical import RARE
from oddsmith.features.intake import Intake
from oddsmith.features.kinds import Sample
from oddsmith.features.numeric import NumericLearner
from oddsmith.schemas.options import ReadingOptions


class Variety(NamedTuple):
    """Of the cells that have a value. Over several parts, `distinct` is an upper bound."""

    distinct: int
    rows: int
    weight: float
    rare_weight: float
    """In cells that too few rows share."""
    spaces: int
    """In all the distinct texts."""


def variety(name: str, options: ReadingOptions, sample: Sample) -> Variety:
    found = sample.table.column(name).without(options.missing).derive(distinct)
    weights = sample.tally(found.codes, found.size).sum(axis=0)
    rows = found.counts() * (weights > 0)
    for cell in (-rows).argsort(kind="stable")[:50].tolist():  # a blank that matters is among the commonest cells
        texts = len(found.texts)
        value = found.texts[cell].as_py() if cell < texts else found.others[cell - texts]
        if not isinstance(value, list) and level_key(value) in BLANKS:
            rows[cell] = weights[cell] = 0
    spaces = pc.sum(pc.count_substring(pc.utf8_trim_whitespace(found.texts), " ")).as_py() or 0
    return Variety(int(np.count_nonzero(rows)), int(rows.sum()), weights.sum(), weights[weights < RARE].sum(), spaces)


class Counting(NamedTuple):
    """Whether a column of numbers could number its rows."""

    rows: int
    distinct_whole: int
    extremes: list[float]
    fractions: int
    """The parts that hold one."""


def counting(learner: NumericLearner, sample: Sample) -> Counting:
    values, _ = learner.values(Intake(sample.table, learner.options))
    head = values[:256][~np.isnan(values[:256])]
    if (head % 1).any():
        return Counting(len(values), 0, [], 1)
    values = values[~np.isnan(values)]
    if not len(values):
        return Counting(0, 0, [], 0)
    extremes = [float(values.min()), float(values.max())]
    fractions = int((values != np.floor(values)).any())
    room = extremes[1] - extremes[0] + 1 >= len(values) / 2
    distinct_whole = 1 + np.count_nonzero(np.diff(np.sort(values))) if room and not fractions else 0
    return Counting(len(values), int(distinct_whole), extremes, fractions)
