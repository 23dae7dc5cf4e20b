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
SEARCHED_ROWS, SEARCHED_COLUMNS = 4000, 16
MAX_CASE_ROWS, MIN_CASES, ALIKE, MOSTLY = 30, 50, 0.85, 0.9
MIN_EVIDENCE = 4.5
"""In standard errors."""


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


def copy_units(numbers: Sequence[Floats], codes: Sequence[Ints], outcome: Flags, levels: int) -> Ints | None:
    """A number for each row, which only copies and near copies share. None if there are none.

    `levels` is the most that any column has of values with an effect of their own.
    """
    units = rows_of_one_case(numbers, outcome, levels)
    return _equal_rows([*numbers, *codes], outcome, levels) if units is None else units


def rows_of_one_case(numbers: Sequence[Floats], outcome: Flags, levels: int, alike: float = ALIKE) -> Ints | None:
    """By a number that marks an order or a customer, as an exact income does.

    Rows that share such a number agree on the outcome more often than rows whose numbers are merely next to each other:
    they differ under `alike` times as often.
    """
    rows = np.random.default_rng(0).permutation(min(len(outcome), SEARCHED_ROWS))
    best, marker = MIN_EVIDENCE, None
    for column in numbers[:SEARCHED_COLUMNS]:
        rising = np.sort(column[: len(rows)])
        same = rising[1:] == rising[:-1]
        if min(repeats := np.count_nonzero(same), len(same) - repeats) < MIN_CASES - 1:
            continue  # too few values recur, or there are too few values
        differ = np.diff(outcome[rows[column[rows].argsort()]])
        sets = np.concatenate([[0], np.cumsum(~same)])
        sizes = np.bincount(sets)
        small = ((sizes > 1) & (sizes <= MAX_CASE_ROWS))[sets[1:]]
        within, between = differ[small & same], differ[small & ~same]
        if (
            len(between) >= MIN_CASES
            and small.sum() >= MOSTLY * (sizes > 1)[sets[1:]].sum()
            and len(sizes) > 2 * levels
            and within.mean() < alike * (chance := between.mean())
        ):
            error = np.sqrt(chance * (1 - chance) * (1 / len(within) + 1 / len(between))) + 1e-9
            if (evidence := (chance - within.mean()) / error) > best:
                best, marker = evidence, column
    if marker is None:
        return None
    keys = np.where(np.isnan(marker), np.arange(len(marker), dtype=np.uint64), fingerprints([marker], 1))
    return _runs(keys, int(max(MAX_SHARE * len(keys), MAX_CASE_ROWS)))


def _equal_rows(columns: Sequence[Floats | Ints], outcome: Flags, levels: int) -> Ints | None:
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
