"""How the training rows are split for validation."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from oddsmith.cells import read_levels
from oddsmith.core.arrays import Flags, Floats, Ints
from oddsmith.core.copies import copy_units
from oddsmith.core.parts import Parts
from oddsmith.core.splits import Split, grouped_positions, latest_rows, stratified_positions
from oddsmith.errors import InvalidOption
from oddsmith.features.distinct_sketch import hashes_of
from oddsmith.features.encoder import Signals
from oddsmith.features.kinds import LabelledPart
from oddsmith.messages import count_of_rows, excerpt
from oddsmith.schemas.notices import Notice
from oddsmith.schemas.options import TrainOptions
from oddsmith.training.roles import FORWARD_SHARE
from oddsmith.training.timeline import Clock, DateSample, Periods, own_date, periods_of, times_of

TUNING_FOLDS = 5
"""For choosing a threshold where the reported validation is off."""
UNASKED_PERIODS = 4
MIN_FORWARD_ROWS = 40
"""Of the rarer class. With fewer, a test forward in time could show nothing."""


@dataclass(frozen=True)
class ValidationPlan:
    """A block's `folds` has a row for each repeat of the random splits, and then one for the periods."""

    options: TrainOptions
    folds: int
    """0 with a holdout, or without validation."""
    clock: Clock | None
    """Reads the `order_by` column."""
    periods: Periods | None
    """By that column, or else by the rows' own date."""
    distributed: bool
    case: str | None = None
    """A column whose rows were found to belong together. Without a `group`, random splits keep them so."""

    @property
    def unit(self) -> str | None:
        """The column whose rows a random split keeps on one side."""
        return self.options.group or self.case

    @property
    def reported(self) -> bool:
        return bool(self.options.folds or self.options.holdout)

    @property
    def basis(self) -> Literal["holdout", "cross_validation"]:
        return "holdout" if self.options.holdout else "cross_validation"

    @property
    def splits(self) -> list[Split]:
        """Those that were asked for."""
        if self.options.holdout:
            return self.forward_splits if self.clock else [Split(repeat, 0) for repeat in range(self.options.repeats)]
        return [Split(0, fold) for fold in range(self.folds)]

    @property
    def forward_splits(self) -> list[Split]:
        count = len(self.periods.starts) if self.periods else 0
        return [Split(-1, period, forward=True) for period in range(1, count + 1)]

    def description(self, splits: int, *, forward: bool = False) -> str:
        options = self.options
        unit = options.group if forward or self.clock else self.unit
        grouped = f", keeping each {excerpt(unit)} on one side" if unit else ""
        within = " The AUC compares rows within a split." if options.group and splits > 1 else ""
        if self.periods and (forward or self.clock):
            latest = f"The latest rows by {excerpt(self.periods.clock.name)}{grouped}"
            if splits == 1:
                return f"{latest}, scored by a model that was fitted on the others."
            each = "each scored by a model of the rows before it"
            return f"{latest}, in {splits} periods, {each}. The AUC compares rows within a period."
        if not options.holdout:
            return f"Every row, scored by a model that was fitted without it ({splits} folds{grouped}).{within}"
        repeated = f" The counts are averages over {splits} splits." if options.repeats > 1 else ""
        return (
            f"A random share of the rows{grouped}, scored by a model that was fitted on the others.{repeated}{within}"
        )

    def assign(self, part: LabelledPart, signals: Signals, levels: int) -> Ints:
        """(repeats, used rows): each row's fold. A random holdout is fold 0, and periods count from 1."""
        folds = [] if not self.splits or self.splits[0].forward else self._random_folds(part, signals, levels)
        if self.periods:
            folds.append(self.period_of(part))
        return (
            np.array(folds, np.uint8).reshape(-1, signals.row_count)
            if folds
            else np.zeros((0, signals.row_count), np.uint8)
        )

    def ties(self, part: LabelledPart) -> tuple[Ints | None, Floats | None]:
        """A hash of each row's group, which is 0 without one, and its time. Each is None without its option."""
        options, groups = self.options, None
        if self.unit:
            levels = read_levels(part.table.column(self.unit), options)
            groups = np.append(hashes_of(np.array(levels.keys, object)), np.uint64(0))[levels.codes[part.used]]
        return groups, times_of(self.clock, part)[part.used] if self.clock else None

    def period_of(self, part: LabelledPart) -> Ints:
        """For each used row, from 1. It is 0 for one that is only trained on."""
        periods = self.periods
        assert periods
        times = times_of(periods.clock, part)[part.used]
        if self.options.group:
            times = _group_ends(times, self._groups(part, self.options.group))
            if len(periods.starts) == 1:  # by the groups' ends, so that the share is still the one asked for
                return latest_rows(times, self.options.holdout or 0).astype(np.intp)
        return np.where(np.isnan(times), 0, periods.starts.searchsorted(times, "right"))

    def _random_folds(self, part: LabelledPart, signals: Signals, levels: int) -> list[Flags | Floats | Ints]:
        options, outcome = self.options, part.outcome[part.used]
        random = np.random.default_rng([options.seed, part.table.first_row] if self.distributed else options.seed)
        if self.unit is None:
            units = copy_units(signals.numbers, signals.codes, outcome, levels) if len(outcome) else None
        else:
            units = None if self.distributed else self._groups(part, self.unit)
        folds: list[Flags | Floats | Ints] = []
        for repeat in range(options.repeats):
            places = (
                stratified_positions(outcome, random) if units is None else grouped_positions(units, outcome, random)
            )
            if self.distributed:
                places = self._across_parts(part, places + random.random(), repeat)
            folds.append(
                places >= options.holdout if options.holdout else np.minimum(places * self.folds, self.folds - 1)
            )
        return folds

    def _across_parts(self, part: LabelledPart, turned: Floats, repeat: int) -> Floats:
        """A group's position is a hash of its name. Unturned, a class with one row a part would fall in one fold."""
        options, places = self.options, turned % 1
        if options.group is None:
            return places
        levels = read_levels(part.table.column(options.group), options)
        names = np.array([f"{options.seed} {repeat} {key}" for key in [*levels.keys, ""]], object)
        codes = levels.codes[part.used]
        return np.where(codes < 0, places, hashes_of(names)[codes] / 2.0**64)

    def _groups(self, part: LabelledPart, name: str) -> Ints:
        """A row without a group is a group of its own."""
        levels = read_levels(part.table.column(name), self.options)
        return np.where(levels.codes < 0, len(levels.keys) + np.cumsum(levels.codes < 0), levels.codes)[part.used]


