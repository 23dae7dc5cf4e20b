"""Whether a number is in another unit: one factor then restores its old distribution."""

from math import log, sqrt

import numpy as np

from oddsmith.core.arrays import Floats
from oddsmith.deployment.evidence import SURE, Cells, Spread, Tally, angle, ends

JUMP, GREAT_JUMP = 1.4, 5.0
"""The least factor that counts as another unit; and one so large that the distribution's shape need not be kept."""
STEP = 1.03
FACTORS: Floats = STEP ** np.arange(-500, 501, dtype=np.float64)


def _misfits(spread: Spread, tally: Tally, factors: Floats, slack: float) -> Floats:
    """For each factor: Kolmogorov's distance, on the arcsine scale, between the new values and the old ones times it.

    Each edge may move by the factor `slack`, so that rounding and the grid of factors cost nothing.
    """
    edges = factors[:, None] * spread.edges
    one, other = angle(tally.below(np.array([edges / slack, edges * slack])))
    known = angle(spread.below)
    misfits: Floats = np.maximum(np.minimum(one, other) - known, known - np.maximum(one, other)).max(axis=1)
    return np.maximum(misfits, 0)


def rescaled(spread: Spread, cells: Cells, tally: Tally) -> str | None:
    """Dividing by one factor restores the old distribution after a change of unit, but not after one of season."""
    if _misfits(spread, tally, np.ones(1), STEP)[0] < SURE * sqrt(1 / spread.size + 1 / cells.size):
        return None
    for place, rows in [("", slice(None)), *ends(len(cells.values))]:
        if factor := _factor(spread, cells.rows(rows), whole=not place):
            change = f"{factor:.2g}" if factor < 10 else f"{float(f'{factor:.1g}'):,.0f}"
            change = f"{change} times" if factor > 1 else f"1/{float(f'{1 / factor:.2g}'):,g} of"
            return f"seems to be in another unit{place and ' '}{place}: its values are about {change} what they were"
    return None


def _factor(spread: Spread, cells: Cells, whole: bool) -> float | None:
    error = sqrt(1 / spread.size + 1 / cells.size)
    misfits = _misfits(spread, Tally.of(cells), FACTORS, STEP)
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
