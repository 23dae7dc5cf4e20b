"""Finds the terms and their priors: each signal alone, then pairs for as long as the evidence supports them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from math import isqrt, log

import numpy as np

from oddsmith.core.arrays import Flags, Floats, Ints
from oddsmith.core.flexible.bins import Coded
from oddsmith.core.flexible.prior import (
    FIRST_SIZES,
    KINDS,
    LARGEST,
    SMALLEST,
    TERM_FIRMNESS,
    Kind,
    Posterior,
    Prior,
    adapted,
    posterior,
    resized,
    tallies,
)
from oddsmith.core.flexible.screening import joint_codes, promise
from oddsmith.core.flexible.shapes import Side, pair_prior, side_of, single_prior
from oddsmith.core.products import sum_by

FIRST_SWEEPS, ROUND_SWEEPS, LAST_SWEEPS = 6, 2, 2
ROUNDS = 3
MOST_PAIRS = 24
SCREENING_WORK = 150_000_000
"""Rows times pairs, in one round."""
LONGEST_STEP = 3.0
"""In log-odds: beyond this a quadratic says little about the likelihood."""


@dataclass(frozen=True)
class Term:
    signals: tuple[int, ...]
    groups: tuple[Ints, ...]
    """For a pair, the position of each signal's codes."""
    prior: Prior
    coefficients: Floats
    information: Floats
    """By slot."""
    evidence: float = 0

    @property
    def effects(self) -> Floats:
        return self.prior.effects(self.coefficients)


@dataclass(frozen=True)
class Found:
    intercept: float
    terms: list[Term]
    """One for each signal, in order, then the pairs."""

    def log_odds(self, codes: Sequence[Ints]) -> Floats:
        total = np.full(len(codes[0]), self.intercept)
        for term in self.terms:
            total += term.effects.take(_codes_of(term, codes))
        return total


