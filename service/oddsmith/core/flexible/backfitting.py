"""A model under search. Its terms are visited in turn, and each adapts its prior with the others held."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from math import log
from typing import Self

import numpy as np

from oddsmith.core.arrays import Flags, Floats, Ints
from oddsmith.core.flexible.budget import Effort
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
ROWS_PER_CANDIDATE, MIN_CANDIDATES = 3, 12
"""Signals that are tried for a curve or with others: one for so many rows of the rarer class, and at least so many."""


@dataclass(frozen=True)
class Term:
    signals: tuple[int, ...]
    groups: tuple[Ints, ...]
    """For several signals, the position of each signal's codes."""
    prior: Prior
    coefficients: Floats
    information: Floats
    """By slot, at the latest visit. So are the evidence and the cost."""
    evidence: float = 0
    cost: float = 0
    cells: Ints | None = None
    """For a cross or a rule, the places that have a slot. Then come a slot for the other places, and one for the last
    position of any signal."""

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
        return int(self.prior.kinds[0]) == PriorKind.TREND

    @property
    def straight(self) -> bool:
        return self.has_trend and self.prior.basis.shape[1] == 1

    @property
    def is_table(self) -> bool:
        return bool(self.groups) and self.cells is None

    def slots(self, codes: Sequence[Ints] | Mapping[int, Ints]) -> Ints:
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
    def __init__(
        self,
        terms: Sequence[Term],
        slots: Sequence[Ints],
        outcome: Flags | Floats,
        weights: Floats | None,
        offset: Floats | None,
    ) -> None:
        self.terms, self.slots = list(terms), list(slots)
        self.usual = FIRST_SIZES
        """The size of each kind that the terms have in common."""
        self.outcome, self.weights = outcome.astype(np.float64), np.ones(len(outcome)) if weights is None else weights
        self._weighted = weights is not None
        self._numbers = [index for index, term in enumerate(terms) if term.has_trend]
        self._trends = np.empty((len(self._numbers), len(outcome)))
        for trend, index in zip(self._trends, self._numbers, strict=True):
            trend[:] = terms[index].prior.basis[:, 0].take(slots[index])
        negatives, positives = (max(float(self.weights @ each), 1e-300) for each in (1 - self.outcome, self.outcome))
        self.intercept = log(positives) - log(negatives) if offset is None else 0.0
        self._variance = float(positives * negatives / (positives + negatives))
        self._supported = max(int(min(positives, negatives) / ROWS_PER_CANDIDATE + 1e-6), MIN_CANDIDATES)
        self._gapless = {index for index in self._numbers if slots[index].max() < len(terms[index].information) - 1}
        self.log_odds = np.zeros(len(outcome)) if offset is None else offset.copy()
        self.shift(np.full(len(outcome), self.intercept))

    @property
    def explained(self) -> float:
        """The share of the outcome's variance that the model accounts for."""
        return max(1 - float(self.residuals[1].sum()) / self._variance, 0)

    @property
    def loss(self) -> float:
        return float(self.weights @ self._losses(self.log_odds))

    def strongest(self, indices: Iterable[int]) -> list[int]:
        """These terms in order of their evidence: of too many, only as many as the rows could tell more about."""
        return sorted(indices, key=lambda index: -round(self.terms[index].evidence, 6))[: self._supported]

    def sums(self, term: Term, slots: Ints) -> tuple[Floats, Floats]:
        """The scores and information of `posterior`. They are all that a visit needs from the rows."""
        scores, information = (sum_by(slots, each, len(term.information)) for each in self.residuals)
        return scores + information * term.effects, information

    def sweep(self, effort: Effort, extra: int = 0) -> None:
        """As often as the effort asks, and so many times more."""
        bare: list[int] = []
        for _ in range(effort.sweeps + extra):
            votes, bare, before = np.full((2, KINDS), 0.1), [], self.residuals[1].sum()
            if self._numbers:
                votes[:, PriorKind.TREND] += self._fit_trends()
            for index, (term, slots) in enumerate(zip(self.terms, self.slots, strict=True)):
                if index in self._gapless and term.straight and not term.coefficients[1:].any():
                    bare.append(index)  # fitted and sized already
                    continue
                prior, found = settled(term.prior, *self.sums(term, slots), self.usual, effort.visit_steps)
                self.move(index, replace(term, prior=prior), found)
                own = tally(prior, found)
                votes[:, 1:] += (own * TERM_FIRMNESS / (TERM_FIRMNESS + own[1]))[:, 1:]
            self.usual = np.clip(self.usual * votes[0] / votes[1], SMALLEST, LARGEST)
            if abs(self.residuals[1].sum() - before) < effort.settled * before:
                break
        for index in bare:
            term = self.terms[index]
            information = sum_by(self.slots[index], self.residuals[1], len(term.information))
            self.terms[index] = replace(term, information=information)

    def move(self, index: int, term: Term, found: Posterior) -> None:
        """Takes a term towards its posterior mean."""
        step = found.coefficients - term.coefficients
        change = term.prior.effects(step) + found.constant
        share = MAX_STEP / max(float(np.abs(change[found.information > 0]).max()), MAX_STEP)
        self.shift((share * change).take(self.slots[index]))
        self.intercept += share * found.constant
        coefficients = term.coefficients + share * step
        self.terms[index] = Term(
            term.signals,
            term.groups,
            term.prior,
            coefficients,
            found.information,
            found.evidence,
            found.cost,
            term.cells,
        )

    def dispensable(self, index: int, simpler: Floats | float, shortfall: float) -> bool:
        """Whether a term whose evidence falls short by so much may give way to simpler effects."""
        return shortfall > 0 and self._hidden_cost(index, simpler) < shortfall

    def _losses(self, log_odds: Floats) -> Floats:
        losses: Floats = np.maximum(log_odds, 0) + np.log1p(np.exp(-np.abs(log_odds))) - self.outcome * log_odds
        return losses

    def _hidden_cost(self, index: int, effects: Floats | float) -> float:
        """The loss from giving a term these effects, beyond what the quadratic foresees.

        Where a term makes rows certain it leaves them no information, so that its evidence does not show its worth.
        """
        change = (effects - self.terms[index].effects).take(self.slots[index])
        residuals, information = self.residuals
        losses = self._losses(self.log_odds + change) - self._losses(self.log_odds)
        foreseen = change @ (information * change / 2 - residuals)
        return max(float(self.weights @ losses - foreseen), 0)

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
        residuals = self.outcome - chances
        chances *= 1 - chances
        if self._weighted:
            residuals *= self.weights
            chances *= self.weights
        self.residuals = residuals, chances
        """Each row's w(y - p) and w·p(1 - p)."""

    def _fit_trends(self) -> Floats:
        """One step for the intercept and all trends, since numbers may say more together. Gives their vote."""
        terms, (residuals, information) = [self.terms[index] for index in self._numbers], self.residuals
        sizes = np.array([term.prior.sizes[PriorKind.TREND] for term in terms])
        slopes = np.array([term.coefficients[0] for term in terms])
        centres = self._trends @ information / information.sum()
        rooted = self._trends - centres[:, None]
        rooted *= np.sqrt(information)
        curvature = rooted @ rooted.T if len(rooted) <= len(residuals) else None
        scores = self._trends @ residuals - centres * residuals.sum() + rooted @ (slopes @ rooted)
        firmness = TERM_FIRMNESS[PriorKind.TREND]
        for _ in range(2):
            best, determined = _ridge(rooted, curvature, sizes, scores)
            tallies = np.array([best**2 / sizes, np.maximum(determined, 0)])
            sizes = next_sizes(sizes, self.usual[PriorKind.TREND], tallies, firmness)

        step = best - slopes
        constant = float(residuals.sum() / information.sum() - step @ centres)
        change = step @ self._trends + constant
        typical = float(change**2 @ information / information.sum())
        share = 1 / max(max(typical, 1) ** 0.5, float(np.abs(change).max()) / SURE)
        step *= share
        self.shift(share * change)
        self.intercept += share * constant
        slopes += step
        sharpening = sizes * np.einsum("ij,ij->i", rooted, rooted)
        squares, spreads = slopes**2 / sizes, np.log1p(sharpening)
        alone = zip(
            ((squares * (1 + sharpening) - spreads) / 2).tolist(), ((squares + spreads) / 2).tolist(), strict=True
        )
        for index, term, size, slope, own in zip(self._numbers, terms, sizes, slopes, alone, strict=True):
            coefficients, prior = term.coefficients.copy(), term.prior.resized(PriorKind.TREND, size)
            coefficients[0] = slope
            evidence, cost = own if term.straight else (term.evidence, term.cost)
            self.terms[index] = Term(term.signals, (), prior, coefficients, term.information, evidence, cost)
        vote: Floats = tallies @ (firmness / (firmness + tallies[1]))
        return vote


def _ridge(rooted: Floats, curvature: Floats | None, sizes: Floats, scores: Floats) -> tuple[Floats, Floats]:
    """The posterior means, and the share of each that the data determine.

    `curvature` is `rooted @ rooted.T`. Without it, Woodbury's identity solves among the rows, which are then fewer.
    """
    if curvature is not None:
        covariance = np.linalg.inv(curvature + np.diag(1 / sizes))
        return covariance @ scores, 1 - covariance.diagonal() / sizes
    scaled = rooted * sizes[:, None]
    solved = scaled @ np.linalg.inv(rooted.T @ scaled + np.eye(rooted.shape[1]))
    return sizes * scores - solved @ (scores @ scaled), np.einsum("ij,ij->i", solved, rooted)
