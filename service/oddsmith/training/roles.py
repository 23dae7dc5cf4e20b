"""Checks the train options against the table's columns, and says what each column is for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

from oddsmith.cells import level_key
from oddsmith.errors import InvalidOption
from oddsmith.evaluation.thresholds import DEFAULT_THRESHOLD
from oddsmith.features.kinds import FeatureProfile
from oddsmith.features.lead_time import lead_time_name
from oddsmith.features.target import compared_names
from oddsmith.features.target.labels import listed
from oddsmith.messages import excerpt
from oddsmith.schemas.encodings import LeadTimeEncoding, NumericEncoding
from oddsmith.schemas.options import RULE_OPTIONS, TrainOptions
from oddsmith.tables import Table, name_key

SINGLE_COLUMNS = ("target", "sample_weight", "group", "order_by")
KINDS = ("numeric", "categorical", "text")
"""The options that name a column's kind."""
COLUMN_LISTS = ("features", "exclude", "allow", *KINDS)
WAYS = {"up": 1, "down": -1}
DEFAULT_HOLDOUT = 0.2
FORWARD_SHARE = 0.5
"""The share of the rows that several periods cover together."""


@dataclass(frozen=True)
class Roles:
    options: TrainOptions
    """As resolved: with defaults filled in, and every column spelled as the table spells it."""
    target: str
    candidates: list[str]
    """The columns that may become features, in the table's order."""
    unwanted: list[str]
    outcomes: list[str]
    """The measured column of `target_when`, and one that has the name of its outcome."""
    lead_times: list[tuple[str, str]]
    references: dict[str, list[str]]
    monotone: dict[str, int]
    """By feature: 1 for up and -1 for down."""


def check_options(options: TrainOptions) -> None:
    """Refuses options that contradict each other, once `like` has been applied."""
    for option, problem in _contradictions(options):
        raise InvalidOption.about(problem, option=option)


def _contradictions(options: TrainOptions) -> Iterator[tuple[str, str]]:
    penalties = [value for value in (options.l1, options.l2) if value is not None]
    if options.target is None and options.target_when is None:
        yield "target", "`target` is required: name the column to predict, as in target=late."
    if options.negative is not None and options.positive is None:
        yield "positive", "negative needs positive: say which values make each class."
    if options.target_when is not None:
        measured = compared_names(options.target_when)[0]
        if options.negative is not None or set(map(level_key, listed(options.positive))) - {"true"}:
            yield "positive", "With target_when the classes are true and false: leave out positive and negative."
        if name_key(options.target or "") in map(name_key, compared_names(options.target_when)):
            yield "target", "With target_when, target is a new name for the outcome, such as late."
        for option in ("features", "allow", "sample_weight", "days_between"):
            given = [name_key(each) for each in map(str, listed(getattr(options, option)))]
            if name_key(measured) in {*given, *(name_key(end) for each in given for end in each.split(":"))}:
                yield option, f"{excerpt(measured)} decides the outcome, so it cannot be used in {option}."
    if penalties and options.method in ("mle", "firth"):
        yield "method", f"l1 and l2 belong to method=penalized, not to method={options.method}."
    if penalties and not any(penalties):
        yield "l2", "A penalty must be above 0. For a fit without one, use method=mle."
    if options.terms == "flexible" and (penalties or options.method in ("mle", "firth")):
        yield "terms", "terms=flexible chooses its own penalties: leave out method, l1 and l2."
    target, features = name_key(options.target or ""), set(map(name_key, options.features or ()))
    for option in SINGLE_COLUMNS[1:]:
        if (name := getattr(options, option)) is not None and name_key(name) == target:
            yield option, f"The target {excerpt(name)} cannot also be {option}."
    if target in features:
        yield "features", f"The target {excerpt(options.target)} cannot also be a feature."
    for one, other in combinations(KINDS, 2):
        keys = set(map(name_key, getattr(options, other) or ()))
        for name in getattr(options, one) or ():
            if name_key(name) in keys:
                yield one, f"{excerpt(name)} is named in both {one} and {other}."
    if options.periods and not (options.order_by and (options.folds or options.holdout)):
        yield "periods", "periods are successive stretches of time to validate on: give order_by too, and no folds=0."
    if options.folds == 1:
        yield "folds", "folds must be 2 or more, or 0 for no validation."
    if options.repeats > 1 and (options.holdout is None or options.order_by):
        yield "repeats", "repeats counts random holdouts: give holdout too, and no order_by."


def helper_columns(options: TrainOptions) -> list[str]:
    """The columns that weigh, group or order the rows."""
    return [name for option in SINGLE_COLUMNS[1:] if (name := getattr(options, option))]


