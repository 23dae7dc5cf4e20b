"""Retraining like an earlier model."""

from typing import Any

from oddsmith.errors import NewerFormat
from oddsmith.messages import in_words
from oddsmith.schemas.model import Model
from oddsmith.schemas.options import RULE_OPTIONS, TrainOptions
from oddsmith.tables import name_key
from oddsmith.training.roles import SINGLE_COLUMNS

NEVER_INHERITED = {"like", "alias", "source", "exclude"}
REPLACES = {
    **dict.fromkeys(RULE_OPTIONS, RULE_OPTIONS),
    "target": ("positive",),
    "method": ("l1", "l2"),
    "terms": ("method", "l1", "l2"),
    "l1": ("method",),
    "l2": ("method",),
    "folds": ("holdout", "repeats", "order_by"),
    "order_by": ("repeats",),
}
"""An option that a request changes also sets aside the inherited ones that would contradict it."""


def inherit(options: TrainOptions, like: Model) -> TrainOptions:
    """The request's own options, over the earlier model's options, input columns and their kinds."""
    if unknown := [name for name, value in (like.options.model_extra or {}).items() if value is not None]:
        raise NewerFormat(
            f"Model {like.id} was trained with {in_words(unknown)}, which this version does not know. "
            "Upgrade Oddsmith to train like it."
        )
    given = {name: getattr(options, name) for name in options.model_fields_set}
    inherited: dict[str, Any] = like.options.model_dump(exclude=NEVER_INHERITED, exclude_none=True)
    for name, value in list(given.items()):
        if value is None or value == "":  # takes back an inherited option
            del given[name]
            inherited.pop(name, None)
        elif value != inherited.get(name) or name == "folds":
            for replaced in REPLACES.get(name, ()):
                inherited.pop(replaced, None)
    return TrainOptions.model_validate(inherited | given | _column_options(like, inherited, given))


def _column_options(like: Model, inherited: dict[str, Any], given: dict[str, Any]) -> dict[str, list[str] | None]:
    """The earlier features, less those that the request excludes or gives another role, plus those that it names."""
    kinds = {name_key(each.name): each.kind for each in like.features if each.columns == [each.name]}
    named = [name for option in ("allow", "numeric", "categorical") for name in given.get(option, ())]
    excluded = {name_key(name) for name in given.get("exclude", ())}
    helpers = {name_key(given[role]) for role in SINGLE_COLUMNS if role in given and given[role] != inherited.get(role)}
    earlier = [each.name for each in like.features if name_key(each.name) in kinds.keys() - helpers]
    features = [name for name in given.get("features", [*earlier, *named]) if name_key(name) not in excluded]

    used, settled = set(map(name_key, features)), set(map(name_key, named)) - set(map(name_key, given.get("allow", ())))
    lead_times = set() if "days_between" in given else {name_key(each.name) for each in like.features} - kinds.keys()
    columns = {
        kind: [
            *given.get(kind, ()),
            *(each for each in features if name_key(each) not in settled and kinds.get(name_key(each)) == kind),
        ]
        for kind in ("numeric", "categorical")
    }
    columns["allow"] = [
        *given.get("allow", ()),
        *(each for each in inherited.get("allow", ()) if name_key(each) in used | lead_times),
    ]
    columns["exclude"] = [name for name in given.get("exclude", ()) if name_key(name) not in kinds]  # it may be gone
    references = [
        each
        for each in inherited.get("reference_level", ())
        if name_key(each).startswith(tuple(f"{key}:" for key in used))
    ]
    columns["reference_level"] = given.get("reference_level", references)
    return {"features": features} | {name: values or None for name, values in columns.items()}
