"""One model after another: retraining like an earlier one, and whether callers would notice the change."""

from typing import Any

from oddsmith.cells.text import excerpt
from oddsmith.schemas.evaluation import Evaluation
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
    given = {name: getattr(options, name) for name in options.model_fields_set if getattr(options, name) is not None}
    inherited: dict[str, Any] = like.options.model_dump(exclude=NEVER_INHERITED, exclude_none=True)
    for name in [name for name, value in given.items() if value != inherited.get(name)]:
        for replaced in REPLACES.get(name, ()):
            inherited.pop(replaced, None)

    columns = [feature for feature in like.features if feature.columns == [feature.name]]
    inherited["features"] = [feature.name for feature in columns]
    used = {name_key(name) for name in given.get("features", inherited["features"])}
    used -= {name_key(name) for name in given.get("exclude", ())}
    overridden = {name_key(name) for kind in ("numeric", "categorical") for name in given.get(kind, ())}
    for kind in ("numeric", "categorical"):
        same = [each.name for each in columns if each.kind == kind and name_key(each.name) in used - overridden]
        given[kind] = [*given.get(kind, ()), *same] or None
    inherited["allow"] = [
        name for name in inherited.get("allow", ()) if name_key(name) in used or name not in _names(like)
    ] or None
    references = inherited.get("reference_level", ())
    inherited["reference_level"] = [
        each for each in references if any(name_key(each).startswith(f"{key}:") for key in used)
    ] or None
    return TrainOptions.model_validate(inherited | given)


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


def brief(model: Model) -> Model:
    """Without the tables and curves that only a report needs."""
    long = dict.fromkeys(("levels", "bins", "effect", "correlations"))
    return model.model_copy(
        update={
            "features": [feature.model_copy(update=long) for feature in model.features],
            "training": _brief_evaluation(model.training),
            "validation": model.validation and _brief_evaluation(model.validation),
        }
    )


def _brief_evaluation(evaluation: Evaluation) -> Evaluation:
    return evaluation.model_copy(update=dict.fromkeys(("thresholds", "lift", "calibration")))


def _names(model: Model) -> set[str]:
    return {each.name for each in model.excluded} | {name for each in model.features for name in each.columns}


def _inputs(model: Model) -> dict[str, tuple[str, str]]:
    """Each input column's name and kind, by its key."""
    return {
        name_key(name): (name, feature.kind if name == feature.name else "date")
        for feature in model.features
        for name in feature.columns
    }
