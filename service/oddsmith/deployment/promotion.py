"""Training for an alias: the model takes over its callers' conventions, and is checked against the one that serves."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from oddsmith.core.parts import Parts
from oddsmith.deployment.checks import check
from oddsmith.deployment.compatibility import incompatibilities
from oddsmith.deployment.conventions import carried_over, conventions_of
from oddsmith.deployment.sample import draw_sample
from oddsmith.errors import Fault, HeldBack
from oddsmith.features.target import outcome_columns
from oddsmith.messages import quoted
from oddsmith.schemas.model import Exclusion
from oddsmith.schemas.notices import Notice, in_order
from oddsmith.schemas.options import TrainOptions
from oddsmith.schemas.scoring import ModelFile
from oddsmith.store.aliases import Deployment
from oddsmith.tables import RequiredColumns, Table, name_key
from oddsmith.training import pipeline
from oddsmith.training.like import without_columns


class Candidate(NamedTuple):
    file: ModelFile
    conflicts: list[str]
    """How it would break the alias's callers."""
    faults: list[Fault]
    """Why it should be held back."""


def required_columns(old: Deployment | None, options: TrainOptions) -> RequiredColumns:
    """The serving model's columns are loaded too, so that it is judged whole against a model that drops one."""
    required = pipeline.required_columns(options)
    if old is None or required.only is None or options.promote == "always":
        return required
    return replace(required, only=(*required.only, *_inputs(old.serving)))


def train_candidate(
    train: Callable[[TrainOptions], ModelFile],
    tables: Parts[Table],
    head: Table,
    options: TrainOptions,
    second_chances: Sequence[Exclusion],
    old: Deployment | None,
) -> Candidate:
    """`train` fits these tables, wherever they came from. `old` is None where no alias has callers to keep faith with.

    `second_chances` are the columns among the options that `like` could not use last time. The table may lack them,
    and one that the alias's callers have never had to send stays out.
    """
    absent = [each.name for each in second_chances if head.find(each.name) is None]
    sent = None if old is None else old.lapsed.keys() | conventions_of(old.serving).keys()
    unsent = [each for each in second_chances if sent and each.name not in absent and name_key(each.name) not in sent]
    options = without_columns(options, [*absent, *(each.name for each in unsent)])
    if old is None:
        return Candidate(train(options), [], [])

    sample = None
    if options.promote != "always":
        outcome = filter(head.find, outcome_columns(options))
        names = [*_inputs(old.serving), *old.lapsed, *outcome, *filter(None, [options.sample_weight, options.order_by])]
        sample = draw_sample(tables, names, old.serving.model)
    own = _noting(train(options), unsent)
    file = carried_over(old, own)
    if conflicts := incompatibilities(old, file):
        return Candidate(own, conflicts, [])
    return Candidate(file, [], [] if sample is None else check(old, own, sample))


def held_back(alias: str, faults: list[Fault]) -> HeldBack:
    reasons = " ".join(fault["detail"] for fault in faults[:3])
    return HeldBack(
        f"{reasons} Mend the table and send it again. If the change is real, PUT the model to /aliases/{alias}, "
        "or train with promote=always: later tables are then checked against that model.",
        faults,
    )


def _inputs(file: ModelFile) -> list[str]:
    return [name for feature in file.model.features for name in feature.columns]


def _noting(file: ModelFile, unsent: list[Exclusion]) -> ModelFile:
    """These columns keep the reason for which they were first left out, so that `like` goes on remembering them."""
    reasons = {name_key(each.name): each for each in unsent}
    excluded = [reasons.get(name_key(each.name), each) for each in file.model.excluded]
    message = (
        f"Not tried again, as the alias's callers have never had to send them: {quoted(each.name for each in unsent)}. "
        "To use one, train without alias, and PUT the model with force once the callers are ready."
    )
    notices = in_order([*file.model.notices, *[Notice(code="conventions_kept", message=message)] * bool(unsent)])
    return file.model_copy(update={"model": file.model.model_copy(update={"excluded": excluded, "notices": notices})})
