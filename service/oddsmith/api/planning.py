"""What can be settled about a training before its table is read."""

from collections.abc import Sequence
from typing import NamedTuple

from oddsmith.deployment.compatibility import certain_conflict
from oddsmith.errors import InvalidOption
from oddsmith.schemas.model import Exclusion
from oddsmith.schemas.options import TrainOptions
from oddsmith.store import Store
from oddsmith.store.aliases import check_name, incompatible
from oddsmith.tables.sources.locations import locate
from oddsmith.training.like import inherit, second_chances
from oddsmith.training.roles import check_options


class TrainingPlan(NamedTuple):
    options: TrainOptions
    """With `like` applied."""
    second_chances: list[Exclusion]
    """The columns among them that `like` was asked to use, and could not."""


def plan_training(store: Store, options: TrainOptions, sources: Sequence[str]) -> TrainingPlan:
    """This is the one place that checks the options, and it runs before any work."""
    if options.source is not None:
        locate(options.source, sources)
    if options.alias is not None:
        check_name(options.alias)
    elif options.promote is not None:
        raise InvalidOption.about("promote says how an alias is moved: give alias too.", option="promote")
    like, unused = None, []
    if options.like is not None:
        like = store.models.load(store.aliases.read().model_id(options.like)).file
        options, unused = inherit(options, like.model), second_chances(options, like.model)
    check_options(options)
    if options.alias is not None and (alias := store.aliases.read().aliases.get(options.alias)):
        serving = like if like and like.model.id == alias.model else store.aliases.readable_model(alias.model)
        if serving and (reason := certain_conflict(serving.model, options)):
            raise incompatible(alias.name, [reason])
    return TrainingPlan(options, unused)
