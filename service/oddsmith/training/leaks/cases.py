"""A column that names the case behind several rows, as an order's number does on its lines.

Those rows share one outcome. Parted, they would tell each other's, and together they are evidence only once.
"""

from collections.abc import Iterable
from functools import partial
from math import sqrt
from typing import NamedTuple

import numpy as np

from oddsmith.cells.column import distinct
from oddsmith.core.copies import FAR_FEWER, MAX_CASE_ROWS, MAX_SHARE, MIN_CASES, MIN_EVIDENCE
from oddsmith.core.parts import Parts
from oddsmith.features.kinds import LabelledPart

MIN_ROWS_PER_CASE = 1.1


class Cases(NamedTuple):
    rows_per_case: float
    """In the case of the average row."""
    column: str


def find_cases(parts: Parts[LabelledPart], names: Iterable[str]) -> Cases | None:
    """Of several such columns, the one with the largest cases. A cluster's parts are not searched."""
    found = [] if parts.distributed else [each for name in names for each in parts.total(partial(_cases, name))]
    return max(found, default=None)


def _cases(name: str, part: LabelledPart) -> list[Cases]:
    if (column := part.table.get(name)) is None:
        return []
    codes, outcome = column.derive(distinct).codes[part.used], part.outcome[part.used]
    sizes, hits = np.bincount(codes), np.bincount(codes, outcome)
    shared = (sizes > 1) & (sizes <= max(MAX_SHARE * len(codes), MAX_CASE_ROWS))
    sizes, hits, rate = sizes[shared], hits[shared], float(outcome.mean())
    rows_per_case = 1 + float(sizes @ (sizes - 1)) / len(codes)
    if len(sizes) < MIN_CASES or rows_per_case < MIN_ROWS_PER_CASE:
        return []
    mixed = np.count_nonzero((hits > 0) & (hits < sizes))
    by_chance = float((1 - rate**sizes - (1 - rate) ** sizes).sum())
    agree = mixed < FAR_FEWER * by_chance and by_chance - mixed > MIN_EVIDENCE * sqrt(by_chance)
    return [Cases(rows_per_case, name)] if agree else []
