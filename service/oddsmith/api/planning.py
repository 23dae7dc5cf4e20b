"""What can be settled about a training before its table is read."""

from collections.abc import Sequence
from typing import NamedTuple

from oddsmith.deployment.compatibility import certain_conflict
from oddsmith.deployment.monitoring.moments import moment
from oddsmith.errors import InvalidOption
from oddsmith.messages import excerpt
from oddsmith.schemas.model import Exclusion
from oddsmith.schemas.options import TrainOptions
from oddsmith.store import Store
from oddsmith.store.aliases import check_name, incompatible
from oddsmith.tables import Table, name_key
from oddsmith.tables.sources.locations import locate
from oddsmith.training.like import inherit, second_chances, without_columns
from oddsmith.training.roles import check_options


class TrainingPlan(NamedTuple):
    options: TrainOptions
    """With `like` applied."""
    second_chances: list[Exclusion]
    """The columns among them that `like` was asked to use, and could not."""
    row_id: str | None = None
    """The request's, or else the alias's."""


def plan_training(store: Store, options: TrainOptions, sources: Sequence[str]) -> TrainingPlan:
    """This is the one place that checks the options, and it runs before any work."""
    if options.source is not None:
        locate(options.source, sources)
    if options.alias is not None:
        check_name(options.alias)
    elif options.promote is not None:
        raise InvalidOption.about("promote says how an alias is moved: give alias too.", option="promote")
    options = _with_ledger(store, options)
    named = [
        name for option in ("features", "allow", "numeric", "categorical") for name in getattr(options, option) or ()
    ]
    like, unused = None, []
    if options.like is not None:
        like = store.models.load(store.aliases.read().model_id(options.like)).file
        options, unused = inherit(options, like.model), second_chances(options, like.model)
    check_options(options)
    alias = None if options.alias is None else store.aliases.read().aliases.get(options.alias)
    row_id = options.row_id or (alias.row_id if alias else None)
    if row_id:
        if name_key(row_id) in {name_key(name) for name in [options.target or "", *named]}:
            problem = f"{excerpt(row_id)} is the row_id, so it can be neither the target nor a feature."
            raise InvalidOption.about(problem, option="row_id", column=row_id)
        options = without_columns(options, [row_id])
    if alias:
        serving = like if like and like.model.id == alias.model else store.aliases.readable_model(alias.model)
        if serving and (reason := certain_conflict(serving.model, options)):
            raise incompatible(alias.name, [reason])
    return TrainingPlan(options, unused, row_id)


def without_row_id(plan: TrainingPlan, head: Table) -> TrainOptions:
    """The plan's options for this table. Only an id that the request itself names must be in it."""
    options, name = plan.options, plan.row_id and head.find(plan.row_id)
    if name:
        return options.model_copy(update={"exclude": [*(options.exclude or ()), name]})
    if options.row_id and options.ledger is None:
        raise head.missing([options.row_id])
    return options


def _with_ledger(store: Store, options: TrainOptions) -> TrainOptions:
    """The ledger has the columns of its alias's model, so that is the default `like`."""
    if options.row_id and options.alias is None:
        raise InvalidOption.about("row_id says how an alias records: give alias too.", option="row_id")
    if options.ledger is None:
        if options.since:
            raise InvalidOption.about("since chooses among a ledger's rows: give ledger too.", option="since")
        return options
    if options.since:
        moment(options.since, "since")
    store.aliases.read().alias(options.ledger)
    return options if options.like else options.model_copy(update={"like": options.ledger})
