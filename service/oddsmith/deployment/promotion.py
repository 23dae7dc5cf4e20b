"""Training for an alias: the model takes over its callers' conventions, and is checked against the one that serves."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from oddsmith.cells import Column
from oddsmith.core.parts import LocalParts, Parts
from oddsmith.core.scores import ScoredRows
from oddsmith.deployment.column_checks import asked_for, column_faults
from oddsmith.deployment.compatibility import incompatibilities
from oddsmith.deployment.conventions import carried_over, conventions_of, rewritten
from oddsmith.deployment.outcome_checks import outcome_fault, row_faults
from oddsmith.deployment.sample import draw_sample
from oddsmith.deployment.tie_checks import tie_faults
from oddsmith.errors import Fault, HeldBack, InvalidInput
from oddsmith.features.target import Target, settle_weight
from oddsmith.messages import quoted
from oddsmith.schemas.model import Exclusion, Model
from oddsmith.schemas.notices import Notice
from oddsmith.schemas.options import TrainOptions
from oddsmith.schemas.scoring import ModelFile
from oddsmith.scoring.predictor import Predictor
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
        names = [*_inputs(old.serving), *old.lapsed, *filter(None, [options.target, options.sample_weight])]
        sample = draw_sample(tables, names, old.serving.model)
    own = _noting(train(options), unsent)
    file = carried_over(old, own)
    if conflicts := incompatibilities(old, file):
        return Candidate(own, conflicts, [])
    return Candidate(file, [], [] if sample is None else check(old.serving, own, sample))


def check(serving: ModelFile, new: ModelFile, sample: list[Table]) -> list[Fault]:
    """Why the new model should not replace the serving one. The sample is of the new model's table."""
    model, options = new.model, new.model.options
    weight = settle_weight(LocalParts(sample), sample[0], options.sample_weight, options)
    parts = [Target(model.target, model.positive, model.negative, weight, options).label(each) for each in sample]
    used = np.concatenate([np.isin(np.arange(len(each.outcome)), np.concatenate(each.classes)) for each in parts])
    outcome = np.concatenate([each.outcome for each in parts])[used]
    weights = np.concatenate([np.ones(len(each.outcome)) if each.weights is None else each.weights for each in parts])
    weights = weights[used]

    def scored(predictor: Predictor, tables: list[Table]) -> ScoredRows:
        pieces = [predictor.probabilities(predictor.checked_table(each, options)) for each in tables]
        return ScoredRows(np.concatenate(pieces)[used], outcome, weights)

    faults = list(row_faults(serving.model, model))
    if not len(outcome):
        return faults
    reader = Predictor(_reading_like(serving, new))
    legible = [_legible(each, reader, model) for each in sample]
    checked = [reader.checked_table(each, options) for each in legible]
    faults = [*column_faults(reader, model, checked, used, weights), *faults] or list(tie_faults(serving.model, model))
    # A damaged column sinks the serving model too, and the labels are not to blame for that.
    whole = not faults and all(asked_for(feature, model) for feature in serving.model.features)
    fault = outcome_fault(serving.model, model, scored(reader, legible), scored(Predictor(new), sample), whole)
    return faults if fault is None else [fault, *faults] if fault.get("column") else [*faults, fault]


def held_back(alias: str, faults: list[Fault]) -> HeldBack:
    reasons = " ".join(fault["detail"] for fault in faults[:3])
    return HeldBack(
        f"{reasons} Mend the table and send it again. If the change is real, PUT the model to /aliases/{alias}, "
        "or train with promote=always: later tables are then checked against that model.",
        faults,
    )


def _inputs(file: ModelFile) -> list[str]:
    return [name for feature in file.model.features for name in feature.columns]


def _reading_like(serving: ModelFile, new: ModelFile) -> ModelFile:
    """The serving model, able to read the new table however that is written."""
    theirs = conventions_of(new)
    return rewritten(serving, lambda key, own: own | theirs.get(key, {}))


def _legible(table: Table, serving: Predictor, new: Model) -> Table:
    """A column that the new model does not read may hold anything. If the serving model refuses it, it is blank."""
    read, refused = {name_key(each.name) for each in new.features}, set()
    for name, reader in serving.encoder.readers.items():
        try:
            if name_key(name) not in read:
                reader.read(checked := serving.checked_table(table, new.options), [], [])
                checked.raise_errors("")
        except InvalidInput:
            refused |= {name_key(each) for each in reader.columns} - read
    blank = [None] * table.row_count
    columns = [Column(name, blank) if name_key(name) in refused else table.column(name) for name in table.names]
    return Table(columns, table.row_count, table.decimal_hint)


def _noting(file: ModelFile, unsent: list[Exclusion]) -> ModelFile:
    """These columns keep the reason for which they were first left out, so that `like` goes on remembering them."""
    reasons = {name_key(each.name): each for each in unsent}
    excluded = [reasons.get(name_key(each.name), each) for each in file.model.excluded]
    message = (
        f"Not tried again, as the alias's callers have never had to send them: {quoted(each.name for each in unsent)}. "
        "To use one, train without alias, and PUT the model with force once the callers are ready."
    )
    notices = [*file.model.notices, *[Notice(code="conventions_kept", message=message)] * bool(unsent)]
    return file.model_copy(update={"model": file.model.model_copy(update={"excluded": excluded, "notices": notices})})
