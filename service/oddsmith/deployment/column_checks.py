"""Whether a column has gone blank or constant, or its values have come to mean something else.

Some changes have no ordinary cause, and always count. The others come with the seasons too, so they count only where
they would change callers' answers.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from math import sqrt
from typing import NamedTuple

import numpy as np

from oddsmith.deployment.evidence import (
    SURE,
    Cells,
    Spread,
    Tally,
    angle,
    counterpart,
    encoding_of,
    ends,
    follows_the_calendar,
    has_steady_values,
    level_bars,
    rose,
    rows_in,
    spread_of,
)
from oddsmith.deployment.stakes import changes_answers
from oddsmith.deployment.tie_checks import leak, reversal, strangers, swapped_levels
from oddsmith.deployment.unit_checks import rescaled
from oddsmith.errors import Fault
from oddsmith.messages import excerpt
from oddsmith.schemas.encodings import NumericEncoding
from oddsmith.schemas.model import Feature, Model
from oddsmith.scoring.predictor import Predictor
from oddsmith.tables import name_key

BLANKED = 0.15
"""The share of the values that a column must lose."""
FLATTENED_NUMBERS, FLATTENED_LEVELS = 0.2, 0.4
"""The share of the other values that one value must take over. A mix of levels shifts more in the ordinary way."""
NEARLY_ALL = 0.9
RARE_NUMBER, RARE_LEVEL = 0.1, 0.5
"""No season fills a column with a value that had less than this share of it."""
MOSTLY = 0.5
"""Where one value has this share, as zero does of the snowfall, a factor may fit a change of season."""
MOVED = 0.5
"""How far the share of a number's values under some point must move, as an angle: a quarter of them, at the median."""
STRAYED = 0.05
"""Or the share of them that must have left its old range."""
REPLACED = 0.1
"""The share of the rows whose levels must have given way to new ones."""
FEW_PERIODS = 3
"""A table that touched no more months than this may be followed by one that lies within a single month."""


class Finding(NamedTuple):
    words: str
    """They follow the column's name."""
    certain: bool = False
    """Whether it counts even in a column that hardly matters."""


def column_faults(
    old: Predictor, new: Predictor, columns: dict[str, Cells], *, returning: bool = False
) -> Iterator[Fault]:
    """For those of the old model's features that are in `columns`.

    A column that is `returning` after a model did without it can be no emptier than it was then.
    """
    for feature in old.file.model.features:
        if feature.name not in columns or not asked_for(feature, new.file.model):
            continue
        cells = columns[feature.name]
        blank = None if returning else _blank(feature, old.file.model.row_count, cells)
        findings = chain([blank], _changes(old, new.file.model, feature, cells, returning))
        for words, certain in filter(None, findings):
            if certain or changes_answers(old, new, feature):
                yield Fault(detail=f"{excerpt(feature.name)} {words}.", column=feature.name)
                break


def asked_for(feature: Feature, new: Model) -> bool:
    return counterpart(feature, new) is not None or _left_out_as(feature, new) not in (None, "requested")


def _left_out_as(feature: Feature, new: Model) -> str | None:
    return next((each.reason for each in new.excluded if name_key(each.name) == name_key(feature.name)), None)


def _changes(old: Predictor, new: Model, feature: Feature, cells: Cells, returning: bool) -> Iterator[Finding | None]:
    """The most telling first."""
    present, now = cells.present, counterpart(feature, new)
    if not len(present.values):
        return
    if now and (words := leak(feature, now, gaps_only=True)):
        yield Finding(words, certain=True)
    if not has_steady_values(feature) or follows_the_calendar(feature, present.values.min(), present.values.max()):
        stuck = _left_out_as(feature, new) == "constant"
        if stuck and sum(bool(rows_in(each)) for each in feature.bins or ()) > FEW_PERIODS:
            yield Finding("has gone constant", certain=True)
        return
    size, tally = old.file.model.row_count - feature.missing, Tally.of(present, codes=feature.kind == "categorical")
    if feature.kind == "categorical":
        yield _replaced(feature, size, tally)
        if words := strangers(feature, old.file.model, new, tally):
            yield Finding(words, certain=True)
        flattened = _flattened(present, tally, size, FLATTENED_LEVELS, partial(_share_of_level, feature, size))
        moved = swapped_levels(feature, tally)
    else:
        spread = spread_of(old, feature)
        if isinstance(encoding_of(old, feature.name), NumericEncoding) and (words := rescaled(spread, present, tally)):
            yield Finding(words, certain=np.diff(spread.below).max() < MOSTLY)
        least = FLATTENED_NUMBERS if len(spread.edges) > 10 else FLATTENED_LEVELS
        flattened, moved = (
            _flattened(present, tally, size, least, partial(_share_around, spread)),
            _moved(spread, tally),
        )
    yield None if returning else flattened
    if now and (words := leak(feature, now)):
        yield Finding(words, certain=True)
    yield from map(Finding, filter(None, [moved, reversal(feature, tally)]))


