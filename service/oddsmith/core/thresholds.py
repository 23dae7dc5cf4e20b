"""Choosing where to cut. Among equally good cuts, each rule takes the one that flags the fewest rows."""

import numpy as np

from oddsmith.core.arrays import Flags, Floats, Ints
from oddsmith.core.metrics import proportions, ratio
from oddsmith.core.scores import Confusion, ScoreCounts

TABLE_ROWS = 200
SLACK = 1e-12
"""Figures this close are equal: sums of fractional weights round."""


class FloorOutOfReach(Exception):
    def __init__(self, best: float) -> None:
        super().__init__(best)
        self.best = best


def thresholds_at(counts: ScoreCounts, cuts: Ints) -> Floats:
    """Midway between the scores on either side, taking 0 and 1 as the ends."""
    size = len(counts.scores)
    lows, highs = counts.spans or (counts.scores, counts.scores)
    below = np.where(cuts > 0, highs[np.maximum(cuts - 1, 0)], 0)
    above = np.where(cuts < size, lows[np.minimum(cuts, size - 1)], 1)
    middle = (below + above) / 2
    return np.where(middle > below, middle, above)  # between neighbouring doubles there is no middle


def table_cuts(counts: ScoreCounts, threshold: float) -> Ints:
    """Every cut or, if there are too many, some spread by probability, by rows and by positives."""
    last = _last_cut(counts)
    if last < TABLE_ROWS:
        return np.arange(last + 1)
    by_probability = counts.cuts_at(np.r_[np.linspace(0, 1, 101), threshold])
    by_rows = counts.rows_below.searchsorted(np.linspace(0, counts.total, 51)[1:-1])
    by_positives = counts.positives_below.searchsorted(np.linspace(0, counts.total_positives, 50)[1:-1])
    return np.unique(np.minimum(np.r_[by_probability, by_rows, by_positives], last))


def cheapest_cut(counts: ScoreCounts, fp_cost: float, fn_cost: float) -> int:
    matrix = _all_cuts(counts)
    return _best(-(fp_cost * matrix.false_positives + fn_cost * matrix.false_negatives))


def best_f1_cut(counts: ScoreCounts) -> int:
    hits, false_alarms, misses, _ = _all_cuts(counts)
    return _best(hits / (2 * hits + false_alarms + misses))


def best_youden_cut(counts: ScoreCounts) -> int:
    matrix = _all_cuts(counts)
    return _best(matrix.true_positives / counts.total_positives + matrix.true_negatives / counts.total_negatives)


def cut_with_recall(counts: ScoreCounts, floor: float) -> int:
    return _last(_all_cuts(counts).true_positives >= (floor - SLACK) * counts.total_positives)


def cut_with_precision(counts: ScoreCounts, floor: float) -> int:
    """The most recall among the cuts that are precise enough."""
    matrix = _all_cuts(counts)
    precision = np.nan_to_num(ratio(*proportions(matrix)["precision"]))
    enough = precision >= floor - SLACK
    if not enough.any():
        raise FloorOutOfReach(float(precision.max()))
    return _best(np.where(enough, matrix.true_positives, -1))


def _last_cut(counts: ScoreCounts) -> int:
    """No threshold leaves a probability of 1 unflagged."""
    return len(counts.scores) - int((counts.spans[1] if counts.spans else counts.scores)[-1] == 1)


def _all_cuts(counts: ScoreCounts) -> Confusion:
    return counts.confusion(slice(_last_cut(counts) + 1))


def _best(merit: Floats) -> int:
    return _last(merit >= merit.max() - SLACK * abs(merit.max()))


def _last(flags: Flags) -> int:
    return len(flags) - 1 - int(flags[::-1].argmax())
