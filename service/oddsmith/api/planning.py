"""What can be settled about a training before its table is read."""

from collections.abc import Sequence

from oddsmith.deployment.compatibility import certain_conflict
from oddsmith.schemas.options import TrainOptions
from oddsmith.store import Store
from oddsmith.store.aliases import check_name, incompatible
from oddsmith.tables.sources.locations import locate
from oddsmith.training.like import inherit
from oddsmith.training.roles import check_options


def resolve_options(store: Store, options: TrainOptions, sources: Sequence[str]) -> TrainOptions:
    """The options with `like` applied. This is the one place that checks them, and it runs before any work."""
    if options.source is not None:
        locate(options.source, sources)
    if options.alias is not None:
        check_name(options.alias)
    if options.like is not None:
        like = store.models.load(store.aliases.read().model_id(options.like))
        options = inherit(options, like.file.model)
    check_options(options)
    if options.alias is not None and (alias := store.aliases.read().aliases.get(options.alias)):
        serving = store.aliases.readable_model(alias.model)
        if serving and (reason := certain_conflict(serving, options)):
            raise incompatible(alias.name, [reason])
    return options
