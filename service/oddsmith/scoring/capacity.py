"""Flagging as many rows as a team can handle."""

import numpy as np

from oddsmith.core.arrays import Floats, Ints
from oddsmith.core.scores import ScoreCounts, ScoredRows
from oddsmith.core.thresholds import cut_flagging, thresholds_at
from oddsmith.messages import count_of_rows
from oddsmith.schemas.notices import Notice


def top_threshold(probabilities: Floats, top: int, otherwise: float) -> tuple[float, list[Notice]]:
    """NaN is a row that was skipped."""
    scored = probabilities[~np.isnan(probabilities)]
    if not len(scored):
        return otherwise, []
    counts = ScoreCounts.of([ScoredRows(scored, np.zeros(len(scored), bool), None)])
    threshold = float(thresholds_at(counts, np.array([cut_flagging(counts, top)]))[0])
    return threshold, tie_notices(counts, top, threshold)


def tie_notices(counts: ScoreCounts, top: int, threshold: float) -> list[Notice]:
    flagged = counts.total - float(counts.rows_below[counts.cuts_at([threshold])[0]])
    if abs(flagged - min(top, counts.total)) < 1:
        return []
    message = (
        f"Several rows tie for place {top:,}, and no threshold can part them, so the threshold flags "
        f"{count_of_rows(flagged)}. For exactly {top:,}, go by predict's ranks, where the earlier row wins a tie."
    )
    return [Notice(code="tied_at_top", message=message)]


def ranks_of(probabilities: Floats) -> Ints:
    """From 1, for the highest. Skipped rows come last."""
    ranks = np.empty(len(probabilities), np.int64)
    ranks[np.argsort(-probabilities, kind="stable")] = np.arange(1, len(ranks) + 1)
    return ranks