def search(signals: Sequence[Coded], outcome: Flags, weights: Floats | None, pair_slots: int) -> Found:
    """`pair_slots` bounds the summed sizes of the pairs' tables."""
    state = _Search(signals, outcome, weights)
    state.sweep(FIRST_SWEEPS)
    for round in range(1, ROUNDS + 1):
        if not state.add_pairs(MOST_PAIRS * round // ROUNDS, pair_slots):
            break
        state.sweep(ROUND_SWEEPS)
        state.drop_weak_pairs()
    state.sweep(LAST_SWEEPS)
    return Found(state.intercept, state.terms)


def _codes_of(term: Term, codes: Sequence[Ints]) -> Ints:
    if not term.groups:
        return codes[term.signals[0]]
    first, second = (groups.take(codes[signal]) for signal, groups in zip(term.signals, term.groups, strict=True))
    return joint_codes(first, second, int(term.groups[1].max()) + 1)


class _Search:
    """Visits the terms in turn. A visit sums the residuals by the term's code, and needs the rows for nothing else."""

    def __init__(self, signals: Sequence[Coded], outcome: Flags, weights: Floats | None) -> None:
        self.signals, self.outcome, self.weights = signals, outcome.astype(np.float64), weights
        negatives, positives = sum_by(outcome.view(np.uint8), weights, 2)
        self.intercept = log(positives / negatives)
        self.log_odds = np.full(len(outcome), self.intercept)
        self.usual = FIRST_SIZES
        self.codes = [signal.codes for signal in signals]
        self.terms = [
            _new_term((index,), (), single_prior(signal, sum_by(signal.codes, weights, signal.size)))
            for index, signal in enumerate(signals)
        ]
        self.numbers = [index for index, signal in enumerate(signals) if signal.bins]
        self.trends = np.array([self.terms[index].prior.basis[:, 0].take(self.codes[index]) for index in self.numbers])
        self.hurdle = 0.0

    def residuals(self) -> tuple[Floats, Floats]:
        """Each row's w(y - p) and w·p(1 - p)."""
        chances = np.negative(self.log_odds)
        np.exp(np.clip(chances, -30, 30, out=chances), out=chances)
        chances += 1
        np.reciprocal(chances, out=chances)
        residuals = self.outcome - chances
        chances *= 1 - chances
        if self.weights is not None:
            residuals *= self.weights
            chances *= self.weights
        return residuals, chances

    def sweep(self, times: int) -> None:
        for _ in range(times):
            votes = self._fit_trends() if self.numbers else np.zeros((2, KINDS))
            for index, (term, codes) in enumerate(zip(self.terms, self.codes, strict=True)):
                term, found = self._reconsider(term, codes, self.residuals(), 2)
                self.terms[index] = self._move(term, codes, found)
                tally = tallies(term.prior, found)
                tally[:, Kind.TREND] = 0
                votes += tally * TERM_FIRMNESS / (TERM_FIRMNESS + tally[1])
            self.usual = np.clip(self.usual * (votes[0] + 0.1) / (votes[1] + 0.1), SMALLEST, LARGEST)

    def add_pairs(self, most: int, slots: int) -> bool:
        singles = len(self.signals)
        sides = self._sides()
        positions = {index: side.groups.astype(np.uint8).take(self.codes[index]) for index, side in sides.items()}

        def codes_of(pair: tuple[int, int]) -> Ints:
            return joint_codes(positions[pair[0]], positions[pair[1]], sides[pair[1]].size)

        rows, taken, before = self.residuals(), {term.signals for term in self.terms}, len(self.terms)
        pairs = [pair for pair in combinations(sides, 2) if pair not in taken]
        promises = {pair: promise(sides[pair[0]], sides[pair[1]], codes_of(pair), *rows) for pair in pairs}
        self.hurdle = 1 + 0.5 * log(max(len(pairs), 1))
        for pair in sorted(pairs, key=lambda pair: -round(promises[pair], 6))[: 2 * MOST_PAIRS]:
            if promises[pair] < self.hurdle * 0.7 or len(self.terms) - singles >= most:
                break
            first, second = (sides[index] for index in pair)
            if first.size * second.size + sum(len(term.information) for term in self.terms[singles:]) > slots:
                continue
            codes = codes_of(pair)
            term = _new_term(pair, (first.groups, second.groups), pair_prior(first, second))
            term, found = self._reconsider(term, codes, rows, 4)
            if found.evidence > self.hurdle:
                self.terms.append(self._move(term, codes, found))
                self.codes.append(codes)
                rows = self.residuals()
        return len(self.terms) > before

    def drop_weak_pairs(self) -> None:
        for index in reversed(range(len(self.signals), len(self.terms))):
            if self.terms[index].evidence < self.hurdle * 0.5:
                self.log_odds -= self.terms.pop(index).effects.take(self.codes.pop(index))

    def _sides(self) -> dict[int, Side]:
        """The signals to try in pairs: of too many, those that matter most alone."""
        singles = self.terms[: len(self.signals)]
        most = isqrt(2 * SCREENING_WORK // (len(self.outcome) + 30_000))
        chosen = sorted(sorted(range(len(singles)), key=lambda index: -singles[index].evidence)[:most])
        sides = {each: side_of(self.signals[each], singles[each].effects, singles[each].information) for each in chosen}
        return {index: side for index, side in sides.items() if len(side.strengths)}

    def _reconsider(self, term: Term, codes: Ints, rows: tuple[Floats, Floats], steps: int) -> tuple[Term, Posterior]:
        """Adapts a term's prior, with every other term held."""
        scores, information = (sum_by(codes, each, len(term.information)) for each in rows)
        scores += information * term.effects
        prior = term.prior
        found = posterior(prior, scores, information)
        for _ in range(steps - 1):
            prior = adapted(prior, found, self.usual)
            found = posterior(prior, scores, information)
        return replace(term, prior=prior, information=information, evidence=found.evidence), found

    def _move(self, term: Term, codes: Ints, found: Posterior) -> Term:
        step = found.coefficients - term.coefficients
        change = term.prior.effects(step) + found.constant
        share = LONGEST_STEP / max(float(np.abs(change[term.information > 0]).max()), LONGEST_STEP)
        self.log_odds += (share * change).take(codes)
        self.intercept += share * found.constant
        return replace(term, coefficients=term.coefficients + share * step)

    def _fit_trends(self) -> Floats:
        """One step for all straight trends at once, which sees what correlated numbers say only together."""
        terms = [self.terms[index] for index in self.numbers]
        sizes = np.array([term.prior.sizes[Kind.TREND] for term in terms])
        slopes = np.array([term.coefficients[0] for term in terms])
        residuals, information = self.residuals()
        centres = self.trends @ information / information.sum()
        rooted = (self.trends - centres[:, None]) * np.sqrt(information)
        curvature = rooted @ rooted.T
        scores = self.trends @ residuals - centres * residuals.sum() + curvature @ slopes
        firmness = TERM_FIRMNESS[Kind.TREND]
        for _ in range(2):
            covariance = np.linalg.inv(curvature + np.diag(1 / sizes))
            best = covariance @ scores
            tally = np.array([best**2 / sizes, np.maximum(1 - covariance.diagonal() / sizes, 0)])
            sizes = resized(sizes, self.usual[Kind.TREND], tally, firmness)
        step = best - slopes
        change = step @ self.trends - step @ centres
        share = 1 / max(float(np.sqrt(change**2 @ information / information.sum())), 1)
        self.log_odds += share * change
        self.intercept -= share * float(step @ centres)
        for index, term, size, slope in zip(self.numbers, terms, sizes, slopes + share * step, strict=True):
            prior = replace(term.prior, sizes=np.append(size, term.prior.sizes[1:]))
            self.terms[index] = replace(term, prior=prior, coefficients=np.append(slope, term.coefficients[1:]))
        votes = np.zeros((2, KINDS))
        votes[:, Kind.TREND] = tally @ (firmness / (firmness + tally[1]))
        return votes


def _new_term(signals: tuple[int, ...], groups: tuple[Ints, ...], prior: Prior) -> Term:
    return Term(signals, groups, prior, np.zeros(len(prior.kinds)), np.zeros(len(prior.basis)))
