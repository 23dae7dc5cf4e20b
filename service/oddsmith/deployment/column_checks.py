"""Whether a column has gone blank or constant, or changed its unit, since the serving model was trained.

The serving model remembers how its rows were spread. A finding must be both beyond chance and large: on many rows
every season differs significantly from the last.
"""

import re
from collections.abc import Callable, Iterator
from functools import partial
from math import asin, log, sqrt
from typing import NamedTuple

import numpy as np

from oddsmith.cells import level_key, read_levels
from oddsmith.core.arrays import Floats
from oddsmith.errors import Fault
from oddsmith.features.checked_table import CheckedTable
from oddsmith.features.encoder import Signals
from oddsmith.messages import excerpt
from oddsmith.schemas.encodings import CategoryEncoding, NumericEncoding
from oddsmith.schemas.model import Bin, Feature, Model
from oddsmith.scoring.predictor import Predictor
from oddsmith.tables import name_key

SURE = 4.0
"""Standard errors. Many columns are tested every week, so chance must very seldom reach it."""
BLANKED = 0.15
"""The share of the values that a column must lose."""
FLATTENED_NUMBERS, FLATTENED_LEVELS = 0.2, 0.4
"""The share of the other values that one value must take over. A mix of levels shifts more in the ordinary way."""
NEARLY_ALL = 0.9
JUMP, GREAT_JUMP = 1.4, 5.0
"""The least factor that counts as another unit; and one so large that the distribution's shape need not be kept."""
STEP = 1.03
FACTORS: Floats = STEP ** np.arange(-500, 501, dtype=np.float64)
MIN_END_ROWS = 30
FEW_PERIODS = 3
"""A table that touched no more months than this may be followed by one that lies within a single month."""

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
CALENDAR = {"quarter": 4, "season": 4, "month": 12, "week": 53, "day": 366, "period": 366, "year": 2200, "date": 366}
CALENDAR |= {"holiday": 1}
"""Words for a place in the calendar, and the highest number that each may have."""


class Cells(NamedTuple):
    """A column's values in the sample. NaN is missing, and a level is its position in `levels`."""

    values: Floats
    weights: Floats

    def rows(self, chosen: slice | np.ndarray) -> "Cells":
        return Cells(self.values[chosen], self.weights[chosen])

    @property
    def present(self) -> "Cells":
        return self.rows(~np.isnan(self.values))

    @property
    def size(self) -> float:
        """As so many rows of equal weight."""
        return float(self.weights.sum() ** 2 / (self.weights @ self.weights)) if len(self.weights) else 0

    def share(self, chosen: np.ndarray) -> float:
        return float(self.weights @ chosen / self.weights.sum())


class Spread(NamedTuple):
    """How a number's training values were spread: the share below each of some edges."""

    edges: Floats
    below: Floats
    size: float


def ends(count: int) -> Iterator[tuple[str, slice]]:
    """Ever shorter runs of the last rows and of the first, where a table that grows has its newest."""
    for halvings in range(1, 7):
        if (size := count >> halvings) >= MIN_END_ROWS:
            yield "in its last rows", slice(count - size, count)
            yield "in its first rows", slice(size)


def column_faults(
    serving: Predictor, new: Model, checked: list[CheckedTable], used: np.ndarray, weights: Floats
) -> Iterator[Fault]:
    """`used` marks the rows of the tables that have an outcome, and `weights` are theirs."""
    signals = [serving.encoder.read(each) for each in checked]
    dropped: dict[str, str] = {each.name: each.reason for each in new.excluded}
    encodings = {each.name: each for each in serving.file.scoring.encodings}
    for feature in serving.file.model.features:
        levels: dict[str, int] = {}
        encoding = encodings[feature.name]
        if isinstance(encoding, CategoryEncoding):
            pieces = [_level_positions(each, encoding, levels) for each in checked]
        else:
            pieces = [_values(serving, each, feature.name) for each in signals]
        cells = Cells(np.concatenate(pieces)[used], weights)
        if asked_for(feature, new) and (found := _finding(serving, feature, cells, list(levels), dropped)):
            yield Fault(detail=f"{excerpt(feature.name)} {found}.", column=feature.name)


def asked_for(feature: Feature, new: Model) -> bool:
    names = {each.name for each in new.features} | {each.name for each in new.excluded if each.reason != "requested"}
    return name_key(feature.name) in map(name_key, names)


