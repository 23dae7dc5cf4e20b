"""When an alias's outcomes usually arrive, and for what share of its cases. This tells late from not yet due."""

from collections.abc import Sequence
from datetime import date, timedelta
from functools import cached_property
from math import sqrt
from statistics import median
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from oddsmith.store.ledger.queries import Day

RECENT_DAYS = 35
"""More than a month, so that outcomes which are sent monthly show their longest wait."""
SETTLED = timedelta(30)
"""So long after a day's first outcomes, it is taken to have all that it will get."""
TOLERATED = 0.1
"""The outcomes still due may be this share of the rarer class."""
MIN_DUE, MIN_DUE_IN_A_DAY = 10, 20


class Waiting:
    """The clock is the newest day with predictions, so a replay of the past is judged as the present would be."""

    def __init__(self, days: Sequence["Day"]) -> None:
        self._days = {day.day: day for day in days if day.cases}
        self.newest = max(self._days, default=date.min)
        self.oldest = min(self._days, default=date.min)
        answered = [(day, day.answered_on) for day in days if day.with_outcome and day.answered_on]
        self._first_answered = answered[0][0].day if answered else date.max
        self.last_answered = answered[-1][0].day if answered else None
        self.longest_wait = max(((on - day.day).days for day, on in answered[-RECENT_DAYS:]), default=0)
        settled = [day for day, on in answered if self.newest - on >= SETTLED][-2 * RECENT_DAYS :]
        weeks = [settled[start : start + 7] for start in range(0, len(settled), 7)]
        shares = [sum(day.with_outcome for day in week) / sum(day.cases for day in week) for week in weeks]
        self.coverage = median(shares) if shares else 1.0
        """Some cases, such as cancelled orders, never get an outcome."""

    def has_all(self, cases: float, with_outcome: float, positives: float) -> bool:
        """Whether those still due are too few to matter. `positives` is how many the probabilities expect."""
        chance = 2 * sqrt(cases * self.coverage * (1 - self.coverage))
        due = cases * self.coverage - with_outcome
        return with_outcome > 0 and due <= TOLERATED * min(positives, cases - positives) + chance

    @cached_property
    def overdue(self) -> dict[date, int]:
        """The days that should long have had outcomes and have none, with their cases."""
        if (last := self.last_answered) is None:
            return {}
        latest = self.newest - timedelta(1.5 * self.longest_wait + 3)
        due = [day for day in self._days.values() if self._first_answered < day.day <= latest]
        empty = {day.day: day.cases for day in due if not day.with_outcome}
        stopped = self.coverage * sum(cases for day, cases in empty.items() if day > last) >= MIN_DUE
        return {
            day: cases
            for day, cases in empty.items()
            if self.coverage * cases >= MIN_DUE_IN_A_DAY or (stopped and day > last)
        }
