"""Whether an alias's callers would notice a move to another model."""

from oddsmith.cells import level_key
from oddsmith.deployment.conventions import broken_conventions
from oddsmith.features.target.labels import EVERY_OTHER, listed
from oddsmith.messages import excerpt
from oddsmith.schemas.model import Model
from oddsmith.schemas.options import TrainOptions
from oddsmith.schemas.scoring import ModelFile
from oddsmith.store.aliases import Deployment
from oddsmith.tables import name_key


def certain_conflict(serving: Model, options: TrainOptions) -> str | None:
    """Why any model trained with these options would break the callers of the serving one."""
    if name_key(target := options.target or options.target_when or "") != name_key(serving.target):
        return f"its model predicts {serving.target!r}, not {target!r}"
    if level_key(serving.negative) in map(level_key, listed(options.positive)):
        return f"its model's positive class is {serving.positive!r}, not {options.positive!r}"
    return None


def incompatibilities(old: Deployment, file: ModelFile) -> list[str]:
    """Why callers of the current model would break on the new one. Empty if they would not."""
    current, new, reasons = old.serving.model, file.model, []
    if name_key(new.target) != name_key(current.target):
        reasons.append(f"it predicts {excerpt(new.target)}, not {excerpt(current.target)}")
    elif redefined(current, new):
        reasons.append(f"it defines {excerpt(new.target)} otherwise")
    for role, before, after in (
        ("positive", current.positive, new.positive),
        ("negative", current.negative, new.negative),
    ):
        if (type(before), before) != (type(after), after):
            reasons.append(f"its {role} label is {excerpt(after)}, not {excerpt(before)}")
    sent = {key: _inputs(earlier.model)[key] for key, earlier in old.lapsed.items()} | _inputs(current)
    needed = _inputs(new)
    for key, (name, kind) in needed.items():
        if key not in sent:
            reasons.append(f"it needs a new input, {excerpt(name)}")
        elif kind != sent[key][1]:
            reasons.append(f"it reads {excerpt(name)} as {kind}, not as {sent[key][1]}")
    return [*reasons, *broken_conventions(old, file)]


def redefined(one: Model, other: Model) -> bool:
    """Whether both derive their outcome, and by different rules. A column may be renamed, and a side may grow."""
    if (first := one.target_rule) and (second := other.target_rule):
        limits = [each.bound if isinstance(each.bound, float) else None for each in (first, second)]
        return first.operator != second.operator or limits[0] != limits[1]
    (yes, no), (also_yes, also_no) = _sides(one.options), _sides(other.options)
    moved = bool(yes & also_no or no & also_yes) or (EVERY_OTHER in no | also_no and yes != also_yes)
    return bool(no and also_no) and moved


def _sides(options: TrainOptions) -> list[set[str]]:
    return [set(map(level_key, listed(side))) for side in (options.positive, options.negative)]


def _inputs(model: Model) -> dict[str, tuple[str, str]]:
    """Each input column's name and kind, by its key."""
    return {name_key(name): (name, kind) for feature in model.features for name, kind in feature.inputs.items()}
