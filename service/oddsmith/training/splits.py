"""How the training rows are split for validation."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np

from oddsmith.cells import read_levels
from oddsmith.core.arrays import Flags, Floats, Ints
from oddsmith.core.parts import Parts
from oddsmith.core.splits import Split, grouped_positions, latest_rows, stratified_positions
from oddsmith.errors import InvalidOption
from oddsmith.features.checked_table import CheckedTable
from oddsmith.features.dates import DateLearner
from oddsmith.features.distinct_sketch import hashes_of
from oddsmith.features.distribution import Distribution
from oddsmith.features.kinds import LabelledPart
from oddsmith.features.numeric import NumericLearner
from oddsmith.messages import count_of_rows, excerpt
from oddsmith.schemas.notices import Notice
from oddsmith.schemas.options import TrainOptions
from oddsmith.tables import Table

TUNING_FOLDS = 5
"""For choosing a threshold where the reported validation is off."""


@dataclass(frozen=True)
class ValidationPlan:
    options: TrainOptions
    folds: int
    """0 with a holdout, or without validation."""
    clock: NumericLearner | DateLearner | None
    distributed: bool = False
    latest_after: float = np.inf
    """For distributed parts: the time after which rows are held out."""

    @property
    def reported(self) -> bool:
        return bool(self.options.folds or self.options.holdout)

    @property
    def basis(self) -> Literal["holdout", "cross_validation"]:
        return "holdout" if self.options.holdout else "cross_validation"

    @property
    def splits(self) -> list[Split]:
        if self.options.holdout:
            return [Split(repeat, 0) for repeat in range(self.options.repeats)]
        return [Split(0, fold) for fold in range(self.folds)]

    def description(self, splits: int) -> str:
        options = self.options
        grouped = f", keeping each {excerpt(options.group)} on one side" if options.group else ""
        within = " The AUC compares rows within a split." if options.group and splits > 1 else ""
        if not options.holdout:
            return f"Every row, scored by a model that was fitted without it ({splits} folds{grouped}).{within}"
        rows = f"The latest rows by {excerpt(options.order_by)}" if self.clock else "A random share of the rows"
        repeated = f" The counts are averages over {splits} splits." if options.repeats > 1 else ""
        return f"{rows}{grouped}, scored by a model that was fitted on the others.{repeated}{within}"

    def assign(self, table: Table, used: Ints | slice, outcome: Flags) -> Ints:
        """(repeats, used rows): each row's fold. A holdout is fold 0."""
        options = self.options
        if not self.splits:
            return np.zeros((0, len(outcome)), np.uint8)
        if self.distributed:
            return self._assign_part(table, used, outcome)
        groups = None if options.group is None else self._groups(table, options.group)[used]
        if self.clock and options.holdout:
            times = self.clock.values(CheckedTable(table, options))[0][used]
            return (~latest_rows(_group_ends(times, groups), options.holdout)).astype(np.uint8)[None]
        random = np.random.default_rng(options.seed)
        folds = np.empty((options.repeats, len(outcome)), np.uint8)
        for repeat in folds:
            places = (
                stratified_positions(outcome, random) if groups is None else grouped_positions(groups, outcome, random)
            )
            repeat[:] = self._folds_at(places)
        return folds

    def ties(self, table: Table, used: Ints | slice) -> tuple[Ints | None, Floats | None]:
        """A hash of each row's group, which is 0 without one, and its time. Each is None without its option."""
        options, groups = self.options, None
        if options.group is not None:
            levels = read_levels(table.column(options.group), options)
            groups = np.append(hashes_of(np.array(levels.keys, object)), np.uint64(0))[levels.codes[used]]
        return groups, self.clock.values(CheckedTable(table, options))[0][used] if self.clock else None

    def across(self, parts: Parts[LabelledPart]) -> "ValidationPlan":
        """Settles what the parts of a table must agree on."""
        plan = replace(self, distributed=parts.distributed)
        if not (parts.distributed and self.clock and self.options.holdout):
            return plan
        if self.options.group:
            problem = "On a cluster, group and order_by cannot be used together. Leave one out."
            raise InvalidOption.about(problem, option="group")
        times = parts.total(partial(_times, self.clock))
        share = 1 - self.options.holdout * (1 + times.missing / max(times.moments.count, 1))
        if not len(times.values):
            return plan
        first = times.quantiles(np.array([share]))[0]  # as in `latest_rows`, the earliest time is never held out
        return replace(plan, latest_after=max(np.nextafter(first, -np.inf), times.values[0]))

    def _assign_part(self, table: Table, used: Ints | slice, outcome: Flags) -> Ints:
        """Needs no other part: a group's position is a hash of its name."""
        options = self.options
        if self.clock and options.holdout:
            return (~(self.clock.values(CheckedTable(table, options))[0][used] > self.latest_after)).astype(np.uint8)[
                None
            ]
        random = np.random.default_rng([options.seed, table.first_row])
        levels = None if options.group is None else read_levels(table.column(options.group), options)
        folds = np.empty((options.repeats, len(outcome)), np.uint8)
        for number, repeat in enumerate(folds):
            # Without the turn, a class with one row in each part would fall in one fold.
            places = (stratified_positions(outcome, random) + random.random()) % 1
            if levels is not None:
                names = np.array([f"{options.seed} {number} {key}" for key in [*levels.keys, ""]], object)
                codes = levels.codes[used]
                places = np.where(codes < 0, places, hashes_of(names)[codes] / 2.0**64)
            repeat[:] = self._folds_at(places)
        return folds

    def _folds_at(self, places: Floats) -> Flags | Floats:
        holdout = self.options.holdout
        return places >= holdout if holdout else np.minimum(places * self.folds, self.folds - 1)

    def _groups(self, table: Table, name: str) -> Ints:
        """A row without a group is a group of its own."""
        levels = read_levels(table.column(name), self.options)
        return np.where(levels.codes < 0, len(levels.keys) + np.cumsum(levels.codes < 0), levels.codes)


def plan_validation(
    options: TrainOptions, clock: NumericLearner | DateLearner | None, rarer_rows: int
) -> tuple[ValidationPlan, list[Notice]]:
    """`rarer_rows` counts the stored rows of the rarer class, whatever their weights."""
    wanted = 0 if options.holdout else options.folds or TUNING_FOLDS * (options.threshold is None)
    folds = min(wanted, rarer_rows) if rarer_rows > 1 else 0
    plan = ValidationPlan(options, folds, clock)
    if folds == wanted or not plan.reported:
        return plan, []
    outcome = f"validation uses {folds} folds, not {wanted}" if folds else "the model was not validated"
    message = f"The rarer class has only {count_of_rows(rarer_rows)}, so {outcome}."
    return plan, [Notice(code="few_folds" if folds else "not_validated", message=message)]


def _times(clock: NumericLearner | DateLearner, part: LabelledPart) -> Distribution:
    times = np.array(clock.values(CheckedTable(part.table, clock.options))[0][part.used])
    return Distribution.of(times, None)


def _group_ends(times: Floats, groups: Ints | None) -> Floats:
    """Gives each row the latest time in its group."""
    if groups is None:
        return times
    ends = np.full(groups.max() + 1, np.nan)
    np.fmax.at(ends, groups, times)
    return ends[groups]
