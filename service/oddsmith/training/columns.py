"""Studies each column of the training table, and settles which become features."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

from oddsmith.cells import CellCounts, Mark
from oddsmith.cells.clocks import zone_option
from oddsmith.cells.settling import years_of
from oddsmith.core.parts import Parts
from oddsmith.core.threads import thread_map
from oddsmith.errors import InvalidOption, NoFeatures
from oddsmith.features.categorical import MANY_LEVELS, rare_rows
from oddsmith.features.dates import MONTH, DateLearner, MonthLearner
from oddsmith.features.detection import Candidate, detect, holds_dates
from oddsmith.features.kinds import FeatureProfile, LabelledPart, Learner, count_column
from oddsmith.features.lead_time import LeadTimeLearner
from oddsmith.features.names import may_name_a_serial, names_a_key
from oddsmith.features.numeric import NumericLearner
from oddsmith.features.text.learner import WordModel, learn_text
from oddsmith.features.text.phrases import MIN_ROWS
from oddsmith.messages import excerpt, in_words
from oddsmith.schemas.formats import DateFormat
from oddsmith.schemas.model import ExclusionReason
from oddsmith.schemas.notices import Notice
from oddsmith.tables import Table, name_key
from oddsmith.training.leaks.cases import Cases, find_cases
from oddsmith.training.roles import Roles

Item = TypeVar("Item")
Result = TypeVar("Result")

TINY = 20
"""In a table of so few rows, what looks like an identifier is used if there is nothing else."""
MIN_THREADED_ROWS = 20_000
COLUMNS_PER_PASS = 32
_SHORTENED = re.compile(r"\W{0,2}\d[\d.,]*(k|m|mm|mn|b|bn)")


@dataclass(frozen=True)
class ColumnSelection:
    features: list[FeatureProfile]
    """In the table's order, then the lead times."""
    excluded: dict[str, ExclusionReason]
    clock: NumericLearner | DateLearner | None
    """Reads the `order_by` column."""
    dates: list[DateLearner]
    """Also for dates that give no feature, such as those that are always a Monday."""
    months: list[MonthLearner]
    texts: dict[str, WordModel]
    cases: Cases | None
    notices: list[Notice]


