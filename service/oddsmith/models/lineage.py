"""One model after another: retraining like an earlier one, and whether callers would notice the change."""

from typing import Any

from oddsmith.cells.text import excerpt
from oddsmith.models.roles import SINGLE_COLUMNS
from oddsmith.schemas.model import Model
from oddsmith.schemas.options import RULE_OPTIONS, TrainOptions
from oddsmith.tables import name_key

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


def incompatibilities(current: Model, new: Model) -> list[str]:
    """Why callers of the current model would break on the new one. Empty if they would not."""
    reasons = []
    if name_key(new.target) != name_key(current.target):
        reasons.append(f"it predicts {excerpt(new.target)}, not {excerpt(current.target)}")
    for role, before, after in (
        ("positive", current.positive, new.positive),
        ("negative", current.negative, new.negative),
    ):
        if (type(before), before) != (type(after), after):
            reasons.append(f"its {role} label is {excerpt(after)}, not {excerpt(before)}")
    sent, needed = _inputs(current), _inputs(new)
    for key, (name, kind) in needed.items():
        if key not in sent:
            reasons.append(f"it needs a new input, {excerpt(name)}")
        elif kind != sent[key][1]:
            reasons.append(f"it reads {excerpt(name)} as {kind}, not as {sent[key][1]}")
    return reasons


def _inputs(model: Model) -> dict[str, tuple[str, str]]:
    """Each input column's name and kind, by its key."""
    return {name_key(name): (name, kind) for feature in model.features for name, kind in feature.inputs.items()}
