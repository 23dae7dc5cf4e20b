"""Studies each column of the training table, and settles which become features."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

from oddsmith.cells import Mark, Survey, survey
from oddsmith.cells.text import excerpt
from oddsmith.core.parts import Parts
from oddsmith.core.threads import thread_map
from oddsmith.errors import NoFeatures
from oddsmith.features.categorical import MANY_LEVELS, RARE
from oddsmith.features.dates import DateLearner
from oddsmith.features.detection import Candidate, detect, holds_dates
from oddsmith.features.kinds import Learned, Learner, Sample
from oddsmith.features.lead_time import LeadTimeLearner
from oddsmith.features.numeric import NumericLearner
from oddsmith.models.figures import bad_option, in_words
from oddsmith.models.roles import Roles
from oddsmith.schemas.base import Notice
from oddsmith.schemas.model import ExclusionReason
from oddsmith.schemas.options import ReadingOptions
from oddsmith.tables import Table, name_key

Item = TypeVar("Item")
Result = TypeVar("Result")

TINY = 20
"""In a table of so few rows, what looks like an identifier is used if there is nothing else."""
WORTH_THREADS = 20_000


@dataclass(frozen=True)
class Study:
    features: list[Learned]
    """In the table's order, then the lead times."""
    excluded: dict[str, ExclusionReason]
    clock: NumericLearner | DateLearner | None
    """Reads the `order_by` column."""
    notices: list[Notice]


def study_columns(samples: Parts[Sample], head: Table, roles: Roles, row_count: int) -> Study:
    def each(job: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        return thread_map(job, items) if row_count >= WORTH_THREADS else list(map(job, items))

    options = roles.options
    dates = [name for pair in roles.lead_times for name in pair]
    names = list(dict.fromkeys([*roles.candidates, *dates, *filter(None, [options.order_by])]))
    surveys = each(lambda name: samples.total(partial(_survey, name, options)), names)
    hint = _decimal_hint(surveys, head.decimal_hint)
    trusted = {*(options.features or ()), *(options.allow or ())}
    numeric, categorical = set(options.numeric or ()), set(options.categorical or ())
    columns = {
        name: Candidate(
            name,
            found,
            samples,
            options,
            hint,
            forced="numeric" if name in numeric else "categorical" if name in categorical else None,
            trusted=name in trusted,
        )
        for name, found in zip(names, surveys, strict=True)
    }

    results = dict(
        zip(roles.candidates, each(_learn_column, [columns[name] for name in roles.candidates]), strict=True)
    )
    for start, end in roles.lead_times:
        lead_time = LeadTimeLearner(_date(columns[start]), _date(columns[end]))
        if name_key(lead_time.name) in map(name_key, results):
            raise bad_option("days_between", f"The table already has a column {excerpt(lead_time.name)}.")
        results[lead_time.name] = _learn(samples, lead_time)
    if row_count <= TINY and not any(isinstance(result, Learned) for result in results.values()):
        results |= {name: _learn_column(replace(columns[name], trusted=True)) for name in roles.candidates}

    features = [result for result in results.values() if isinstance(result, Learned)]
    excluded = {name: result for name, result in results.items() if not isinstance(result, Learned)}
    if not features:
        raise _no_features(excluded)
    clock = None if options.order_by is None else _clock(columns[options.order_by])
    unwanted: dict[str, ExclusionReason] = dict.fromkeys(roles.unwanted, "requested")
    constant = [columns[name] for name in roles.candidates if excluded.get(name) == "constant"]
    return Study(
        features, unwanted | excluded, clock, [each for column in constant for each in _all_pooled_notices(column)]
    )


def _survey(name: str, options: ReadingOptions, sample: Sample) -> Survey:
    return survey(sample.table.column(name), options)


def _decimal_hint(surveys: list[Survey], of_format: Mark | None) -> Mark | None:
    """The mark that the columns of numbers prove, if they agree; if none proves one, what the format suggests."""
    proved = {each.decimal for each in surveys if each.decimal and each.numbers > each.words}
    return of_format if not proved else proved.pop() if len(proved) == 1 else None


def _learn_column(column: Candidate) -> Learned | ExclusionReason:
    learner = detect(column)
    return learner if isinstance(learner, str) else _learn(column.samples, learner)


def _all_pooled_notices(column: Candidate) -> list[Notice]:
    """For a column that was left with one value."""
    if (levels := column.variety().distinct) <= MANY_LEVELS:
        return []
    message = (
        f"{excerpt(column.name)} has {levels:,} levels, each with fewer than {RARE} rows. "
        "Pooled, they are one value, so it was left out. Group them into fewer to use it."
    )
    return [Notice(code="levels_pooled", message=message, column=column.name, count=levels)]


def _learn(samples: Parts[Sample], learner: Learner[Any]) -> Learned | ExclusionReason:
    return learner.settle(samples.total(learner.summarise)) or "constant"


def _date(column: Candidate) -> DateLearner:
    if column.survey.dates <= column.survey.numbers:
        raise bad_option("days_between", f"days_between needs dates, which {excerpt(column.name)} lacks.", column.name)
    return column.date()


def _clock(column: Candidate) -> NumericLearner | DateLearner:
    if holds_dates(column.survey):
        return column.date()
    if column.survey.numbers <= column.survey.words:
        detail = f"order_by needs a column of dates or numbers, which {excerpt(column.name)} is not."
        raise bad_option("order_by", detail, column.name)
    return column.numeric()


def _no_features(excluded: dict[str, ExclusionReason]) -> NoFeatures:
    if not excluded:
        return NoFeatures("No column is left to predict from. Send one besides the target, and do not exclude it.")
    reasons = in_words([f"{excerpt(name)} ({reason.replace('_', ' ')})" for name, reason in excluded.items()])
    return NoFeatures(
        f"No column can be used: {reasons}. To use one that only looks like an identifier or free text, "
        "name it in allow.",
        ({"detail": reason, "column": name, "option": "allow"} for name, reason in excluded.items()),
    )
