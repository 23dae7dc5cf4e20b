"""What can be settled about a training before its table is read."""

from oddsmith.cells import level_key
from oddsmith.errors import InvalidOption
from oddsmith.models.lineage import inherit
from oddsmith.schemas.model import Model
from oddsmith.schemas.options import TrainOptions
from oddsmith.store import Store
from oddsmith.store.aliases import check_name, incompatible
from oddsmith.tables import name_key


def plan(store: Store, options: TrainOptions) -> TrainOptions:
    """The options with `like` applied. Refuses now an `alias` that is certain to be refused after training."""
    if options.alias is not None:
        check_name(options.alias)
    if options.like is not None:
        like = store.models.load(store.aliases.read().model_id(options.like))
        options = inherit(options, like.file.model)
    if options.target is None:
        detail = "`target` is required: name the column to predict, as in target=late."
        raise InvalidOption(detail, [{"detail": detail, "option": "target"}])
    if options.alias is not None and (alias := store.aliases.read().aliases.get(options.alias)):
        serving = store.aliases.readable_model(alias.model)
        if serving and (reason := _certain_conflict(serving, options)):
            raise incompatible(alias.name, [reason])
    return options


def _certain_conflict(serving: Model, options: TrainOptions) -> str | None:
    if name_key(options.target or "") != name_key(serving.target):
        return f"its model predicts {serving.target!r}, not {options.target!r}"
    if options.positive is not None and level_key(options.positive) == level_key(serving.negative):
        return f"its model's positive class is {serving.positive!r}, not {options.positive!r}"
    return None
