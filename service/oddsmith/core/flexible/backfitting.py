"""A model under search. Its terms are visited in turn, and each adapts its prior with the others held."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import log
from typing import Self

import numpy as np

from oddsmith.core.arrays import Flags, Floats, Ints
from oddsmith.core.flexible.prior import (
    FIRST_SIZES,
    KINDS,
    LARGEST,
    SMALLEST,
    TERM_FIRMNESS,
    Posterior,
    Prior,
    PriorKind,
    next_sizes,
    settled,
    tally,
)
from oddsmith.core.products import sum_by

MAX_STEP = 3.0
"""In log-odds: beyond this a quadratic says little about the likelihood."""
SURE = 30.0
"""Log-odds are held within this, so that every row keeps some information."""


@dataclass(frozen=True)
class Term:
    signals: tuple[int, ...]
    groups: tuple[Ints, ...]
    """For several signals, the position of each signal's codes."""
    prior: Prior
    coefficients: Floats
    information: Floats
    """By slot, at the latest visit. So is the evidence."""
    evidence: float = 0
    cells: Ints | None = None
    """For a cross, the places in its table that have a slot. Then come a slot for the other places, and one for the
    last position of any signal."""

    @classmethod
    def new(cls, signals: tuple[int, ...], prior: Prior, groups: tuple[Ints, ...] = ()) -> Self:
        return cls(signals, groups, prior, np.zeros(len(prior.kinds)), np.zeros(len(prior.basis)))

    @property
    def effects(self) -> Floats:
        return self.prior.effects(self.coefficients)

    @property
    def shape(self) -> list[int]:
        return [int(groups.max()) + 1 for groups in self.groups]

    @property
    def has_trend(self) -> bool:
        return bool(self.prior.kinds[0] == PriorKind.TREND)

    @property
    def straight(self) -> bool:
        return self.has_trend and self.prior.basis.shape[1] == 1

    def slots(self, codes: Sequence[Ints]) -> Ints:
        """Each row's slot, from the codes of all signals."""
        if not self.groups:
            return codes[self.signals[0]]
        positions = [groups.take(codes[each]) for each, groups in zip(self.signals, self.groups, strict=True)]
        places = np.ravel_multi_index(positions, self.shape)
        if self.cells is None:
            return places
        slots = self.cells.searchsorted(places)
        slots[self.cells.take(slots, mode="clip") != places] = len(self.cells)
        slots[np.any([each == size - 1 for each, size in zip(positions, self.shape, strict=True)], 0)] += 1
        return slots

    def under(self, prior: Prior) -> Self:
        """A number's effects under another prior. Bumps hold all but the trend, until the next step."""
        trend, bends = self.coefficients[:1], np.zeros(prior.basis.shape[1] - 1)
        bumps = self.effects - prior.basis[:, 0] * trend
        return replace(self, prior=prior, coefficients=np.concatenate([trend, bends, bumps]))