def _taken(before: float, after: float) -> float:
    """The share of the rest that has gone over."""
    return (after - before) / (1 - before) if before < 1 else 0


def _blank(feature: Feature, size: float, cells: Cells) -> Finding | None:
    blank = np.isnan(cells.values)
    before, after = feature.missing / size, cells.share(blank)
    if not (after and rose(before, size, after, cells.size)):
        return None
    change = f"{after:.0%} of the rows have no value, against {before:.0%} before"
    if _taken(before, after) >= BLANKED:
        return Finding(f"has gone blank: {change}", certain=True)
    for place, rows in ends(len(blank)):
        if _taken(before, cells.rows(rows).share(blank[rows])) >= NEARLY_ALL:
            return Finding(f"has gone blank {place}: {change}", certain=True)
    return None


def _flattened(
    cells: Cells, tally: Tally, size: float, least: float, known: Callable[[float], tuple[str, float] | None]
) -> Finding | None:
    """`known` gives a value's name, and at most what share of the training values it had."""
    shares = tally.shares
    value, after, alone = float(tally.values[shares.argmax()]), float(shares.max()), np.count_nonzero(shares) == 1
    name, before = known(value) or ("", 1)
    if not rose(before, size, after, tally.size):
        return None
    change = f"{after:.0%} of its values are {excerpt(name)}, against at most {before:.0%} before"
    measured = least == FLATTENED_NUMBERS
    certain = before < RARE_NUMBER if measured else before < RARE_LEVEL and alone
    if alone or (_taken(before, after) >= least <= after - before):
        return Finding(f"has gone constant: {change}", certain)
    for place, rows in ends(len(cells.values)) if before < 0.5 and measured else ():
        if (cells.values[rows] == value).all():
            return Finding(f"has gone constant {place}: {change}", certain)
    return None


def _share_of_level(feature: Feature, size: float, code: float) -> tuple[str, float] | None:
    """The pooled and the unseen levels have one code each, but are not one value."""
    bars = level_bars(feature)
    return (bars[int(code)].label, rows_in(bars[int(code)]) / size) if code < len(bars) else None


def _share_around(spread: Spread, value: float) -> tuple[str, float]:
    shares = np.diff(spread.below, prepend=0, append=1)
    return f"{value:.15g}", float(shares[spread.edges.searchsorted(value, "right")])


def _replaced(feature: Feature, size: float, tally: Tally) -> Finding | None:
    """Callers would go on sending the old names."""
    bars = level_bars(feature)
    before = np.array([rows_in(each) for each in bars]) / size
    after = np.bincount(tally.values.astype(int), tally.shares, len(bars))
    lost = before * ((after[: len(bars)] == 0) & (before * tally.size > SURE))
    added = after[len(bars) :].sum() - (1 - before.sum())  # beyond the rare levels that it always had
    if lost.sum() < REPLACED or added < lost.sum() / 2:
        return None
    gone = excerpt(bars[lost.argmax()].label)
    return Finding(f"has other values: {added:.0%} of them are new, and {gone} is gone")


def _moved(spread: Spread, tally: Tally) -> str | None:
    """By any transform, of all the values or of some."""
    below = tally.below(spread.edges)
    gaps, chance = np.abs(angle(below) - angle(spread.below)), SURE * sqrt(1 / spread.size + 1 / tally.size)
    if (strayed := below[0] + 1 - below[-1]) >= max(STRAYED, chance**2):
        low, high = spread.edges[[0, -1]]
        return f"seems to mean something else: {strayed:.0%} of its values are outside the old {low:.6g} to {high:.6g}"
    if gaps[at := gaps.argmax()] >= max(MOVED, 1.5 * chance):
        change = (
            f"{below[at]:.0%} of its values are under {spread.edges[at]:.6g}, against {spread.below[at]:.0%} before"
        )
        return f"seems to mean something else: {change}"
    return None
