"""The table's dates: which one says when a row happened, and the successive periods to validate on."""

import re
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from oddsmith.cells.clocks import DAY
from oddsmith.core.arrays import Flags, Floats
from oddsmith.core.parts import Parts
from oddsmith.features.checked_table import CheckedTable
from oddsmith.features.dates import DateLearner
from oddsmith.features.distribution import Distribution
from oddsmith.features.kinds import LabelledPart
from oddsmith.features.numeric import NumericLearner

Clock = NumericLearner | DateLearner
ColumnReader = Callable[[LabelledPart], Floats]

SAMPLED_ROWS = 10_000
"""Of each class."""
YEAR = 365 * DAY
MAX_GAPS, MIN_DAYS = 0.1, 8
_BIRTH = re.compile("birth|born|dob|geburt|naissance|nacimiento|nascita|nascimento|geboorte", re.IGNORECASE)


class DateSample(NamedTuple):
    """Some rows of each class, which stand for all."""

    learners: Sequence[Clock]
    seconds: Floats
    """(dates, rows)"""
    outcome: Flags
    weights: Floats


def sample_dates(parts: Parts[LabelledPart], learners: Sequence[Clock], rows: Floats) -> DateSample:
    """`rows` counts the positives and the negatives."""
    if not learners:
        return DateSample((), np.zeros((0, 0)), np.zeros(0, bool), np.zeros(0))
    *seconds, outcome, weights = sample_columns(parts, [partial(times_of, each) for each in learners], rows)
    return DateSample(learners, np.array(seconds), outcome > 0, weights)


def sample_columns(parts: Parts[LabelledPart], readers: Sequence[ColumnReader], rows: Floats) -> Floats:
    """What each reader gives for the same rows every time, then their outcomes and their weights."""
    strides = np.ceil(rows / SAMPLED_ROWS).astype(int).tolist()
    return np.hstack(parts.total(partial(_sampled, readers, strides)))


def _sampled(readers: Sequence[ColumnReader], strides: list[int], part: LabelledPart) -> list[Floats]:
    rows = np.concatenate([own[::stride] for own, stride in zip(part.classes, strides, strict=True)])
    weights = np.where(part.outcome[rows], *strides) * (1 if part.weights is None else part.weights[rows])
    return [np.array([*(read(part)[rows] for read in readers), part.outcome[rows], weights])]


def times_of(clock: Clock, part: LabelledPart) -> Floats:
    return clock.values(CheckedTable(part.table, clock.options))[0]


def own_date(sample: DateSample, max_gaps: float = MAX_GAPS) -> Clock | None:
    """The first of the dates that nearly every row has and that run up to the table's present.

    A date of birth is none, and one that reaches much further back than the others tells only a customer's age.
    """
    spans = {}
    for index, (learner, seconds) in enumerate(zip(sample.learners, sample.seconds, strict=True)):
        known = seconds[~np.isnan(seconds)]
        full = len(known) >= (1 - max_gaps) * len(seconds) and len(np.unique(known // DAY)) >= MIN_DAYS
        if full and not _BIRTH.search(learner.name):
            spans[index] = np.quantile(known, [0.02, 0.5, 0.98])
    shortest = min((last - first for first, _, last in spans.values()), default=0)
    current = [index for index, (first, _, last) in spans.items() if last - first <= min(1.5 * shortest, 30 * YEAR)]
    present = max((spans[index][2] for index in current), default=0)
    recent = [index for index in current if spans[index][2] > present - 2 * YEAR]
    first = min(
        recent, key=lambda index: (np.nanmean(sample.seconds[index]), sample.learners[index].name), default=None
    )
    return None if first is None else sample.learners[first]


class Periods(NamedTuple):
    clock: Clock
    starts: Floats
    """Rising. Rows before the first, and rows without a time, are only trained on."""
    last: float

    def bounds(self) -> list[tuple[str | float, str | float]]:
        return list(pairwise(map(self._shown, [*self.starts.tolist(), self.last])))

    def _shown(self, time: float) -> str | float:
        if isinstance(self.clock, NumericLearner):
            return time
        return (datetime(1970, 1, 1) + timedelta(seconds=time)).isoformat().removesuffix("T00:00:00")


def periods_of(parts: Parts[LabelledPart], clock: Clock, count: int, share: float) -> Periods | None:
    """Up to `count` periods of about equal size, over the latest `share` of the rows. None if all have one time."""
    times = parts.total(partial(_distribution, clock))
    share *= 1 + times.missing / max(times.moments.count, 1)
    starts = times.quantiles(1 - min(share, 1) * (1 - np.arange(count) / count))
    if not len(starts) or times.values[0] == times.values[-1]:
        return None
    if isinstance(clock, DateLearner) and times.values[-1] - starts[0] > 5 * count * DAY:
        starts = starts // DAY * DAY
    second = times.values[times.values.searchsorted(times.values[0], "right")]  # the earliest time is never held out
    return Periods(clock, np.unique(np.maximum(starts, second)), float(times.values[-1]))


def _distribution(clock: Clock, part: LabelledPart) -> Distribution:
    return Distribution.of(np.array(times_of(clock, part)[part.used]), None)