def _finding(
    serving: Predictor, feature: Feature, cells: Cells, levels: list[str], dropped: dict[str, str]
) -> str | None:
    model = serving.file.model
    encoding = next(each for each in serving.file.scoring.encodings if each.name == feature.name)
    if blank := _blank(feature.missing / model.row_count, model.row_count, cells):
        return blank
    present = cells.present
    if not len(present.values):
        return None
    constant = "has gone constant" if dropped.get(feature.name) == "constant" else None
    if follows_the_calendar(feature, present.values.min(), present.values.max()):
        return constant if sum(bool(_rows(each)) for each in feature.bins or ()) > FEW_PERIODS else None
    size = model.row_count - feature.missing
    if isinstance(encoding, CategoryEncoding):
        shares = {level_key(each.label, encoding.decimal): _rows(each) / size for each in feature.bins or ()}
        return _renamed(encoding, levels, present) or _flattened(
            present, size, FLATTENED_LEVELS, lambda code: (levels[int(code)], shares.get(levels[int(code)], 0))
        )
    if feature.kind == "numeric":
        spread = _spread(serving, feature)
        rescaled = _rescaled(spread, present) if isinstance(encoding, NumericEncoding) else None
        least = FLATTENED_NUMBERS if len(spread.edges) > 10 else FLATTENED_LEVELS
        return rescaled or _flattened(present, size, least, partial(_share_around, spread))
    return constant


def _level_positions(checked: CheckedTable, encoding: CategoryEncoding, levels: dict[str, int]) -> Floats:
    """Adds the table's levels to `levels`."""
    found = read_levels(checked.table.column(encoding.name), checked.options, encoding.decimal)
    positions: Floats = np.array([*(levels.setdefault(key, len(levels)) for key in found.keys), np.nan])[found.codes]
    return positions


def _values(serving: Predictor, signals: Signals, name: str) -> Floats:
    """A number; or for a date, its first code."""
    encoder = serving.encoder
    if name in encoder.number_rows:
        return np.asarray(signals.numbers[encoder.number_rows[name]], float)
    row = next(row for (feature, _), row in encoder.code_rows.items() if feature == name)
    codes = np.asarray(signals.codes[row])
    return np.where(codes == encoder.code_sizes[row] - 1, np.nan, codes)


def _rows(bar: Bin) -> float:
    return bar.positives + bar.negatives


def follows_the_calendar(feature: Feature, *values: float) -> bool:
    """A month or a week's number moves on, and a short table has only one. `values` must bear the name out too."""
    words = CALENDAR.keys() & {word.lower() for word in _WORD.findall(feature.name)}
    if not words or feature.minimum is None or feature.maximum is None:
        return bool(words) and feature.kind == "categorical"
    highest = max(map(CALENDAR.__getitem__, words))
    known = (feature.minimum, feature.maximum, *(each.low or 0 for each in feature.bins or ()))
    return all(0 <= value <= highest and not value % 1 for value in (*known, *values))


def rose(before: float, before_size: float, after: float, after_size: float, errors: float = SURE) -> bool:
    """Whether a share has risen beyond chance. On the arcsine scale, the variance is one over the number of rows."""
    angles = [2 * asin(sqrt(min(max(share, 0), 1))) for share in (before, after)]
    return angles[1] - angles[0] > errors * sqrt(1 / before_size + 1 / after_size)


def _taken(before: float, after: float) -> float:
    """The share of the rest that has gone over."""
    return (after - before) / (1 - before) if before < 1 else 0


def _blank(before: float, size: float, cells: Cells) -> str | None:
    blank = np.isnan(cells.values)
    after = cells.share(blank)
    if not rose(before, size, after, cells.size):
        return None
    change = f"{after:.0%} of the rows have no value, against {before:.0%} before"
    if _taken(before, after) >= BLANKED:
        return f"has gone blank: {change}"
    for place, rows in ends(len(blank)):
        if _taken(before, cells.rows(rows).share(blank[rows])) >= NEARLY_ALL:
            return f"has gone blank {place}: {change}"
    return None


def _flattened(cells: Cells, size: float, least: float, known: Callable[[float], tuple[str, float]]) -> str | None:
    """`known` gives a value's name, and at most what share of the training values it had."""
    values, positions = np.unique(cells.values, return_inverse=True)
    totals = np.bincount(positions, cells.weights)
    value, after = float(values[totals.argmax()]), float(totals.max() / totals.sum())
    name, before = known(value)
    if not rose(before, size, after, cells.size):
        return None
    change = f"{after:.0%} of its values are {excerpt(name)}, against at most {before:.0%} before"
    if len(values) == 1 or (_taken(before, after) >= least <= after - before):
        return f"has gone constant: {change}"
    for place, rows in ends(len(cells.values)) if before < 0.5 and least == FLATTENED_NUMBERS else ():
        if (cells.values[rows] == value).all():
            return f"has gone constant {place}: {change}"
    return None