@dataclass(frozen=True)
class _Passes:
    """Runs a job for each column: side by side on one machine, and many to a pass on a cluster."""

    parts: Parts[LabelledPart]
    row_count: int

    def each(self, job: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        return thread_map(job, items) if self.row_count >= MIN_THREADED_ROWS else list(map(job, items))

    def totals(self, jobs: Sequence[tuple[Callable[[LabelledPart], Any], Callable[[Any], Result]]]) -> list[Result]:
        """Each job comes with what to make of its total. That is done at once: a total may be as long as the table."""
        size = COLUMNS_PER_PASS if self.parts.distributed else 1

        def run(start: int) -> list[Result]:
            summarisers, finishers = zip(*jobs[start : start + size], strict=True)
            totals = self.parts.total(partial(_all_of, summarisers))
            return [finish(total) for finish, total in zip(finishers, totals, strict=True)]

        return [result for results in self.each(run, range(0, len(jobs), size)) for result in results]

    def learn(self, verdicts: dict[str, Learner[Any] | ExclusionReason]) -> dict[str, FeatureProfile | ExclusionReason]:
        learners = {name: each for name, each in verdicts.items() if not isinstance(each, str)}
        settled = self.totals([(each.summarise, each.settle) for each in learners.values()])
        learned = dict(zip(learners, settled, strict=True))
        return {name: each if isinstance(each, str) else learned[name] or "constant" for name, each in verdicts.items()}


def select_columns(parts: Parts[LabelledPart], head: Table, roles: Roles, row_count: int) -> ColumnSelection:
    roles = _without_excluded_objects(roles, head)
    options, passes = roles.options, _Passes(parts, row_count)
    zone_option(options)
    dates = [name for pair in roles.lead_times for name in pair]
    worded = [name for name in roles.candidates if name in (options.text or ())]
    order, roles = (
        roles.candidates,
        replace(roles, candidates=[name for name in roles.candidates if name not in worded]),
    )
    names = list(dict.fromkeys([*roles.candidates, *dates, *filter(None, [options.order_by])]))
    cell_counts: list[CellCounts] = passes.totals(
        [(partial(count_column, name, options), lambda found: found) for name in names]
    )
    hint = _decimal_hint(cell_counts, head.decimal_hint)
    trusted = {*(options.features or ()), *(options.allow or ())}
    numeric, categorical = set(options.numeric or ()), set(options.categorical or ())
    columns = {
        name: Candidate(
            name,
            found,
            parts,
            options,
            hint,
            forced="numeric" if name in numeric else "categorical" if name in categorical else None,
            trusted=name in trusted,
        )
        for name, found in zip(names, cell_counts, strict=True)
    }

    for start, end in roles.lead_times:
        starts, ends = years_of(columns[start].counts), years_of(columns[end].counts)
        if starts and ends and starts[-1] > ends[-1] + 1:  # ages below zero
            columns[start] = replace(columns[start], until=ends[-1])

    candidates = [columns[name] for name in roles.candidates]
    verdicts = dict(zip(roles.candidates, passes.each(detect, candidates), strict=True))
    for start, end in roles.lead_times:
        lead_time = LeadTimeLearner(_date(columns[start]), _date(columns[end]))
        if name_key(lead_time.name) in map(name_key, verdicts):
            problem = f"The table already has a column {excerpt(lead_time.name)}."
            raise InvalidOption.about(problem, option="days_between")
        if lead_time.name in categorical:
            problem = f"{excerpt(lead_time.name)} is a number of days, and cannot be named in categorical."
            raise InvalidOption.about(problem, option="categorical", column=lead_time.name)
        verdicts[lead_time.name] = lead_time
    results = passes.learn(verdicts)
    results |= passes.learn(dict(_corrected(verdicts, results, options.allow or ())))
    keys = [name for name in roles.unwanted if names_a_key(name) or may_name_a_serial(name)]
    keys += [
        name for name, each in results.items() if each == "identifier" or (each == "constant" and names_a_key(name))
    ]
    cases = find_cases(parts, [options.group] if options.group else keys)
    texts = {
        name: learn_text(name, options.group or (cases.column if cases else None), options, parts) for name in worded
    }
    results |= {name: found[0] if found else "constant" for name, found in texts.items()}
    results = {name: results[name] for name in dict.fromkeys([*order, *results])}
    if row_count <= TINY and not any(isinstance(result, FeatureProfile) for result in results.values()):
        results |= passes.learn({each.name: detect(replace(each, trusted=True)) for each in candidates})

    features = _each_notice_once([result for result in results.values() if isinstance(result, FeatureProfile)])
    excluded = {name: result for name, result in results.items() if not isinstance(result, FeatureProfile)}
    if not features:
        raise _no_features(excluded)
    clock = None if options.order_by is None else _clock(columns[options.order_by])
    unwanted: dict[str, ExclusionReason] = dict.fromkeys(roles.unwanted, "requested")
    unwanted |= dict.fromkeys(roles.outcomes, "outcome")
    unused = [(columns[name], excluded[name]) for name in roles.candidates if name in excluded]
    months = [learner for each in candidates if (learner := _months(each))]
    notices = [each for column in unused for each in _unused_notices(*column)]
    notices += _text_notices(excluded, texts)
    models = {name: found[1] for name, found in texts.items() if found}
    return ColumnSelection(
        features, unwanted | excluded, clock, _date_learners(verdicts.values()), months, models, cases, notices
    )


def _corrected(
    verdicts: Mapping[str, object], results: Mapping[str, object], allowed: Collection[str]
) -> Iterator[tuple[str, NumericLearner]]:
    for name, learner in verdicts.items():
        profile = None if name in allowed else results[name]
        if isinstance(learner, NumericLearner) and isinstance(profile, FeatureProfile):
            yield from [(name, again)] if (again := learner.corrected(profile)) else []


def _date_learners(verdicts: Iterable[object]) -> list[DateLearner]:
    found = [
        end for each in verdicts for end in ((each.start, each.end) if isinstance(each, LeadTimeLearner) else [each])
    ]
    return list({each.name: each for each in found if isinstance(each, DateLearner)}.values())


def _without_excluded_objects(roles: Roles, head: Table) -> Roles:
    """To exclude a JSON object, `order`, is to exclude its fields, such as `order.kg`."""
    objects = tuple(f"{name}." for name in roles.options.exclude or () if name not in head.names)
    fields = [name for name in roles.candidates if name.startswith(objects)]
    candidates = [name for name in roles.candidates if not name.startswith(objects)]
    return replace(roles, candidates=candidates, unwanted=[*roles.unwanted, *fields])


def _each_notice_once(features: list[FeatureProfile]) -> list[FeatureProfile]:
    """A column of dates is read for itself, and again for each lead time."""
    seen: set[str] = set()
    kept = []
    for feature in features:
        kept.append(replace(feature, notices=[each for each in feature.notices if each.message not in seen]))
        seen.update(each.message for each in feature.notices)
    return kept


def _all_of(jobs: Sequence[Callable[[LabelledPart], Any]], part: LabelledPart) -> tuple[Any, ...]:
    return tuple(job(part) for job in jobs)


def _decimal_hint(cell_counts: list[CellCounts], of_format: Mark | None) -> Mark | None:
    """The mark that the columns of numbers prove, if they agree; if none proves one, what the format suggests."""
    proved = {each.decimal for each in cell_counts if each.decimal and each.numbers > each.words}
    return of_format if not proved else proved.pop() if len(proved) == 1 else None


def _unused_notices(column: Candidate, reason: ExclusionReason) -> list[Notice]:
    """For a column that pooling left with one value, whose kind the caller named in vain, or of shortened amounts."""
    words = column.counts.word_keys
    if words and all(map(_SHORTENED.fullmatch, words)) and any(not word[:-1].isdigit() for word in words):
        message = (
            f"{excerpt(column.name)} was left out: it seems to hold shortened amounts, such as 1.3M, whose letters "
            "have several meanings. Write them in full to use it."
        )
        return [Notice(code="column_unusable", message=message, column=column.name)]
    if reason != "constant" or holds_dates(column.counts) or (levels := column.cardinality().distinct) <= MANY_LEVELS:
        message = f"{excerpt(column.name)} is named in {column.forced}, but is {reason}, so it was left out."
        return [Notice(code="column_unusable", message=message, column=column.name)] if column.forced else []
    message = (
        f"{excerpt(column.name)} has {levels:,} levels, each with fewer than {rare_rows(column.options)} rows. "
        "Pooled, they are one value, so it was left out. Group them into fewer to use it."
    )
    return [Notice(code="levels_pooled", message=message, column=column.name, count=levels)]


def _date(column: Candidate) -> DateLearner:
    if column.counts.dates <= column.counts.numbers:
        problem = f"days_between needs dates, which {excerpt(column.name)} lacks."
        raise InvalidOption.about(problem, option="days_between", column=column.name)
    return column.date()


def _text_notices(excluded: dict[str, ExclusionReason], texts: Collection[str]) -> Iterator[Notice]:
    for name, reason in excluded.items():
        if name in texts:
            message = f"{excerpt(name)} is named in text, but no word in it both varies and is in {MIN_ROWS} rows."
            yield Notice(code="column_unusable", message=message, column=name)
        elif reason == "free_text":
            message = f"{excerpt(name)} is free text, and was left out. To learn from its words, name it in text."
            yield Notice(code="text_unused", message=message, column=name)


def _months(column: Candidate) -> MonthLearner | None:
    words = column.counts.word_keys
    found = column.counts.words > column.counts.numbers and all(map(MONTH.fullmatch, words))
    return MonthLearner(column.name, DateFormat(), column.options) if found else None


def _clock(column: Candidate) -> NumericLearner | DateLearner:
    if holds_dates(column.counts):
        return column.date()
    if months := _months(column):
        return months
    if column.counts.numbers <= column.counts.words:
        detail = f"order_by needs a column of dates or numbers, which {excerpt(column.name)} is not."
        raise InvalidOption.about(detail, option="order_by", column=column.name)
    return column.numeric()


def _no_features(excluded: dict[str, ExclusionReason]) -> NoFeatures:
    if not excluded:
        return NoFeatures("No column is left to predict from. Send one besides the target, and do not exclude it.")
    reasons = in_words([f"{excerpt(name)} ({reason.replace('_', ' ')})" for name, reason in excluded.items()])
    return NoFeatures(
        f"No column can be used: {reasons}. To use one that only looks like an identifier, free text or "
        "personal data, name it in allow. To learn from the words of free text, name it in text.",
        ({"detail": reason, "column": name, "option": "allow"} for name, reason in excluded.items()),
    )
