"""What a derived target means for the features: what reveals it goes, and the time that was allowed is added."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.stats import rankdata

from oddsmith.cells.clocks import DAY
from oddsmith.core.arrays import Floats
from oddsmith.core.parts import Parts
from oddsmith.core.weights import WeightSums
from oddsmith.errors import NoFeatures
from oddsmith.features.dates import DateLearner
from oddsmith.features.kinds import FeatureProfile, LabelledPart
from oddsmith.features.lead_time import LeadTimeLearner
from oddsmith.features.numeric import NumericLearner
from oddsmith.features.target.comparison import reader_of
from oddsmith.messages import excerpt, quoted
from oddsmith.schemas.encodings import LeadTimeEncoding, NumericEncoding
from oddsmith.schemas.notices import Notice
from oddsmith.schemas.options import TrainOptions
from oddsmith.schemas.targets import Operand, TargetRule
from oddsmith.tables import name_key
from oddsmith.training.columns import ColumnSelection
from oddsmith.training.leaks import alone as leaks
from oddsmith.training.leaks.calendar import span_notice, worked_out_from
from oddsmith.training.leaks.later import MIN_ROWS, first_date, later_date_notices, mostly
from oddsmith.training.leaks.pairs import difference_tells
from oddsmith.training.timeline import Clock, DateSample, sample_dates

SAME = 0.98
"""Columns whose ranks are so correlated measure one thing."""


def around_the_rule(
    selection: ColumnSelection, rule: TargetRule, parts: Parts[LabelledPart], options: TrainOptions, sums: WeightSums
) -> tuple[ColumnSelection, TrainOptions]:
    """The options gain the lead time, so that `like` keeps it."""
    numbers = [each.encoding for each in selection.features if isinstance(each.encoding, NumericEncoding)]
    readers: list[Clock] = [
        reader_of(each, options) for each in (rule.measured, rule.bound) if isinstance(each, Operand)
    ]
    readers += [*selection.dates, *(NumericLearner(each.name, each.format, options, each.is_flag) for each in numbers)]
    sample = sample_dates(parts, readers, sums.rows)
    values = {reader.name: own for reader, own in zip(readers, sample.seconds, strict=True)}
    bound = rule.bound.name if isinstance(rule.bound, Operand) else None
    dates = [each for each in selection.dates if each.name != bound]

    revealing = set(_revealing(rule, values, [each.name for each in dates], [each.name for each in numbers], sample))
    doubtful: set[str] = set()
    if rule.measured.date_format:
        sure, doubtful = worked_out_from(rule.measured.name, values, selection, parts, options, sums)
        revealing |= sure
    if leaks.can_tell(selection.features, sums):
        revealing |= {each.name for each in selection.features if leaks.share_avoided(each) >= leaks.NEARLY}
    revealing -= {bound, *(options.allow or ())}
    selection = _without(selection, revealing)
    dates = [each for each in dates if each.name not in revealing]
    message = _description(rule, [name for name in selection.excluded if name in revealing])
    notices = [Notice(code="target_derived", message=message, column=options.target)]
    notices += [
        span_notice(name, rule.measured.name) for name in sorted(doubtful - revealing - {*(options.allow or ())})
    ]

    if isinstance(rule.bound, Operand):
        notices += _foreign_midnights(rule.bound, values[rule.bound.name], options)
    own_dates = sample._replace(learners=dates, seconds=np.array([values[each.name] for each in dates]))
    notices += later_date_notices(own_dates, options.allow or ())
    if start := first_date(own_dates):
        deadline = next((each for each in selection.dates if each.name == bound), None)
        if (
            deadline
            and options.features is None
            and (lead_time := _lead_time(start, deadline, selection, parts, options))
        ):
            selection = replace(selection, features=[*selection.features, lead_time])
            spans = [*(options.days_between or ()), f"{start.name}:{deadline.name}"]
            options = options.model_copy(update={"days_between": spans})
    if not selection.features:
        raise NoFeatures(f"No column is left to predict from. {message}")
    return replace(selection, notices=[*selection.notices, *notices]), options


def _revealing(
    rule: TargetRule, values: dict[str, Floats], dates: list[str], numbers: list[str], sample: DateSample
) -> Iterator[str]:
    """The columns that are the measured one over again, by itself or as its distance from another."""
    measured = values[rule.measured.name]
    bound = values[rule.bound.name] if isinstance(rule.bound, Operand) else np.zeros(len(measured))
    if rule.measured.date_format:
        days, due = measured // DAY, bound // DAY
        spans = [measured - bound, (measured - bound) // DAY, days - due]
        spans += [
            span
            for name in dates
            for span in (measured - values[name], (measured - values[name]) // DAY, days - values[name] // DAY)
        ]
        yield from (name for name in numbers if _in_step(values[name], measured) and not _in_step(values[name], bound))
        for name in dates:
            own = values[name] // DAY
            follows = mostly(values[name] >= measured, own + days) and _correlation(own - due, days - due) > 0.5
            if follows or (len(own) >= leaks.MIN_ROWS and difference_tells(own - due, sample.outcome, sample.weights)):
                yield name
    else:
        spans = [measured, measured - bound]
        for name in dates:
            others = [
                values[other] for other in dates if mostly(values[name] >= values[other], values[name] + values[other])
            ]
            yield from [name] * any(_correlation(values[name] // DAY - each // DAY, measured) > SAME for each in others)
    yield from (name for name in numbers if any(abs(_correlation(values[name], span)) > SAME for span in spans))


def _in_step(numbers: Floats, seconds: Floats) -> bool:
    """Whether they have the very order of the times or of their days, as a date's serial number does."""
    return any(abs(_correlation(numbers, each)) > 1 - 1e-9 for each in (seconds, seconds // DAY))


def _correlation(one: Floats, other: Floats) -> float:
    """Spearman's, over at most about 2,000 rows that have both."""
    rows = np.flatnonzero(~np.isnan(one + other))
    pair = np.array([each[rows[:: len(rows) // 2000 + 1]] for each in (one, other)])
    if len(rows) < MIN_ROWS or not np.ptp(pair, axis=1).all():
        return 0
    return float(np.asarray(np.corrcoef(rankdata(pair, axis=1)))[0, 1])


def _without(selection: ColumnSelection, names: set[str]) -> ColumnSelection:
    def reads_one(feature: FeatureProfile) -> bool:
        own = feature.encoding
        return own.name in names or (isinstance(own, LeadTimeEncoding) and bool({own.start.name, own.end.name} & names))

    gone = {each.name for each in selection.features if reads_one(each)} | names
    return replace(
        selection,
        features=[each for each in selection.features if each.name not in gone],
        excluded=selection.excluded | dict.fromkeys(sorted(gone), "outcome"),
        texts={name: each for name, each in selection.texts.items() if name not in gone},
        dates=[each for each in selection.dates if each.name not in gone],
    )


def _foreign_midnights(deadline: Operand, seconds: Floats, options: TrainOptions) -> list[Notice]:
    """Local days that were exported in UTC are all at one time of day, or at two with summer time."""
    in_utc = deadline.date_format is not None and deadline.date_format.timezone == "UTC" and not options.timezone
    if not in_utc or deadline.whole_days or len(np.unique(seconds[~np.isnan(seconds)] % DAY)) > 2:
        return []
    message = (
        f"Every {excerpt(deadline.name)} has the same time in UTC, and was taken for that instant. If these are "
        "midnights that stand for whole days, give their timezone, such as Europe/Berlin, or the outcomes are wrong."
    )
    return [Notice(code="zone_ignored", message=message, column=deadline.name)]


def _lead_time(
    start: DateLearner, end: DateLearner, selection: ColumnSelection, parts: Parts[LabelledPart], options: TrainOptions
) -> FeatureProfile | None:
    """None if it is there already, is not wanted or never varies."""
    learner = LeadTimeLearner(start, end)
    taken = [*(each.name for each in selection.features), *selection.excluded, *(options.exclude or ())]
    if name_key(learner.name) in map(name_key, taken):
        return None
    profile = learner.settle(parts.total(learner.summarise))
    return profile and replace(profile, notices=[])  # its dates have given theirs


def _description(rule: TargetRule, revealing: list[str]) -> str:
    bound = excerpt(rule.bound.name) if isinstance(rule.bound, Operand) else f"{rule.bound:.15g}"
    ways = {">": "after", ">=": "at or after", "<": "before", "<=": "at or before"}
    if not rule.measured.date_format:
        ways = {">": "over", ">=": "at least", "<": "under", "<=": "at most"}
    by_day = ", by the day" * any(each.whole_days for each in (rule.measured, rule.bound) if isinstance(each, Operand))
    others = f" Nor is what reveals it, unless named in allow: {quoted(revealing)}." * bool(revealing)
    measured = excerpt(rule.measured.name)
    return f"A row is true where {measured} is {ways[rule.operator]} {bound}{by_day}. {measured} is no feature.{others}"