def _renamed(encoding: CategoryEncoding, levels: list[str], cells: Cells) -> str | None:
    """Callers would go on sending the old names. Where levels are many and rare, new ones are the rule."""
    known = {level_key(level, encoding.decimal) for level in encoding.levels}
    unseen = cells.share(np.array([level not in known for level in levels])[cells.values.astype(int)])
    if encoding.pooled or unseen < NEARLY_ALL or len(levels) == 1:
        return None
    return f"has other values: {unseen:.0%} of them are new, such as {excerpt(min(set(levels) - known))}"


def _spread(serving: Predictor, feature: Feature) -> Spread:
    """From the histogram, which shows the tails, and the deciles, which show the bulk."""
    bars = [each for each in feature.bins or () if each.low is not None]
    total = sum(map(_rows, bars))
    below = dict(zip((each.low or 0 for each in bars), np.cumsum([0, *map(_rows, bars)]) / total, strict=False))
    for baseline in serving.file.scoring.baselines:
        if baseline.axis.feature == feature.name and baseline.axis.edges:
            below |= dict(zip(baseline.axis.edges, np.cumsum(baseline.counts) / total, strict=False))
    below[float(np.nextafter(feature.maximum or 0, np.inf))] = 1
    edges = sorted(below)
    return Spread(np.array(edges), np.clip([below[edge] for edge in edges], 0, 1), total)


def _share_around(spread: Spread, value: float) -> tuple[str, float]:
    shares = np.diff(np.r_[0, spread.below, 1])
    return f"{value:.15g}", float(shares[spread.edges.searchsorted(value, "right")])


def _misfits(spread: Spread, cells: Cells, factors: Floats, slack: float) -> Floats:
    """For each factor: Kolmogorov's distance, on the arcsine scale, between the cells and the training values times it.

    Each edge may move by the factor `slack`, so that rounding and the grid of factors cost nothing.
    """
    order = cells.values.argsort()
    running = np.r_[0, np.cumsum(cells.weights[order])] / cells.weights.sum()
    angles = 2 * np.arcsin(np.sqrt(np.minimum(running, 1)))
    edges, values = factors[:, None] * spread.edges, cells.values[order]
    one, other = angles[values.searchsorted(edges / slack)], angles[values.searchsorted(edges * slack)]
    known = 2 * np.arcsin(np.sqrt(spread.below))
    misfits: Floats = np.maximum(np.minimum(one, other) - known, known - np.maximum(one, other)).max(axis=1)
    return np.maximum(misfits, 0)


def _rescaled(spread: Spread, cells: Cells) -> str | None:
    """Dividing by one factor restores the old distribution after a change of unit, but not after one of season."""
    if _misfits(spread, cells, np.ones(1), STEP)[0] < SURE * sqrt(1 / spread.size + 1 / cells.size):
        return None
    for place, rows in [("", slice(None)), *ends(len(cells.values))]:
        if factor := _factor(spread, cells.rows(rows), whole=not place):
            change = f"{factor:.2g}" if factor < 10 else f"{float(f'{factor:.1g}'):,.0f}"
            change = f"{change} times" if factor > 1 else f"1/{float(f'{1 / factor:.2g}'):,g} of"
            return f"seems to be in another unit{place and ' '}{place}: its values are about {change} what they were"
    return None


def _factor(spread: Spread, cells: Cells, whole: bool) -> float | None:
    error = sqrt(1 / spread.size + 1 / cells.size)
    misfits = _misfits(spread, cells, FACTORS, STEP)
    unscaled, least = misfits[len(FACTORS) // 2], misfits.min()
    fitting = FACTORS[misfits <= least + error / 2]
    factor = float(fitting[len(fitting) // 2])
    if fitting[0] == FACTORS[0] or fitting[-1] == FACTORS[-1]:  # Any factor fits a column that is nearly all zeros.
        return None
    great = abs(log(factor)) >= log(GREAT_JUMP)
    allowed = np.inf if great and whole else 2.5 * error + (0.1 if great or whole else 0)
    strictness = 1 if great or whole else 2  # A short run has its own season, which a small factor may mimic.
    explains = unscaled > strictness * SURE * error and least <= min(unscaled / (2.5 * strictness), allowed)
    return factor if explains and abs(log(factor)) >= log(JUMP) and np.ptp(cells.values) else None
