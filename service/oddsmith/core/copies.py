"""Rows that are copies of each other, which a validation must not part.

Rows can also be equal by chance, where there are few combinations. Those are separate cases, and new rows will repeat
them too, so keeping them together would understate the model.
"""

from collections.abc import Sequence

import numpy as np

from oddsmith.core.arrays import Flags, Floats, Ints

MIN_EXPECTED = 3
FAR_FEWER = 0.3
"""Sets of copies seldom have both outcomes: under this share of what sets of separate cases would."""
MAX_SHARE = 0.02
"""A larger set of equal rows is a common case."""
MIN_SETS = 20
SAMPLED = 30_000


def fingerprints(columns: Sequence[Floats | Ints], seed: int) -> Ints:
    """A hash of each row's values, which decides its fold wherever the row stands in the table."""
    hashes = np.full(len(columns[0]), seed, np.uint64)
    for column in columns:
        hashes ^= (
            (np.nan_to_num(column, nan=np.inf) + 0.0).view(np.uint64)
            if column.dtype.kind == "f"
            else column.astype(np.uint64)
        )
        for _ in range(2):
            hashes ^= hashes >> 32
            hashes *= 0x9E3779B97F4A7C15
    return hashes


def copy_units(columns: Sequence[Floats | Ints], outcome: Flags, levels: int) -> Ints | None:
    """A number for each row, which only copies share. None if there are none.

    `levels` is the most that any column has of values with an effect of their own.
    """
    if len(columns) > 4 and np.diff(np.sort(fingerprints(columns[:4], 1))).all():  # spares most wide tables
        return None
    keys = fingerprints(columns, 1)
    stride = max(len(keys) // SAMPLED, 1)
    sampled = keys >> 40 <= (1 << 24) // stride  # whole sets
    _, cells = np.unique(keys[sampled], return_inverse=True)
    counts = np.bincount(2 * cells + outcome[sampled], minlength=2 * cells.max(initial=0) + 2).reshape(-1, 2)
    sizes, rate = counts.sum(axis=1), float(outcome.mean())
    small = (sizes > 1) & (sizes <= max(MAX_SHARE * len(keys), 10))
    expected = (1 - rate ** sizes[small] - (1 - rate) ** sizes[small]).sum()
    agreeing = expected >= MIN_EXPECTED and counts[small].all(axis=1).sum() < FAR_FEWER * expected
    multiple = int(np.gcd.reduce(counts, axis=None)) if np.count_nonzero(counts) >= MIN_SETS else 1
    if agreeing and stride * len(sizes) > 2 * levels:
        return _runs(keys + outcome, int(max(MAX_SHARE * len(keys), 10)))
    return _runs(keys + outcome, multiple) if multiple > 1 else None


def _runs(keys: Ints, length: int) -> Ints:
    """Numbers the runs of up to so many rows with one key."""
    order = keys.argsort()
    places = np.arange(len(keys))
    firsts = np.maximum.accumulate(np.where(np.r_[True, np.diff(keys[order]) != 0], places, 0))
    units = np.empty(len(keys), np.intp)
    units[order] = np.cumsum((places - firsts) % length == 0) - 1
    return units
