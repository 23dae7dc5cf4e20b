"""Which numbers bend. Each stays straight unless the evidence favours a curve."""

from collections.abc import Sequence
from math import log

import numpy as np
from scipy.special import expit

from oddsmith.core.flexible.backfitting import Backfitting
from oddsmith.core.flexible.bins import CodedSignal
from oddsmith.core.flexible.prior import FIRST_SIZES, PriorKind, posterior, settled
from oddsmith.core.flexible.shapes import curve_prior, straightened

MODEST_SIZES = 0.3 * FIRST_SIZES
"""What a curve on trial is drawn towards."""
BENT, STRAIGHT = 1, 1
"""So many numbers of each sort are imagined beside the table's own."""
LEAST_HURDLES, TELLING = (-1.0, 0.5), 400
"""Rows with less information than the last cannot tell a modest bend from a line. So a curve may then enter without
evidence, and its prior keeps it faint. With more, a number that is straight stays so."""


class Curves:
    def __init__(self, model: Backfitting, signals: Sequence[CodedSignal], steps: int) -> None:
        """A curve on trial takes so many `steps`."""
        self._model, self._steps = model, steps
        bendable = {index: each.bins for index, each in enumerate(signals) if each.bins and each.size > 3}
        self._priors = {index: curve_prior(bendable[index]) for index in model.strongest(bendable)}
        self._gains = dict.fromkeys(self._priors, -np.inf)
        self._least = float(np.clip(log(model.residuals[1].sum() / TELLING), *LEAST_HURDLES))
        self._odds = 0.0
        """The log-odds that a number bends."""

    def review(self) -> None:
        """The strongest numbers get the first turn."""
        model = self._model
        for index in model.strongest(self._priors):
            term = model.terms[index]
            sums = model.sums(term, model.slots[index])
            fresh = self._priors[index].resized(PriorKind.TREND, term.prior.sizes[PriorKind.TREND])
            start, steps = (fresh, self._steps) if term.straight else (term.prior, 0)
            curve, as_curve = settled(start, *sums, MODEST_SIZES, steps)
            line = straightened(curve)
            as_line = posterior(line, *sums)
            self._gains[index] = gain = as_curve.evidence - as_line.evidence
            hurdle = self._hurdle()
            if term.straight and gain > hurdle:
                model.move(index, term.under(curve), as_curve)
            elif not term.straight and model.dispensable(
                index, line.effects(as_line.coefficients) + as_line.constant, hurdle - abs(hurdle) / 2 - gain
            ):
                model.move(index, term.under(line), as_line)

    def _hurdle(self) -> float:
        """The log-odds against a curve, with each number counted by its own chance: many faint curves add up."""
        gains = np.array(list(self._gains.values()))
        for _ in range(3):
            bent = float(expit(gains + self._odds).sum())
            self._odds = log((bent + BENT) / (len(gains) - bent + STRAIGHT))
        return max(-self._odds, self._least)
