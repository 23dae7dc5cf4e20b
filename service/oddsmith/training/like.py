"""Retraining like an earlier model."""

from collections.abc import Collection
from typing import Any

from oddsmith.errors import InvalidOption, NewerFormat
from oddsmith.messages import in_words
from oddsmith.schemas.model import Exclusion, ExclusionReason, Model
from oddsmith.schemas.options import RULE_OPTIONS, TrainOptions
from oddsmith.tables import name_key
from oddsmith.training.roles import COLUMN_LISTS, KINDS, SINGLE_COLUMNS

NEVER_INHERITED = {"like", "alias", "source", "exclude", "note", "promote", "row_id", "ledger", "since"}
PASSING_REASONS: tuple[ExclusionReason, ...] = ("empty", "constant", "collinear")
"""These describe one table, and need not hold for the next."""
PREFIXED = ("reference_level", "monotone")
"""The options whose values start with a column and a colon."""
REPLACES = {
    **dict.fromkeys(RULE_OPTIONS, RULE_OPTIONS),
    "target": ("positive", "negative", "target_when", "base_rate"),
    "target_when": ("positive", "negative", "base_rate"),
    "method": ("l1", "l2"),
    "terms": ("method", "l1", "l2"),
    "l1": ("method",),
    "l2": ("method",),
    "folds": ("holdout", "repeats", "order_by", "periods"),
    "order_by": ("repeats",),
}
"""An option that a request changes also sets aside the inherited ones that would contradict it."""
DEPENDANTS = {"order_by": ("periods",)}
"""These go when the option that they need is taken back."""


def inherit(options: TrainOptions, like: Model) -> TrainOptions:
    """The request's own options, over the earlier model's options, input columns and their kinds."""
    if unknown := [name for name, value in (like.options.model_extra or {}).items() if value is not None]:
        raise NewerFormat(
            f"Model {like.id} was trained with {in_words(unknown)}, which this version does not know. "
            "Upgrade Oddsmith to train like it."
        )
    given = {name: getattr(options, name) for name in options.model_fields_set}
    inherited: dict[str, Any] = like.options.model_dump(exclude=NEVER_INHERITED, exclude_none=True)
    if options.ledger and given.get("base_rate"):
        raise InvalidOption.about("The ledger has every case, not a sample: leave out base_rate.", option="base_rate")
    for name, value in list(given.items()):
        if value is None or value == "":  # takes back an inherited option
            del given[name]
            for dropped in (name, *DEPENDANTS.get(name, ())):
                inherited.pop(dropped, None)
        elif value != inherited.get(name) or name == "folds":
            for replaced in REPLACES.get(name, ()):
                inherited.pop(replaced, None)
    return TrainOptions.model_validate(inherited | given | _column_options(like, inherited, given))


def unused_columns(like: Model) -> list[Exclusion]:
    """The columns that the model was asked to use, and that its table gave it no way to."""
    return [each for each in like.excluded if each.reason in PASSING_REASONS]


def second_chances(options: TrainOptions, like: Model) -> list[Exclusion]:
    """Those of the model's unused columns that `inherit` adds to this request unasked."""
    named = {name_key(name) for option in COLUMN_LISTS for name in getattr(options, option) or ()}
    return [each for each in unused_columns(like) if options.features is None and name_key(each.name) not in named]


def without_columns(options: TrainOptions, names: Collection[str]) -> TrainOptions:
    """The options as if they had never asked for these columns."""
    keys = set(map(name_key, names))
    update = {
        option: [name for name in given if name_key(name) not in keys]
        for option in COLUMN_LISTS
        if (given := getattr(options, option))
    }
    starts = tuple(f"{key}:" for key in keys)
    for option in PREFIXED:
        if given := getattr(options, option):
            update[option] = [each for each in given if not name_key(each).startswith(starts)]
    return options.model_copy(update=update)


def _column_options(like: Model, inherited: dict[str, Any], given: dict[str, Any]) -> dict[str, list[str] | None]:
    """The columns asked for before, less those that the request excludes or gives another role, plus those named."""
    asked = {name_key(name): kind for kind in KINDS for name in inherited.get(kind, ())}
    unused = [each.name for each in unused_columns(like)]
    kinds = {key: asked.get(key) for key in map(name_key, unused)}
    kinds |= {name_key(each.name): each.kind for each in like.features if each.columns == [each.name]}
    named = [name for option in ("allow", *KINDS) for name in given.get(option, ())]
    excluded = {name_key(name) for name in given.get("exclude", ())}
    helpers = {name_key(given[role]) for role in SINGLE_COLUMNS if role in given and given[role] != inherited.get(role)}
    wanted = kinds.keys() - helpers
    earlier = [name for name in [*(each.name for each in like.features), *unused] if name_key(name) in wanted]
    features = [name for name in given.get("features", [*earlier, *named]) if name_key(name) not in excluded]

    used, settled = set(map(name_key, features)), set(map(name_key, named)) - set(map(name_key, given.get("allow", ())))
    lead_times = set() if "days_between" in given else {name_key(each.name) for each in like.features} - kinds.keys()
    columns = {
        kind: [
            *given.get(kind, ()),
            *(each for each in features if name_key(each) not in settled and kinds.get(name_key(each)) == kind),
        ]
        for kind in KINDS
    }
    columns["allow"] = [
        *given.get("allow", ()),
        *(each for each in inherited.get("allow", ()) if name_key(each) in used | lead_times),
    ]
    columns["exclude"] = [name for name in given.get("exclude", ()) if name_key(name) not in kinds]  # it may be gone
    starts = tuple(f"{key}:" for key in used | lead_times)
    for option in PREFIXED:
        kept = [each for each in inherited.get(option, ()) if name_key(each).startswith(starts)]
        columns[option] = [each for each in given.get(option, kept) if each]
    return {"features": features} | {name: values or None for name, values in columns.items()}