def plan_validation(
    options: TrainOptions, parts: Parts[LabelledPart], clock: Clock | None, dates: DateSample, rarer_rows: int
) -> tuple[ValidationPlan, list[Notice]]:
    """`rarer_rows` counts the stored rows of the rarer class, whatever their weights."""
    wanted = 0 if options.holdout else options.folds or TUNING_FOLDS * (options.threshold is None)
    folds = min(wanted, rarer_rows) if rarer_rows > 1 else 0
    periods = None
    if clock and options.holdout:
        if options.group and parts.distributed:
            problem = "On a cluster, group and order_by cannot be used together. Leave one out."
            raise InvalidOption.about(problem, option="group")
        periods = periods_of(parts, clock, options.periods or 1, options.holdout)
    elif folds and options.folds and not options.group and rarer_rows >= MIN_FORWARD_ROWS and (date := own_date(dates)):
        periods = periods_of(parts, date, UNASKED_PERIODS, FORWARD_SHARE)
    plan = ValidationPlan(options, folds, clock, periods, parts.distributed)
    if folds == wanted or not plan.reported:
        return plan, []
    outcome = f"validation uses {folds} folds, not {wanted}" if folds else "the model was not validated"
    message = f"The rarer class has only {count_of_rows(rarer_rows)}, so {outcome}."
    return plan, [Notice(code="few_folds" if folds else "not_validated", message=message)]


def _group_ends(times: Floats, groups: Ints) -> Floats:
    """Gives each row the latest time in its group."""
    ends = np.full(groups.max() + 1, np.nan)
    np.fmax.at(ends, groups, times)
    return ends[groups]