class Backfitting:
    def __init__(self, terms: Sequence[Term], slots: Sequence[Ints], outcome: Flags, weights: Floats | None) -> None:
        self.terms, self.slots = list(terms), list(slots)
        self.usual = FIRST_SIZES
        """The size of each kind that the terms have in common."""
        self._outcome, self._weights = outcome.astype(np.float64), weights
        self._numbers = [index for index, term in enumerate(terms) if term.has_trend]
        self._trends = np.empty((len(self._numbers), len(outcome)))
        for trend, index in zip(self._trends, self._numbers, strict=True):
            trend[:] = terms[index].prior.basis[:, 0].take(slots[index])
        negatives, positives = sum_by(outcome.view(np.uint8), weights, 2)
        self.intercept = log(positives) - log(negatives)
        self._variance = float(positives * negatives / (positives + negatives))
        self.log_odds = np.zeros(len(outcome))
        self.shift(np.full(len(outcome), self.intercept))

    @property
    def explained(self) -> float:
        """The share of the outcome's variance that the model accounts for."""
        return max(1 - float(self.residuals[1].sum()) / self._variance, 0)

    def sums(self, term: Term, slots: Ints) -> tuple[Floats, Floats]:
        """The scores and information of `posterior`. They are all that a visit needs from the rows."""
        scores, information = (sum_by(slots, each, len(term.information)) for each in self.residuals)
        return scores + information * term.effects, information

    def sweep(self, times: int) -> None:
        for _ in range(times):
            votes = np.full((2, KINDS), 0.1)
            if self._numbers:
                votes[:, PriorKind.TREND] += self._fit_trends()
            for index, (term, slots) in enumerate(zip(self.terms, self.slots, strict=True)):
                steps = 0 if term.straight and not term.information[-1] else 2  # a bare trend is sized already
                prior, found = settled(term.prior, *self.sums(term, slots), self.usual, steps)
                self.move(index, replace(term, prior=prior), found)
                own = tally(prior, found)
                votes[:, 1:] += (own * TERM_FIRMNESS / (TERM_FIRMNESS + own[1]))[:, 1:]
            self.usual = np.clip(self.usual * votes[0] / votes[1], SMALLEST, LARGEST)

    def move(self, index: int, term: Term, found: Posterior) -> None:
        """Takes a term towards its posterior mean."""
        step = found.coefficients - term.coefficients
        change = term.prior.effects(step) + found.constant
        share = MAX_STEP / max(float(np.abs(change[found.information > 0]).max()), MAX_STEP)
        self.shift((share * change).take(self.slots[index]))
        self.intercept += share * found.constant
        coefficients = term.coefficients + share * step
        self.terms[index] = Term(term.signals, term.groups, term.prior, coefficients, found.information, found.evidence)

    def hidden_cost(self, index: int, effects: Floats) -> float:
        """The loss from giving a term these effects, beyond what the quadratic foresees.

        Where a term makes rows certain it leaves them no information, so that its evidence does not show its worth.
        """
        change = (effects - self.terms[index].effects).take(self.slots[index])
        residuals, information = self.residuals
        signs = 1 - 2 * self._outcome
        losses = np.logaddexp(0, signs * (self.log_odds + change)) - np.logaddexp(0, signs * self.log_odds)
        foreseen = change @ (information * change / 2 - residuals)
        return max(float(np.sum(losses if self._weights is None else losses * self._weights) - foreseen), 0)

    def add(self, term: Term, slots: Ints, found: Posterior) -> None:
        self.terms.append(term)
        self.slots.append(slots)
        self.move(-1, term, found)

    def remove(self, index: int) -> None:
        self.shift(-self.terms.pop(index).effects.take(self.slots.pop(index)))

    def shift(self, change: Floats) -> None:
        """Adds to the log-odds, and uses up `change`."""
        self.log_odds += change
        chances = np.negative(self.log_odds, out=change)
        np.exp(chances.clip(-SURE, SURE, out=chances), out=chances)
        chances += 1
        np.reciprocal(chances, out=chances)
        residuals = self._outcome - chances
        chances *= 1 - chances
        if self._weights is not None:
            residuals *= self._weights
            chances *= self._weights
        self.residuals = residuals, chances
        """Each row's w(y - p) and w·p(1 - p)."""

    def _fit_trends(self) -> Floats:
        """One step for all trends at once, which sees what correlated numbers say only together. Gives their vote."""
        terms, (residuals, information) = [self.terms[index] for index in self._numbers], self.residuals
        sizes = np.array([term.prior.sizes[PriorKind.TREND] for term in terms])
        slopes = np.array([term.coefficients[0] for term in terms])
        centres = self._trends @ information / information.sum()
        rooted = self._trends - centres[:, None]
        rooted *= np.sqrt(information)
        curvature = rooted @ rooted.T
        scores = self._trends @ residuals - centres * residuals.sum() + curvature @ slopes
        firmness = TERM_FIRMNESS[PriorKind.TREND]
        for _ in range(2):
            covariance = np.linalg.inv(curvature + np.diag(1 / sizes))
            best = covariance @ scores
            tallies = np.array([best**2 / sizes, np.maximum(1 - covariance.diagonal() / sizes, 0)])
            sizes = next_sizes(sizes, self.usual[PriorKind.TREND], tallies, firmness)

        step = best - slopes
        change = step @ self._trends - step @ centres
        typical = float(step @ curvature @ step / information.sum())
        share = 1 / max(max(typical, 1) ** 0.5, float(np.abs(change).max()) / SURE)
        step *= share
        self.shift(share * change)
        self.intercept -= float(step @ centres)
        for index, term, size, slope in zip(self._numbers, terms, sizes, slopes + step, strict=True):
            coefficients = np.append(slope, term.coefficients[1:])
            self.terms[index] = replace(
                term, prior=term.prior.resized(PriorKind.TREND, size), coefficients=coefficients
            )
        vote: Floats = tallies @ (firmness / (firmness + tallies[1]))
        return vote