def assign_roles(table: Table, options: TrainOptions) -> Roles:
    lead_times = [_lead_time(table, text) for text in options.days_between or ()]
    options = _resolved(table, options, [lead_time_name(*ends) for ends in lead_times])
    target = options.target
    assert target is not None
    measured = options.target_when and table.find(compared_names(options.target_when)[0])
    others = [name for name in table.names if name not in (target, measured)]
    wanted = set(others) - set(helper_columns(options)) if options.features is None else set(options.features)
    wanted -= set(options.exclude or ())
    lead_times = [ends for ends in dict.fromkeys(lead_times) if lead_time_name(*ends) not in (options.exclude or ())]
    options = options.model_copy(update={"days_between": [":".join(ends) for ends in lead_times] or None})
    references: dict[str, list[str]] = {}
    for text in options.reference_level or ():
        column, level = next(_splits(table, text, "reference_level", "column:level"))
        references.setdefault(column, []).append(level)
    return Roles(
        options,
        target,
        candidates=[name for name in others if name in wanted],
        unwanted=[name for name in others if name not in wanted],
        outcomes=[name for name in table.names if name in (target, measured)] if measured else [],
        lead_times=lead_times,
        references=references,
        monotone=_ways(table, options, [lead_time_name(*ends) for ends in lead_times]),
    )


def _ways(table: Table, options: TrainOptions, lead_times: list[str]) -> dict[str, int]:
    derived, ways = _derived_names(table, options, lead_times), dict[str, int]()
    for text in options.monotone or ():
        column, _, word = text.rpartition(":")
        if not column or (way := WAYS.get(word.strip().lower())) is None:
            problem = f"monotone takes the form column:up or column:down, not {excerpt(text)}."
            raise InvalidOption.about(problem, option="monotone")
        name = derived.get(name_key(column)) or table.column(column).name
        if ways.setdefault(name, way) != way:
            raise InvalidOption.about(f"{excerpt(name)} cannot be monotone both up and down.", option="monotone")
    return ways


def check_monotone(roles: Roles, features: Sequence[FeatureProfile]) -> None:
    """A column that is no feature moves no probability, and so keeps its promise."""
    for feature in features:
        if feature.name in roles.monotone and not isinstance(feature.encoding, NumericEncoding | LeadTimeEncoding):
            problem = f"{excerpt(feature.name)} is named in monotone, but was not read as numbers, which have an order."
            remedy = "If it holds numbers, name it in numeric too."
            raise InvalidOption.about(problem, remedy, option="monotone", column=feature.name)


def _derived_names(table: Table, options: TrainOptions, lead_times: list[str]) -> dict[str, str]:
    """By key, what an option may name that is no column: lead times and, with `target_when`, the outcome."""
    if options.target_when:
        deadline = compared_names(options.target_when)[-1]
        spans = [lead_time_name(start, table.find(deadline) or deadline) for start in table.names]
        lead_times = [*spans, options.target or options.target_when, *lead_times]
    return {name_key(name): name for name in lead_times}


def _resolved(table: Table, options: TrainOptions, lead_times: list[str]) -> TrainOptions:
    """A list of columns may also name a lead time."""
    derived = _derived_names(table, options, lead_times)
    options = options.model_copy(update={"target": options.target or options.target_when})
    named = [name for option in SINGLE_COLUMNS if (name := getattr(options, option)) is not None]
    named += [name for option in COLUMN_LISTS for name in getattr(options, option) or ()]
    if lacking := [name for name in dict.fromkeys(named) if table.find(name) is None and name_key(name) not in derived]:
        raise table.missing(lacking)

    update: dict[str, object] = {}
    for option in SINGLE_COLUMNS:
        if (name := getattr(options, option)) is not None:
            update[option] = table.find(name) or name
    for option in COLUMN_LISTS:
        if (names := getattr(options, option)) is not None:
            update[option] = list(dict.fromkeys(table.find(name) or derived[name_key(name)] for name in names))
    if options.l1 is not None or options.l2 is not None:
        update["method"] = "penalized"
    if all(getattr(options, option) is None for option in RULE_OPTIONS):
        update["threshold"] = DEFAULT_THRESHOLD
    if options.order_by and options.holdout is None and options.folds:
        update["holdout"] = FORWARD_SHARE if (options.periods or 0) > 1 else DEFAULT_HOLDOUT
    return options.model_copy(update=update)


def _lead_time(table: Table, text: str) -> tuple[str, str]:
    ends = []
    for start, rest in _splits(table, text, "days_between", "start:end"):
        if (end := table.find(rest)) is not None:
            return start, end
        ends.append(rest)
    raise table.missing(ends[:1])


def _splits(table: Table, text: str, option: str, form: str) -> Iterator[tuple[str, str]]:
    """Each way to read `column:rest`, since a name may itself hold a colon."""
    pieces = text.split(":", 20)
    if len(pieces) < 2:
        raise InvalidOption.about(f"{option} takes the form {form}, and {excerpt(text)} has no colon.", option=option)
    found = [(table.find(":".join(pieces[:cut])), ":".join(pieces[cut:])) for cut in range(1, len(pieces))]
    if not any(column for column, _ in found):
        raise table.missing(pieces[:1])
    return ((column, rest) for column, rest in reversed(found) if column)
