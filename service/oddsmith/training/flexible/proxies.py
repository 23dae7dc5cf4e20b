"""Proxies for a blank in a feature that acts with others, found by a search among the remaining features."""

from collections.abc import Collection
from functools import cached_property

import numpy as np

from oddsmith.core.flexible.bins import CodedSignal
from oddsmith.core.flexible.budget import QUICK, Room
from oddsmith.core.flexible.search import search
from oddsmith.core.residuals import Residuals
from oddsmith.features.categorical import RARE_IF_SHRUNK
from oddsmith.features.encoder import Encoder
from oddsmith.schemas.scoring import MAX_PROXIES, Axis, Lookup
from oddsmith.training.flexible.rules import dense_rule, is_rule
from oddsmith.training.flexible.signals import coded_signals
from oddsmith.training.flexible.terms import DIGITS, lookups_of, spread
from oddsmith.training.sampling import RowSample

MAX_PROXY_SLOTS = 5000
SOFT_WEIGHT = 3
"""The targets are probabilities, free of the noise in outcomes, so a row counts as so many."""
ROOM = Room(table_slots=8000, cross_cells=0, cell_weight=SOFT_WEIGHT * RARE_IF_SHRUNK)
EFFORT = QUICK._replace(sweeps=1, trial_steps=2, rounds=1)
NEGLIGIBLE = 0.03
"""A standard deviation of log-odds."""


class ProxySearch:
    def __init__(self, encoder: Encoder, sample: RowSample) -> None:
        self._encoder, self._sample = encoder, sample

    @cached_property
    def _signals(self) -> tuple[list[Axis], list[CodedSignal]]:
        return coded_signals(self._encoder, self._sample.rows)

    def proxies(self, fit: Residuals, barred: Collection[str]) -> tuple[float, list[Lookup]]:
        """A constant, and lookups on features that are not `barred`, which bring the fit closest to its targets."""
        usable = [each for each in zip(*self._signals, strict=True) if each[0].feature not in barred]
        usable = [each for each in usable if each[0].size <= MAX_PROXY_SLOTS]
        if not usable:
            return 0, []
        axes, signals = zip(*usable, strict=True)
        weights = SOFT_WEIGHT * fit.weights / fit.weights.mean()
        found = search(signals, fit.targets, weights, ROOM, EFFORT, fit.log_odds)
        log_odds = fit.log_odds + found.log_odds([signal.codes for signal in signals])
        layout, constant, proxies = lookups_of(self._encoder, axes, found.terms), found.intercept, []
        spreads = [spread(term.effects, term.information) for term in found.terms]
        for rank, at in enumerate(np.argsort(np.negative(spreads), kind="stable").tolist()):
            term = found.terms[at]
            constant += (mean := float(np.average(term.effects, weights=term.information)))
            if rank < MAX_PROXIES and spreads[at] > NEGLIGIBLE:
                effects = (term.effects - mean).round(DIGITS).tolist()
                proxy = Lookup(axes=layout.lookups[at], cells=layout.cells[at], effects=effects)
                proxies.append(dense_rule(proxy, self._encoder, self._sample, log_odds) if is_rule(proxy) else proxy)
        return constant, proxies
