"""Whether an alias's callers would notice a move to another model."""

from oddsmith.cells import level_key
from oddsmith.deployment.conventions import broken_conventions
from oddsmith.messages import excerpt
from oddsmith.schemas.model import Model
from oddsmith.schemas.options import TrainOptions
from oddsmith.schemas.scoring import ModelFile
from oddsmith.store.aliases import Deployment
from oddsmith.tables import name_key


def certain_conflict(serving: Model, options: TrainOptions) -> str | None:
    """Why any model trained with these options would break the callers of the serving one."""
    if name_key(options.target or "") != name_key(serving.target):
        return f"its model predicts {serving.target!r}, not {options.target!r}"
    if options.positive is not None and level_key(options.positive) == level_key(serving.negative):
        return f"its model's positive class is {serving.positive!r}, not {options.positive!r}"
    return None


def incompatibilities(old: Deployment, file: ModelFile) -> list[str]:
    """Why callers of the current model would break on the new one. Empty if they would not."""
    current, new, reasons = old.serving.model, file.model, []
    if name_key(new.target) != name_key(current.target):
        reasons.append(f"it predicts {excerpt(new.target)}, not {excerpt(current.target)}")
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


def _inputs(model: Model) -> dict[str, tuple[str, str]]:
    """Each input column's name and kind, by its key."""
    return {name_key(name): (name, kind) for feature in model.features for name, kind in feature.inputs.items()}
