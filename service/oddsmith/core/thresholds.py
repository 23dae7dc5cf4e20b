"""Choosing where to cut. Among equally good cuts, each rule takes the one that flags the fewest rows."""

import numpy as np

from oddsmith.core.arrays import Flags, Floats, Ints
from oddsmith.core.metrics import proportions, ratio
from oddsmith.core.scores import Confusion, ScoreCounts

TABLE_ROWS = 200
MIN_SAVING, CLEAR = 0.01, 3
"""The second is in standard errors, and allows for the cut being the best of many."""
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


def table_rows(counts: ScoreCounts, threshold: float) -> tuple[Ints, Floats]:
    """Every cut or, of too many, those at each hundredth, those that some costs make the cheapest, and some by rows.

    With them come their thresholds: the highest hundredth that makes each cut, if one does.
    """
    last, hundredths = _last_cut(counts), np.arange(101) / 100
    round_cuts = np.minimum(counts.cuts_at(hundredths), last)
    cuts: Ints = np.arange(last + 1)
    if last >= TABLE_ROWS:
        cuts = np.union1d(round_cuts, np.minimum(counts.cuts_at([threshold]), last))
        by_rows = counts.rows_below.searchsorted(np.linspace(0, counts.total, 51)[1:-1])
        by_positives = counts.positives_below.searchsorted(np.linspace(0, counts.total_positives, 50)[1:-1])
        for more in (_hull(counts), np.r_[by_rows, by_positives]):
            new = np.setdiff1d(np.minimum(more, last), cuts)
            spread = np.linspace(0, len(new) - 1, min(TABLE_ROWS - len(cuts), len(new))).astype(np.intp)
            cuts = np.union1d(cuts, new[spread])
    values = thresholds_at(counts, cuts)
    if counts.spans is None:
        values[cuts.searchsorted(round_cuts[1:-1])] = hundredths[1:-1]
    return cuts, values


def _hull(counts: ScoreCounts) -> Ints:
    """The corners of the ROC curve's convex hull."""
    from scipy.optimize import isotonic_regression  # slow to import, and predict has no use for it

    hits = np.flatnonzero(counts.positives)  # a corner is always just under a positive
    if not len(hits):
        return hits
    rows = np.maximum(np.diff(counts.rows_below[hits], append=counts.total), counts.positives[hits])
    blocks = isotonic_regression(counts.positives[hits] / rows, weights=rows).blocks
    return hits[blocks[:-1]]


def as_cut_by(counts: ScoreCounts, model: ScoreCounts) -> ScoreCounts:
    """The counts, with each row moved to the nearest of the scores that a model gives."""
    return _moved(counts, model, thresholds_at(model, np.arange(1, len(model.scores))))


def as_ranked_by(counts: ScoreCounts, own: ScoreCounts, model: ScoreCounts) -> ScoreCounts:
    """The counts, with each row moved to the model's score of the rank that it would have among `own`."""
    rows = model.rows_below[1:-1] * (own.total / model.total) * (1 - SLACK)
    return _moved(counts, model, thresholds_at(own, np.minimum(own.rows_below.searchsorted(rows), len(own.scores))))


def _moved(counts: ScoreCounts, model: ScoreCounts, between: Floats) -> ScoreCounts:
    cuts = np.r_[0, counts.cuts_at(between), len(counts.scores)]
    return ScoreCounts(
        model.scores, np.diff(counts.positives_below[cuts]), np.diff(counts.negatives_below[cuts]), model.spans
    )


def cheapest_cut(counts: ScoreCounts, fp_cost: float, fn_cost: float) -> int:
    matrix = _all_cuts(counts)
    return _best(-(fp_cost * matrix.false_positives + fn_cost * matrix.false_negatives))


def clear_saving(counts: ScoreCounts, cuts: tuple[int, int], fp_cost: float, fn_cost: float, inflation: Floats) -> bool:
    """Whether the second cut costs less than the first, by a share that matters and by more than luck explains."""
    matrix = counts.confusion(np.array(cuts))
    before, after = fp_cost * matrix.false_positives + fn_cost * matrix.false_negatives
    moved = np.abs([np.diff(matrix.false_negatives)[0], np.diff(matrix.false_positives)[0]])
    spread = np.sqrt(np.square([fn_cost, fp_cost]) * inflation @ moved)
    return bool(before - after > max(MIN_SAVING * before, CLEAR * spread))


def cut_flagging(counts: ScoreCounts, most: float) -> int:
    """Flags as many rows as it can, up to `most`. Equal scores are flagged all together or not at all."""
    return min(int(counts.rows_below.searchsorted(counts.total * (1 - SLACK) - most)), _last_cut(counts))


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
