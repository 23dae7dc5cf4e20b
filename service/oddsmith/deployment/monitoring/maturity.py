"""Which of a ledger's newest days are still getting outcomes. One class may report later, so those days mislead.

Some cases never get an outcome, so a day is not measured against all its cases, but against the days before it.
"""

from collections.abc import Sequence
from datetime import date, timedelta
from math import hypot, log, sqrt
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from oddsmith.core.arrays import Floats
from oddsmith.deployment.evidence import SURE, angle
from oddsmith.deployment.monitoring.waiting import MIN_DUE_IN_A_DAY, RECENT_DAYS, SETTLED, TOLERATED
from oddsmith.deployment.outcome_checks import CLEAR

if TYPE_CHECKING:
    from oddsmith.store.ledger.queries import DayCounts

FIRST, FURTHER = (SURE, 2 * TOLERATED), (CLEAR, TOLERATED)
"""What days must lack, in standard errors and as a share of the rarer class. Less will do once later days wait."""
SKEWED = log(1.2)
"""In log-odds: how far outcomes that are still to come must seem to have moved the mix of the classes."""
LEVEL = timedelta(14)
"""Days that have the same share of outcomes for longer than this, and than the others wait, will get no more."""


class _Days(NamedTuple):
    """Some days, added up."""

    cases: float
    with_outcome: float
    positives: float
    expected: float
    scatter: float
    """The variance of `with_outcome`, on the scale of angles."""

    @classmethod
    def of(cls, counts: Floats) -> Self:
        return cls(*counts.sum(axis=0).tolist())

    @property
    def share(self) -> float:
        return self.with_outcome / self.cases

    @property
    def skew(self) -> float:
        """The log-odds of the outcomes, less those that were predicted."""
        return float(np.subtract(*self._yields))

    @property
    def skew_error(self) -> float:
        return sqrt(1 / (self.positives + 0.5) + 1 / (self.with_outcome - self.positives + 0.5))

    def falls_short_of(self, share: float, tolerated: float) -> bool:
        rarer = min(self.expected, self.cases - self.expected) / self.cases
        return self.share < share * (1 - tolerated * rarer)

    def lead_over(self, other: Self) -> float:
        """In the share of cases with an outcome, as standard errors."""
        error = sqrt(self.scatter / self.cases**2 + other.scatter / other.cases**2)
        return float(angle(self.share) - angle(other.share)) / error

    def lacks_one_class_of(self, other: Self) -> bool:
        """Whether one class's outcomes have fallen, and the other's have done neither that nor taken their place."""
        error = hypot(self.skew_error, other.skew_error)
        less, more = np.sort(self._yields - other._yields)
        return bool(more - less > CLEAR * error and abs(more) < -less / 4)

    @property
    def _yields(self) -> Floats:
        """For each class, the logarithm of its outcomes over those that were predicted."""
        found = np.array([self.positives, self.with_outcome - self.positives])
        yields: Floats = np.log((found + 0.5) / (np.array([self.expected, self.cases - self.expected]) + 0.5))
        return yields


def first_immature(days: Sequence["DayCounts"]) -> date | None:
    """The day from which on outcomes are still coming, of the days that have any. They are given oldest first."""
    if not (answered := [each.day for each in days if each.with_outcome]):
        return None
    settled = days[-1].day - SETTLED
    # A large day without any outcome was not sent, which says nothing of how long outcomes take.
    telling = (each for each in days if each.with_outcome or each.cases < MIN_DUE_IN_A_DAY)
    days = [each for each in telling if answered[0] <= each.day <= answered[-1]]
    counts, end = _counts(days), len(days)
    recent = [each.day > settled for each in days]
    while start := _start_of_shortfall(counts[:end], recent, *(FIRST if end == len(days) else FURTHER)):
        end = start
    if end == len(days):
        return None
    has_levelled = days[end].day - days[0].day > max(days[-1].day - days[end].day, LEVEL)
    return days[end if has_levelled or not _lack_alike(_Days.of(counts[:end]), _Days.of(counts[end:])) else 0].day


def _counts(days: Sequence["DayCounts"]) -> Floats:
    """A row of `_Days` for each. Waiting cannot give a day more outcomes than the one before, so that is scatter."""
    counts = np.array([each[1:] for each in days], float)
    cases = counts[:, 0]
    rises = np.diff(angle(counts[:, 1] / cases), append=0).clip(0)
    daily = np.quantile(rises, 0.9) / 1.8  # as for the difference of two normal values
    return np.column_stack([counts, np.maximum(cases, (daily * cases) ** 2)])


def _start_of_shortfall(counts: Floats, recent: Sequence[bool], errors: float, tolerated: float) -> int | None:
    """Of the run of last days that most clearly has fewer outcomes than the days before it.

    A run that is not `recent` may be a lasting change, and counts only as the clearest, and for lacking one class.
    """
    runs = [_Days(*sums) for sums in counts[::-1].cumsum(axis=0)[::-1].tolist()]
    befores = {start: _Days.of(counts[max(start - RECENT_DAYS, 0) : start]) for start in range(1, len(counts))}
    leads = {
        at: each.lead_over(runs[at]) for at, each in befores.items() if runs[at].falls_short_of(each.share, tolerated)
    }
    clearest = sorted((start for start in leads if leads[start] > errors), key=leads.__getitem__, reverse=True)
    for start in clearest:
        waits = recent[start] or (start == clearest[0] and runs[start].lacks_one_class_of(befores[start]))
        # Where later days have more again, outcomes were lost, and are not on their way.
        if waits and all(later.lead_over(runs[start]) < SURE for later in runs[start:]):
            return start
    return None


def _lack_alike(oldest: _Days, immature: _Days) -> bool:
    """Whether even the oldest days lack outcomes, and of the class that the immature ones lack."""
    side, least = np.sign(immature.skew), max(SKEWED, CLEAR * oldest.skew_error)
    return bool(oldest.falls_short_of(1, TOLERATED) and side * immature.skew > side * oldest.skew > least)
