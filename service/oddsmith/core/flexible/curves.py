"""Which numbers bend. Each stays straight unless the evidence favours a curve, or the rows are too few to tell."""

from collections.abc import Callable, Sequence
from math import log

import numpy as np
from scipy.special import expit

from oddsmith.core.flexible.backfitting import Backfitting
from oddsmith.core.flexible.bins import CodedSignal
from oddsmith.core.flexible.prior import FIRST_SIZES, PriorKind, hurdle_among, posterior, settled
from oddsmith.core.flexible.shapes import curve_prior, fainter, slope_variance, straightened

MODEST_SIZES = 0.3 * FIRST_SIZES
"""What a curve on trial is drawn towards."""
TELLING = 400
"""Rows with much less information cannot tell a modest bend from a line."""
LEAST_HURDLE = -1.0
CLEAR_TRENDS, CLEAR_GAIN = 0.05, 5.0
"""Doubtful curves have their full size if the trends have this one, or if bends at large gain so much evidence."""


class Curves:
    def __init__(self, model: Backfitting, signals: Sequence[CodedSignal], steps: int) -> None:
        """A curve on trial takes so many `steps`."""
        self._model, self._steps = model, steps
        bendable = {at: each.bins for at, each in enumerate(signals) if each.bins and each.size > 3 and each.may_bend}
        self._priors = {index: curve_prior(bendable[index]) for index in model.strongest(bendable)}
        self._candidates = len(bendable)
        self._gains = dict.fromkeys(self._priors, -np.inf)

    def review(self) -> None:
        terms = self._model.terms
        self._review(lambda: hurdle_among(self._candidates, sum(not terms[each].straight for each in self._priors)))

    def admit_doubtful(self) -> None:
        """Many faint curves add up. On few rows one may even enter without evidence, and its prior keeps it faint.

        It is fainter still among numbers that tell little, or chance would add up too. This comes last, or the curves
        would take up what a table explains better.
        """
        gains, odds = np.array(list(self._gains.values())), 0.0
        size = min(max(self._model.usual[PriorKind.TREND] / CLEAR_TRENDS, gains.sum() / CLEAR_GAIN), 1)
        self._priors = {index: fainter(prior, size) for index, prior in self._priors.items()}
        count = size * len(gains) + (1 - size) * self._candidates  # the untried then count as straight
        for _ in range(20):  # The log-odds that a number bends, with each counted by its own chance.
            bent = float(expit(gains + odds).sum())
            odds = log((bent + 1) / (count - bent + 1))
        least = np.clip(log(self._model.residuals[1].sum() / TELLING), LEAST_HURDLE, hurdle_among(0, 0))
        self._review(lambda: max(-odds, float(least)), only_straight=True)

    def _review(self, next_hurdle: Callable[[], float], *, only_straight: bool = False) -> None:
        """The strongest numbers get the first turn. Half the evidence that it takes to enter is enough to stay."""
        model = self._model
        for index in model.strongest(self._priors):
            term = model.terms[index]
            if only_straight and not term.straight:
                continue
            sums = model.sums(term, model.slots[index])
            fresh = self._priors[index].resized(PriorKind.TREND, term.prior.sizes[PriorKind.TREND])
            start, steps = (fresh, self._steps) if term.straight else (term.prior, 0)
            curve, as_curve = settled(start, *sums, MODEST_SIZES, steps)
            line = straightened(curve)
            as_line = posterior(line, *sums)
            rival = as_line.evidence
            if term.straight:  # Bends can pass for a trend, and must not enter as a way round its prior.
                steeper = line.resized(PriorKind.TREND, slope_variance(curve, sums[1]))
                rival = max(rival, posterior(steeper, *sums).evidence)
            self._gains[index] = gain = as_curve.evidence - rival
            hurdle = next_hurdle()
            if term.straight and gain > hurdle:
                model.move(index, term.under(curve), as_curve)
            elif not term.straight and model.dispensable(
                index, line.effects(as_line.coefficients) + as_line.constant, hurdle / 2 - gain
            ):
                model.move(index, term.under(line), as_line)
