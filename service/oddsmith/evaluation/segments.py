"""A model's figures for each group of rows, beside those of the largest group."""

from collections.abc import Collection, Sequence
from functools import partial, reduce
from math import exp, nan, sqrt
from typing import NamedTuple

import numpy as np

from oddsmith.cells import level_key
from oddsmith.cells.levels import commonest, missing_keys
from oddsmith.core.arrays import Floats, Ints
from oddsmith.core.figures import as_count, figure, interval
from oddsmith.core.metrics import roc_auc, wilson_interval
from oddsmith.core.parts import Parts, add
from oddsmith.core.score_grid import COARSE, Tally, counted, tally
from oddsmith.core.scores import ScoreCounts, ScoredRows
from oddsmith.errors import InvalidOption
from oddsmith.evaluation.bands import Grouping
from oddsmith.evaluation.metrics import matrix_and_metrics, metric_intervals
from oddsmith.features.kinds import LabelledPart
from oddsmith.features.target import as_labels
from oddsmith.messages import quoted
from oddsmith.schemas.base import Cell
from oddsmith.schemas.evaluation import Segment, SegmentCalibration, SegmentRate

MAX_SEGMENTS = 1000
MIN_ROWS, MIN_PER_CLASS = 30, 5

Key = tuple[str, ...]
"""A level's key for each column. That of a blank is ""."""
Spellings = dict[str, dict[str, int]]


class _Share(NamedTuple):
    """In as many equal rows as would tell as much."""

    part: float
    whole: float


def segments_of(
    parts: Parts[tuple[LabelledPart, ScoredRows]], by: Sequence[Grouping], threshold: float, inflation: Floats, z: float
) -> list[Segment]:
    """The largest first."""
    spellings, tallies = parts.total(partial(_tally, by, threshold, parts.distributed))
    labels = [_labels(each) for each in spellings]
    merged: dict[Key, list[Tally]] = {}
    for key, found in sorted(tallies.items()):
        merged.setdefault(tuple(each if each in own else "" for each, own in zip(key, labels, strict=True)), []).append(
            found
        )
    _check_count(by, merged)
    counts = sorted(
        ((key, counted(reduce(add, found))) for key, found in merged.items()), key=lambda each: -each[1].total
    )
    largest = _shares(counts[0][1], threshold, inflation)
    return [
        _segment(
            {each.name: own.get(level) for each, own, level in zip(by, labels, key, strict=True)},
            found,
            None if place == 0 else largest,
            threshold,
            inflation,
            z,
        )
        for place, (key, found) in enumerate(counts)
    ]


def _labels(spellings: Spellings) -> dict[str, Cell]:
    keys = sorted(spellings.keys() - missing_keys(spellings))
    return dict(zip(keys, as_labels([commonest(spellings[key]) for key in keys]), strict=True))


def _tally(
    by: Sequence[Grouping], threshold: float, bounded: bool, part: tuple[LabelledPart, ScoredRows]
) -> tuple[tuple[Spellings, ...], dict[Key, Tally]]:
    labelled, scored = part
    levels = [each.read(labelled.table) for each in by]
    codes: Ints = np.zeros(len(scored.outcome), np.int64)
    for each in levels:
        _check_count(by, set(each.keys) - missing_keys(each.keys))
        codes = codes * (len(each.keys) + 1) + each.codes[labelled.used] + 1
    order = codes.argsort(kind="stable")
    members = np.split(order, np.flatnonzero(np.diff(codes[order])) + 1) if len(order) else []
    _check_count(by, members[2 * len(by) :])  # several spellings of no value are still apart here
    tallies = {}
    for rows in members:
        places = np.unravel_index(codes[rows[0]], [len(each.keys) + 1 for each in levels])
        key = tuple(each.keys[place - 1] if place else "" for each, place in zip(levels, places, strict=True))
        weights = None if scored.weights is None else scored.weights[rows]
        tallies[key] = tally(
            ScoredRows(scored.probabilities[rows], scored.outcome[rows], weights), bounded, threshold, COARSE
        )
    return tuple(dict(zip(each.keys, each.tallies, strict=True)) for each in levels), tallies


def _check_count(by: Sequence[Grouping], found: Collection[object]) -> None:
    if len(found) > MAX_SEGMENTS + isinstance(found, dict):  # with the segment of blanks
        names = quoted(each.name for each in by)
        problem = f"{names} has at least {len(found):,} values, and by takes at most {MAX_SEGMENTS:,}."
        raise InvalidOption.about(problem, option="by", column=by[0].name)


def _shares(counts: ScoreCounts, threshold: float, inflation: Floats) -> dict[str, _Share]:
    hits, false_alarms, misses, cleared = (float(each[0]) for each in counts.confusion(counts.cuts_at([threshold])))
    yes, no = inflation.tolist()
    mixed = (yes * (hits + misses) + no * (false_alarms + cleared)) / counts.total
    return {
        "flagged_share": _Share((hits + false_alarms) / mixed, counts.total / mixed),
        "false_positive_rate": _Share(false_alarms / (no or 1), (false_alarms + cleared) / (no or 1)),
        "false_negative_rate": _Share(misses / (yes or 1), (hits + misses) / (yes or 1)),
    }


def _rate(own: _Share, largest: _Share | None, z: float) -> SegmentRate:
    """The ratio's interval is Katz's, on the log scale, with half a row added to each count. The largest has none."""
    value, other = (each.part / each.whole if each.whole else nan for each in (own, largest or own))
    ratio, ends = figure(value / other) if other else None, None
    if largest and ratio is not None:
        (a, m), (b, n) = ((each.part + 0.5, each.whole + 0.5) for each in (own, largest))
        middle, reach = (a / m) / (b / n), exp(min(z * sqrt(max(1 / a - 1 / m + 1 / b - 1 / n, 0)), 50))
        ends = interval(min(middle / reach, ratio), max(middle * reach, ratio))
    return SegmentRate(value=figure(value), ci=interval(*wilson_interval(*own, z)), ratio=ratio, ratio_ci=ends)


def _segment(
    values: dict[str, Cell],
    counts: ScoreCounts,
    largest: dict[str, _Share] | None,
    threshold: float,
    inflation: Floats,
    z: float,
) -> Segment:
    auc, shares = roc_auc(counts, inflation), _shares(counts, threshold, inflation)
    matrix, metrics = matrix_and_metrics(counts, threshold, auc)
    intervals = metric_intervals(counts.confusion(counts.cuts_at([threshold])), auc, inflation, z)
    classes = [shares[name].whole for name in ("false_positive_rate", "false_negative_rate")]
    shown = [each if isinstance(each, str) else level_key(each) or "(missing)" for each in values.values()]
    return Segment(
        value=", ".join(shown) if len(values) > 1 else next(iter(values.values())),
        values=values,
        row_count=as_count(counts.total),
        too_few=sum(classes) < MIN_ROWS or min(classes) < MIN_PER_CLASS,
        **{name: _rate(own, largest[name] if largest else None, z) for name, own in shares.items()},
        calibration=SegmentCalibration(
            predicted=float(counts.scores @ (counts.positives + counts.negatives)) / counts.total,
            observed=counts.total_positives / counts.total,
            ci=intervals.prevalence,
        ),
        confusion_matrix=matrix,
        metrics=metrics,
        metric_intervals=intervals,
    )
