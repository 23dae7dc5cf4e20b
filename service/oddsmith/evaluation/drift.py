"""Drift: how far a table's features and scores have moved from the training rows."""

from collections.abc import Collection

import numpy as np

from oddsmith.cells.clocks import DAY
from oddsmith.core.arrays import Floats
from oddsmith.core.parts import LocalParts
from oddsmith.core.products import sum_by
from oddsmith.core.statistics import Stability, stability
from oddsmith.errors import InvalidValue
from oddsmith.features.checked_table import CheckedTable
from oddsmith.features.encoder import SignalBlock
from oddsmith.features.slots import Slots
from oddsmith.features.target import read_weights, settle_weight
from oddsmith.features.times import TimesReader
from oddsmith.messages import count_of_rows
from oddsmith.schemas.encodings import DateEncoding
from oddsmith.schemas.evaluation import Drift, FeatureDrift, ScoreDrift
from oddsmith.schemas.notices import Notice, in_order
from oddsmith.schemas.options import DriftOptions
from oddsmith.schemas.scoring import Axis, Baseline
from oddsmith.scoring.predictor import Predictor
from oddsmith.tables import Table

FALSE_ALARM_RATE = 0.01
"""The chance, at most, that unchanged data has anything marked as drifted."""
SMALL_SAMPLE = 200
EVEN_WEEKDAYS, EVEN_HOURS = 20, 3
"""Over so many days, a week or a day that is only begun no longer tips the shares."""


def drift(predictor: Predictor, table: Table, options: DriftOptions, calendar: Collection[str]) -> Drift:
    """`calendar` names the features that are a place in the calendar, such as a month."""
    if not table.row_count:
        raise InvalidValue("The table has no rows to compare with the training rows.")
    scoring, checked = predictor.file.scoring, predictor.checked_table(table, options)
    weights = read_weights(checked, settle_weight(LocalParts([table]), table, options.sample_weight, checked.options))
    if weights is not None and not weights.any():
        raise InvalidValue("Every row has a weight of 0, so there is nothing to compare with the training rows.")
    if weights is not None and (weights % 1).any():  # not counts, so they stand for their effective number of rows
        weights = weights * (weights.sum() / (weights @ weights))
    blocks = predictor.run(checked, lambda block: block)
    checked.raise_errors("Correct or remove such rows.")

    rate = FALSE_ALARM_RATE / (len(scoring.baselines) + 1)
    found: dict[str, list[Stability]] = {feature.name: [] for feature in predictor.file.model.features}
    cut_short, lopsided = _cycles_cut_short(predictor, checked), []
    for baseline, counts in zip(scoring.baselines, bin_counts(predictor, blocks, weights), strict=True):
        axis, result = baseline.axis, stability(np.array(baseline.counts), counts, rate)
        if axis.feature in calendar or (axis.feature, axis.part) in cut_short:
            lopsided += [baseline] * result.drifted
            result = stability(*apart_from_the_calendar(baseline, counts, axis.feature in calendar), rate)
        found[axis.feature].append(result)
    steady, edges = predictor.terms.without_season(), np.array(scoring.score_edges)
    scores = np.concatenate([steady.probabilities(_redrawn(predictor, block, lopsided)) for block in blocks])
    by_score = sum_by(edges.searchsorted(scores, "right"), weights, len(edges) + 1)
    notices = [*table.notices, *checked.notices()]
    if weights is None and predictor.file.model.options.sample_weight:
        message = "The training rows were weighted, and these are not. To compare like with like, give sample_weight."
        notices.append(Notice(code="unweighted", message=message))
    if table.row_count < SMALL_SAMPLE:
        message = f"With {count_of_rows(table.row_count)}, chance alone raises the index. drifted allows for that."
        notices.append(Notice(code="small_sample", message=message, count=table.row_count))
    return Drift(
        model=predictor.id,
        row_count=table.row_count,
        score=ScoreDrift(**stability(np.array(scoring.score_counts), by_score, rate)._asdict()),
        features=[
            FeatureDrift(name=name, psi=max(each.psi for each in parts), drifted=any(each.drifted for each in parts))
            for name, parts in found.items()
        ],
        notices=in_order(notices),
    )


def bin_counts(predictor: Predictor, blocks: list[SignalBlock], weights: Floats | None = None) -> list[Floats]:
    """For each of the model's baselines, the rows in each of its bins."""
    slots = Slots(predictor.encoder, [[baseline.axis] for baseline in predictor.file.scoring.baselines])
    size = int(slots.starts[-1])
    bins = np.hstack([slots(block).astype(np.min_scalar_type(size)) for block in blocks])
    return np.split(sum((sum_by(each, weights, size) for each in bins), np.zeros(size)), slots.starts[1:-1])


def missing_bin(axis: Axis) -> int:
    return axis.size - 1 if axis.groups is None else axis.groups[-2 if axis.part == "level" else -1]


def apart_from_the_calendar(baseline: Baseline, counts: Floats, moves_on: bool) -> tuple[Floats, Floats]:
    """The training rows and these, told apart only as missing, usual or, unless the feature `moves_on`, never seen."""
    before = np.array(baseline.counts)
    kinds = np.where((before > 0) | moves_on, 1, 2)
    kinds[missing_bin(baseline.axis)] = 0
    return sum_by(kinds, before, 3), sum_by(kinds, counts, 3)


def _cycles_cut_short(predictor: Predictor, checked: CheckedTable) -> set[tuple[str, str]]:
    """The weekdays and times of day that the table is too short to hold in their usual shares."""
    found: set[tuple[str, str]] = set()
    for encoding in predictor.file.scoring.encodings:
        if isinstance(encoding, DateEncoding):
            clock = np.asarray(TimesReader(encoding).read(checked).clock, float)
            clock = clock[~np.isnan(clock)]
            days = float(np.ptp(np.quantile(clock, [0.005, 0.995]))) / DAY if len(clock) else 0
            one_whole_day = 0.5 <= days <= 1
            found |= {(encoding.name, "weekday")} if days < EVEN_WEEKDAYS else set()
            found |= {(encoding.name, "time_of_day")} if days < EVEN_HOURS and not one_whole_day else set()
    return found


def _redrawn(predictor: Predictor, block: SignalBlock, baselines: list[Baseline]) -> SignalBlock:
    """Gives these signals the spread that they had in training, so that a Sunday's scores are not those of a Sunday."""
    encoder, random = predictor.encoder, np.random.default_rng(0)
    for baseline in baselines:
        axis, counts = baseline.axis, np.array(baseline.counts)
        if axis.groups is None:
            lowest = next(each.minimum for each in predictor.file.model.features if each.name == axis.feature)
            signal = block.numbers[encoder.number_rows[axis.feature]]
            values = np.array([lowest, *(axis.edges or ()), np.nan], float)
        else:
            signal, values = block.codes[encoder.code_rows[axis.feature, axis.part]], np.arange(len(axis.groups))
            counts = (counts / np.maximum(np.bincount(axis.groups), 1))[axis.groups]
        signal[:] = random.choice(values, len(signal), p=counts / counts.sum())
    return block
